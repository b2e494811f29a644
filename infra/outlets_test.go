package infra_test

import (
	"slices"
	"strings"
	"testing"

	"holdfast/test/emulator"
)

type subscription struct {
	Endpoint     string
	FilterPolicy struct{ Severity []string }
}

func TestEmailGetsTextOfItsSeveritiesAndTheOutletsGetJSON(t *testing.T) {
	lastPart := func(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }
	var got []string
	for _, r := range organization.auditStack().Of("SNS::Subscription") {
		s := properties[subscription](r)
		words := append([]string{lastPart(r.TopicARN), lastPart(s.Endpoint)}, s.FilterPolicy.Severity...)
		got = append(got, strings.Join(words, " "))
	}
	slices.Sort(got)
	want := []string{
		"holdfast-alarms oncall@example.com", "holdfast-alarms security@example.com",
		"holdfast-alerts holdfast-pagerduty", "holdfast-alerts holdfast-slack",
		"holdfast-alerts-text oncall@example.com none medium high",
		"holdfast-alerts-text security@example.com none medium high",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the subscriptions are %q", got)
	}
}

// A new logical id would replace the subscription that an installation with one address has confirmed.
func TestTheFirstAddressKeepsTheIDOfALoneOne(t *testing.T) {
	const id, hashLength = "AlarmsEmail", 8 // CDK appends a hash
	subscriptions := organization.auditStack().Of("SNS::Subscription")
	i := slices.IndexFunc(subscriptions, func(r *emulator.Resource) bool {
		return strings.HasPrefix(r.ID, id) && len(r.ID) == len(id)+hashLength
	})
	if i < 0 || properties[subscription](subscriptions[i]).Endpoint != "oncall@example.com" {
		t.Errorf("the first address is not under %s", id)
	}
}

func TestEachOutletReadsOnlyItsOwnSecretsAndItems(t *testing.T) {
	for own, other := range map[string]string{"slack": "pagerduty", "pagerduty": "slack"} {
		var reach []string
		for _, s := range organization.auditStack().Named("IAM::Role", "holdfast-"+own+"-function").Statements() {
			reach = append(reach, s.String())
		}
		text := strings.Join(reach, "\n")
		hasOwn := strings.Contains(text, "secret:holdfast/"+own+"-??????") && strings.Contains(text, own+"#*")
		if !hasOwn || strings.Contains(text, other) {
			t.Errorf("the role of %s may:\n%s", own, text)
		}
	}
}

func TestTheAlarmsCoverPagerDutyWithinCloudWatchsLimit(t *testing.T) {
	const maxMetrics = 10 // in one alarm's expression
	stack := hardened.auditStack()
	for alarm, resource := range map[string]string{
		"dead-letters": "pagerduty-dead-letters.fifo", "queue-age": "pagerduty.fifo", "function-errors": "pagerduty",
	} {
		text := string(stack.Named("CloudWatch::Alarm", "holdfast-"+alarm).Raw)
		if !strings.Contains(text, `"`+resource+`"`) || strings.Count(text, `"MetricStat"`) > maxMetrics {
			t.Errorf("the alarm %s is %s", alarm, text)
		}
	}
}
