package infra

// This file says which settings a release leaves to whoever installs it. A setting that the file gives is fixed in the
// template, exactly as for `cdk deploy`, and has no parameter.

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
)

// The audit stack's parameters, in a release.
const (
	organizationParameter    = "OrganizationId"
	unitsParameter           = "OrganizationUnits"
	excludedParameter        = "ExcludedAccounts"
	managementParameter      = "IsManagementAccount"
	regionsParameter         = "Regions"
	emailParameter           = "Email"
	alarmEmailParameter      = "AlarmEmail"
	slackSecretParameter     = "SlackSecret"
	slackChannelParameter    = "SlackChannel"
	pagerDutySecretParameter = "PagerDutySecret"
	pagerDutyRegionParameter = "PagerDutyRegion"
	topicIsEnoughParameter   = "TopicIsEnough"
	existingTableParameter   = "ExistingTable"
)

// CloudFormation cannot escape a value as it joins it into JSON, so no pattern admits a quote or a backslash. That is
// why these two are stricter than the settings file.
const (
	emailPattern   = `[^@\s,"\\]+@[^@\s,"\\]+\.[^@\s,"\\]+`
	channelPattern = `[^\s"\\]+`
)

// askForSettings adds the parameters, and puts their tokens in the chosen settings.
func (a *auditor) askForSettings() {
	a.acknowledge("W2509", "A parameter that is named for a secret has its name, and never its value.")
	if !a.s.IsOrganization() {
		a.askForOrganization()
	}
	if len(a.s.Regions) == 0 {
		a.askForList(regionsParameter, settingsfile.RegionPattern,
			"More regions to collect from, besides this one and IAM's. Each needs the forwarding stack.")
	}
	if len(a.s.Email) == 0 {
		a.askForEmails()
	}
	if !a.s.Slack.IsOn() {
		a.chosen.Slack.Secret = a.askForText(slackSecretParameter, secretPattern(settingsfile.SlackTokenPattern),
			"The name or ARN of the secret that holds a Slack bot token or a webhook's URL. Not the token itself.")
		a.askForText(slackChannelParameter, channelPattern, "The channel to post to. A bot token needs it.")
	}
	if !a.s.PagerDuty.Routing().IsOn() {
		a.askForPagerDuty()
	}
	if len(a.s.Silences()) > 0 && !a.s.TopicIsEnough {
		a.askForFlag(topicIsEnoughParameter, "Whether you will subscribe to the topics of alerts and alarms yourself")
	}
	if !a.s.ExistingTable {
		a.askForFlag(existingTableParameter, "Whether to use the table that an earlier installation left")
	}
}

func (a *auditor) askForOrganization() {
	chosen := &a.chosen.Organization
	chosen.ID = a.askForText(organizationParameter, settingsfile.OrganizationPattern,
		"The organization whose accounts may send their events. With none, only this account is audited.")
	chosen.Units = a.askForList(unitsParameter, settingsfile.UnitPattern,
		"The roots or units to which a StackSet deploys the member template")
	excluded := a.askForList(excludedParameter, settingsfile.AccountPattern, "Accounts that are left out of the audit")
	// The bus's policy needs some value to compare with, even when no account is excluded.
	orNone := awscdk.Fn_ConditionIf(a.given(excludedParameter).LogicalId(), excluded, []string{"none"})
	chosen.Exclude = listToken(awscdk.Token_AsList(orNone, nil))
	if !a.s.Organization.ManagementAccount {
		a.askForFlag(managementParameter, "Whether this is the management account, and not a delegated administrator")
	}
}

func (a *auditor) askForEmails() {
	email := a.askForText(emailParameter, emailPattern, "An address for the text of the alerts")
	a.chosen.Email = settings.Emails{email}
	if len(a.s.AlarmEmail) > 0 {
		return
	}
	alarmEmail := a.askForText(alarmEmailParameter, emailPattern, "An address for Holdfast's own alarms, if not Email")
	a.chosen.AlarmEmail = settings.Emails{either(a.given(alarmEmailParameter), alarmEmail, email)}
}

// alarmsAreEmailed is the condition that the alarms have an address. It is nil if the settings decide that.
func (a *auditor) alarmsAreEmailed() awscdk.CfnCondition {
	if !a.asks(alarmEmailParameter) {
		return nil
	}
	return a.condition("AlarmsAreEmailed", a.anyGiven(emailParameter, alarmEmailParameter))
}

func (a *auditor) askForPagerDuty() {
	a.chosen.PagerDuty.Secret = a.askForText(pagerDutySecretParameter, secretPattern(settingsfile.IntegrationKeyPattern),
		"The name or ARN of the secret that holds a PagerDuty integration key. Not the key itself.")
	if a.s.PagerDuty.Region == settings.PagerDutyUS {
		a.askForOneOf(pagerDutyRegionParameter, string(settings.PagerDutyUS), string(settings.PagerDutyEU),
			"The service region of the PagerDuty account")
	}
}

// secretPattern matches a secret's name or ARN, unless that looks like the credential which the secret should hold.
func secretPattern(credential string) string {
	return "(?!(" + credential + ")$)(" + settingsfile.SecretPattern + ")"
}

// parametersAsSettings is the parameters as JSON, under the keys of the settings file. The functions read it over the
// settings in their archives, and a person can save it as the CLI's file.
func (a *auditor) parametersAsSettings() string {
	value := func(key, name string) string {
		if !a.asks(name) {
			return ""
		}
		return jsonMember(key, a.parameters[name].asJSON)
	}
	addresses := func(key, name string) string {
		if !a.asks(name) {
			return ""
		}
		return jsonMember(key, either(a.given(name), "["+a.parameters[name].asJSON+"]", "[]"))
	}
	return jsonObject(
		jsonMember("organization", jsonObject(
			value("id", organizationParameter), value("units", unitsParameter),
			value("exclude", excludedParameter), value("management_account", managementParameter))),
		value("regions", regionsParameter),
		addresses("email", emailParameter),
		addresses("alarm_email", alarmEmailParameter),
		jsonMember("slack", jsonObject(value("secret", slackSecretParameter), value("channel", slackChannelParameter))),
		jsonMember("pagerduty", jsonObject(
			value("secret", pagerDutySecretParameter), value("region", pagerDutyRegionParameter))),
		value("topic_is_enough", topicIsEnoughParameter),
		value("existing_table", existingTableParameter))
}

// jsonMember and jsonObject write JSON whose values are tokens, which encoding/json would refuse or quote. Both give
// the empty string for nothing, and leave it out.
func jsonMember(key, value string) string {
	if value == "" {
		return ""
	}
	return `"` + key + `":` + value
}

func jsonObject(members ...string) string {
	present := slices.DeleteFunc(members, func(member string) bool { return member == "" })
	if len(present) == 0 {
		return ""
	}
	return "{" + strings.Join(present, ",") + "}"
}
