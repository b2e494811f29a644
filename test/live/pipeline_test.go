package live

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/cases"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

// casesToReplay takes one case in twelve, since each takes seconds here. The scan is held to all of them, and the
// simulation holds the deployment to the scan.
func casesToReplay() []cases.Case {
	var chosen []cases.Case
	for i, c := range must(cases.All()) {
		if *long || i%12 == 0 {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func TestCases(t *testing.T) {
	for _, c := range casesToReplay() {
		t.Run(c.Name, func(t *testing.T) {
			events := must(emulator.ReadFixture(c.Input))
			base := settings.Default()
			base.Watch = c.Watch
			w := start(t, emulator.SettingsFor(&base, events))
			check(t, w.Replay(events))
			for _, difference := range c.Differences(w.Standing(), true) {
				t.Error(difference)
			}
			letters := must(w.Take(w.Queue(settings.DeadLetters)))
			if len(letters) > 0 || w.metric("Failures") > 0 {
				t.Errorf("dead letters %v, failures %v", letters, w.metric("Failures"))
			}
		})
	}
}

func TestFlapAlertsAndResolves(t *testing.T) {
	w := start(t, single())
	check(t, w.Replay(readCase("attachments/crossplane-reconcile-flap")))
	if f := w.only(); f.Kind != finding.Flap || len(f.Losses) != 3 || len(w.Alerts) > 6 {
		t.Errorf("six cycles on three policies sent %d alerts and left %+v", len(w.Alerts), f)
	}
	t.Logf("six cycles on three policies sent %d alerts", len(w.Alerts))
	for _, a := range w.Alerts {
		want := map[string]string{
			"account": audit, "kind": string(a.Kind), "severity": string(a.Severity), "status": string(a.Status), "id": a.ID,
		}
		for name, value := range want {
			if a.Attributes[name] != value {
				t.Errorf("attribute %s is %q, want %q", name, a.Attributes[name], value)
			}
		}
	}
	if late := w.Alerts[0].Received.Sub(w.Alerts[0].LastSeen); late > 2*time.Minute {
		t.Errorf("the first alert left %s after its last event", late)
	}
	open := w.only()
	w.wait(27 * time.Hour)
	if f := w.only(); f.ID != open.ID || f.Status != finding.Resolved || f.Losses[0].Removals != 6 {
		t.Errorf("after a quiet window: %+v", f)
	}
}

func TestBadMessagesGoWholeToDeadLettersAndHoldNothingUp(t *testing.T) {
	w := start(t, single())
	events := readCase("attachments/other-team-detaches")
	last := events[len(events)-1].Envelope
	message := func(e cloudtrail.Envelope) string { return string(must(json.Marshal(e))) }
	fromMember, fromApp, fromEKS, fromRelay := last, last, last, last
	fromMember.Account = member
	fromApp.Source = "my.app"
	fromEKS.Source = "aws.eks"
	fromRelay.Source = "holdfast.relay"
	fromRelay.Detail = []byte(`{"facts":[{"event_id":"x","time":"2026-03-02T09:00:00Z","account":"123456789012",` +
		`"op":"remove","holder":"role/admin","grant":"inline/x","cluster":{"name":"prod"}}]}`)
	// Each bad message, and the reason that it should be given.
	bad := map[string]string{
		`{"detail": cut short`: "not an EventBridge event",
		message(fromMember):    "the envelope is from account " + member,
		message(fromApp):       "is not a CloudTrail event from AWS",
		message(fromEKS):       "the record says iam.amazonaws.com",
		message(fromRelay):     "not a whole Kubernetes fact",
	}
	bad[message(replacing(last, "roleName", "x"))] = "has no roleName"
	w.Now = events[len(events)-1].Time
	for body := range bad {
		check(t, w.Send(w.Queue(settings.ChangesQueue), body))
	}
	for _, e := range events { // in the same batch
		check(t, w.Deliver(e))
	}
	w.wait(90 * time.Second)
	if f := w.only(); f.Kind != finding.CrossStackDetach {
		t.Errorf("got %+v", f)
	}
	letters := must(w.Take(w.Queue(settings.DeadLetters)))
	for _, m := range letters {
		if want, whole := bad[m.Body]; !whole || !strings.Contains(m.Attributes["reason"], want) {
			t.Errorf("dead letter %q has the reason %q, want %q", m.Body, m.Attributes["reason"], want)
		}
	}
	if len(letters) != len(bad) || w.metric("Rejects") != float64(len(bad)) {
		t.Errorf("%d dead letters and %v rejects, want %d", len(letters), w.metric("Rejects"), len(bad))
	}
}

func TestSampleEventsCanBePastedIntoALambdaTest(t *testing.T) {
	w := start(t, single())
	w.Now = w.Now.Add(24 * time.Hour)
	must(w.Invoke("ingest", must(os.ReadFile(filepath.Join(moto.Root(), "events", "terraform-teardown.json")))))
	w.wait(90 * time.Second)
	if f := w.only(); f.Kind != finding.CrossStackDetach {
		t.Errorf("got %+v", f)
	}
}

func TestACallOutsideAFunctionsRoleIsCaught(t *testing.T) {
	w := start(t, single())
	for _, role := range w.Stacks[0].Of("IAM::Role") {
		if role.Name == w.Settings.FunctionRole("evaluate") {
			document := &role.Policies[0].PolicyDocument
			*document = []byte(strings.Replace(string(*document), "sns:Publish", "sns:Other", 1))
		}
	}
	check(t, w.Replay(readCase("attachments/other-team-detaches")))
	refused := w.Violations()
	if len(refused) == 0 || !strings.Contains(refused[0], "sns:Publish") || len(w.Alerts) > 0 {
		t.Errorf("without sns:Publish: refused %v, and %d alerts", refused, len(w.Alerts))
	}
}

func TestCloudFormationNamesBothStacks(t *testing.T) {
	const reports = "arn:aws:iam::" + audit + ":policy/reports"
	w := start(t, single())
	w.RoleStacks["api"], w.RoleStacks["old-worker"] = "Payments", "Reports"
	cdk := w.actor(audit, "cdk-exec", "AWSCloudFormation", "cloudformation.amazonaws.com")
	cdk.record("CreateRole", `{"roleName":"api"}`)
	cdk.record("AttachRolePolicy", `{"roleName":"api","policyArn":"`+reports+`"}`)
	w.wait(time.Hour)
	cdk.record("CreateRole", `{"roleName":"old-worker"}`)
	w.wait(5 * time.Hour)
	cdk.record("DetachRolePolicy", `{"roleName":"api","policyArn":"`+reports+`"}`)
	cdk.record("DeleteRole", `{"roleName":"old-worker"}`)
	w.wait(2 * time.Minute)
	// The remover is named by another role of its run, and two of CloudFormation's deploys can look like one run.
	if f := w.only(); f.Confidence != finding.Possible || f.Owner != "Payments" || f.Remover != "Reports" {
		t.Errorf("got %+v", f)
	}
}

// TestTheDocumentedQueries runs the commands in docs/table.md, as the SDK calls that they stand for.
func TestTheDocumentedQueries(t *testing.T) {
	w := start(t, single())
	check(t, w.Replay(readCase("attachments/destroy-strips-other-stack")))
	page := string(must(os.ReadFile(filepath.Join(moto.Root(), "docs", "table.md"))))
	commands := regexp.MustCompile(`(?s)aws dynamodb query(.*?)\n`+"```").FindAllStringSubmatch(page, -1)
	wants := []struct{ attribute, value string }{
		{"event_name", "DetachRolePolicy"},
		{"holder", "role/orders-itest"},
		{"event_name", "DeleteRole"},
		{"event_name", "DetachRolePolicy"},
		{"kind", "cross-stack-detach"},
	}
	if len(commands) != len(wants) {
		t.Fatalf("docs/table.md has %d queries, want %d", len(commands), len(wants))
	}
	client := dynamodb.NewFromConfig(w.Config(audit, w.Region))
	for i, want := range wants {
		items := must(client.Query(t.Context(), queryOf(t, commands[i][1]))).Items
		isWanted := func(item map[string]types.AttributeValue) bool {
			text, isText := item[want.attribute].(*types.AttributeValueMemberS)
			return isText && text.Value == want.value && item["format"] != nil
		}
		if !slices.ContainsFunc(items, isWanted) {
			t.Errorf("query %d has no item with %v among %d", i+1, want, len(items))
		}
	}
}

// queryOf reads the flags of `aws dynamodb query`.
func queryOf(t *testing.T, arguments string) *dynamodb.QueryInput {
	t.Helper()
	flags := map[string]*string{}
	for _, match := range regexp.MustCompile(`--([a-z-]+) (?:'([^']*)'|(\S+))`).FindAllStringSubmatch(arguments, -1) {
		name, quoted, bare := match[1], match[2], match[3]
		flags[name] = new(quoted + bare)
	}
	in := &dynamodb.QueryInput{
		TableName: flags["table-name"], IndexName: flags["index-name"],
		KeyConditionExpression:    flags["key-condition-expression"],
		ExpressionAttributeValues: map[string]types.AttributeValue{},
	}
	var values map[string]struct{ S string }
	check(t, json.Unmarshal([]byte(aws.ToString(flags["expression-attribute-values"])), &values))
	for name, value := range values {
		in.ExpressionAttributeValues[name] = &types.AttributeValueMemberS{Value: value.S}
	}
	if names := flags["expression-attribute-names"]; names != nil {
		check(t, json.Unmarshal([]byte(*names), &in.ExpressionAttributeNames))
	}
	return in
}
