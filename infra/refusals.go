package infra

// This file has a release's template rules, which CloudFormation checks before it makes anything. They do for the
// parameters what the settings file's validation and the app's own checks do for `cdk deploy`.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"holdfast/internal/core/fact"
)

func (a *auditor) refuseBadParameters() {
	a.refuseSilence()
	a.refuseWithout(slackChannelParameter, slackSecretParameter)
	a.refuseWithout(unitsParameter, organizationParameter)
	a.refuseWithout(excludedParameter, organizationParameter)
	if a.asks(excludedParameter) {
		a.require("AuditAccountIsNotExcluded", a.lacks(excludedParameter, *awscdk.Aws_ACCOUNT_ID()),
			excludedParameter+" names this account, which always audits itself.")
	}
	if a.asks(regionsParameter) {
		a.refuseRepeatedRegions()
	}
	if key, isSet := fact.ParseARN(a.s.KMSKey); isSet {
		a.require("KeyIsInThisRegion", awscdk.Fn_ConditionEquals(awscdk.Aws_REGION(), key.Region),
			"The kms_key of this release is in "+key.Region+", so the stack must be there too.")
	}
}

// refuseSilence refuses a stack whose alerts or alarms would reach nobody, unless it is told that the topic is enough.
func (a *auditor) refuseSilence() {
	if !a.asks(topicIsEnoughParameter) {
		return
	}
	remedies := map[string][]string{
		"alerts": {emailParameter, slackSecretParameter, pagerDutySecretParameter},
		"alarms": {alarmEmailParameter, emailParameter},
	}
	for _, silence := range a.s.Silences() {
		names := remedies[silence.What]
		isHeard := a.anyGiven(append(slices.Clone(names), topicIsEnoughParameter)...)
		a.require(title(silence.What)+"ReachSomeone", isHeard,
			fmt.Sprintf("%s. Give %s. If you subscribe to the topic %s yourself, set %s to true.",
				silence.Problem(), strings.Join(names, " or "), silence.Topic, topicIsEnoughParameter))
	}
}

// refuseWithout refuses a parameter that means nothing without another.
func (a *auditor) refuseWithout(name, needed string) {
	if !a.asks(name) {
		return
	}
	isLeftOut := awscdk.Fn_ConditionNot(a.parameters[name].isGiven)
	a.require(name+"Needs"+needed, awscdk.Fn_ConditionOr(isLeftOut, a.parameters[needed].isGiven),
		name+" needs "+needed+".")
}

// refuseRepeatedRegions refuses a region that is collected from in any case, since a StackSet takes none twice.
func (a *auditor) refuseRepeatedRegions() {
	const advice = ", which is always collected from. Leave it out."
	a.require("RegionsLacksHome", a.lacks(regionsParameter, a.home().region),
		regionsParameter+" names this stack's own region"+advice)
	for _, region := range a.regions() {
		a.require("RegionsLacks"+title(region), a.lacks(regionsParameter, region), regionsParameter+" names "+region+advice)
	}
}

func (a *auditor) anyGiven(names ...string) expression {
	var each []expression
	for _, name := range names {
		each = append(each, a.parameters[name].isGiven)
	}
	return awscdk.Fn_ConditionOr(each...)
}

// lacks says that a list parameter does not have some item.
func (a *auditor) lacks(name, item string) expression {
	return awscdk.Fn_ConditionNot(awscdk.Fn_ConditionContains(a.parameters[name].items, &item))
}

// require adds a template rule. CloudFormation shows the message if the expression is false.
func (a *auditor) require(name string, holds expression, message string) {
	awscdk.NewCfnRule(a.stack, &name, nil).AddAssertion(holds, &message)
}
