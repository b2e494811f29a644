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

func TestCases(t *testing.T) {
	for _, c := range must(cases.All()) {
		t.Run(c.Name, func(t *testing.T) {
			events := must(emulator.ReadEvents(c.Input))
			base := settings.Default()
			base.Watch = c.Watch
			w := start(t, emulator.SettingsFor(&base, events))
			check(t, w.Replay(events))
			for _, difference := range c.Differences(w.Standing(), true) {
				t.Error(difference)
			}
			if letters := must(w.Take(w.Queue(settings.DeadLetters))); len(letters) > 0 || w.metric("Failures") > 0 {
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
		want := map[string]string{"account": audit, "kind": string(a.Kind), "severity": string(a.Severity), "status": string(a.Status), "id": a.ID}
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
	alter := func(change func(*cloudtrail.Envelope)) string {
		e := last
		change(&e)
		return string(must(json.Marshal(e)))
	}
	bad := map[string]string{
		`{"detail": cut short`: "not an EventBridge event",
		alter(func(e *cloudtrail.Envelope) { e.Account = member }):                                                       "the envelope is from account " + member,
		alter(func(e *cloudtrail.Envelope) { e.Source = "my.app" }):                                                      "is not a CloudTrail event from AWS",
		alter(func(e *cloudtrail.Envelope) { e.Source = "aws.eks" }):                                                     "the record says iam.amazonaws.com",
		alter(func(e *cloudtrail.Envelope) { e.Detail = []byte(strings.Replace(string(e.Detail), "roleName", "x", 1)) }): "has no roleName",
		alter(func(e *cloudtrail.Envelope) {
			e.Source, e.Detail = "holdfast.relay", []byte(`{"facts":[{"event_id":"x","time":"2026-03-02T09:00:00Z","account":"123456789012",`+
				`"op":"remove","holder":"role/admin","grant":"inline/x","cluster":{"name":"prod"}}]}`)
		}): "not a whole Kubernetes fact",
	}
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

func TestRulesDropWhatIsNotNeeded(t *testing.T) {
	w := start(t, single())
	denial := readCase("documents/policy-version-drops-action")[5].Envelope
	if !must(w.Put(denial)) {
		t.Error("a role's denied read was not delivered")
	}
	service, allowed, forged, stranger := denial, denial, denial, denial
	service.Detail = []byte(strings.Replace(string(denial.Detail), `"AssumedRole"`, `"AWSService"`, 1))
	allowed.Detail = []byte(strings.Replace(string(denial.Detail), "errorCode", "other", 1))
	forged.Source, stranger.Account = "my.app", member
	for name, e := range map[string]cloudtrail.Envelope{"a service's denial": service, "an allowed read": allowed, "a custom source": forged, "another account": stranger} {
		if must(w.Put(e)) || must(w.PutOnBus(e)) {
			t.Errorf("%s was delivered", name)
		}
	}
}

func TestEveryEventThatGivesAFactPassesBothSetsOfRules(t *testing.T) {
	w, tried := startWith(t, withoutRestore), map[string]bool{}
	for _, c := range must(cases.All()) {
		for _, e := range must(emulator.ReadEvents(c.Input)) {
			if e.Line != "" {
				continue
			}
			r := must(cloudtrail.Decode(e.Envelope.Detail))
			// Records that agree in every field that a pattern reads are tried once.
			if shape := r.EventSource + r.EventName + r.ErrorCode + r.UserIdentity.Type; len(must(r.Facts())) > 0 && !tried[shape] {
				tried[shape], e.Envelope.Account, e.Envelope.Region = true, member, w.Region
				if !must(w.Put(e.Envelope)) {
					t.Errorf("%s: %s was not delivered", c.Name, shape)
				}
			}
		}
	}
	if len(tried) < 20 {
		t.Errorf("only %d shapes of record were tried", len(tried))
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
			role.Policies[0].PolicyDocument = []byte(strings.Replace(string(role.Policies[0].PolicyDocument), "sns:Publish", "sns:Other", 1))
		}
	}
	check(t, w.Replay(readCase("attachments/other-team-detaches")))
	if refused := w.Violations(); len(refused) == 0 || !strings.Contains(refused[0], "sns:Publish") || len(w.Alerts) > 0 {
		t.Errorf("without sns:Publish: refused %v, and %d alerts", refused, len(w.Alerts))
	}
}

func TestCloudFormationNamesBothStacks(t *testing.T) {
	w := start(t, single())
	w.RoleStacks["api"], w.RoleStacks["old-worker"] = "Payments", "Reports"
	cdk := w.actor(audit, "cdk-exec", "AWSCloudFormation", "cloudformation.amazonaws.com")
	cdk.record("CreateRole", `{"roleName":"api"}`)
	cdk.record("AttachRolePolicy", `{"roleName":"api","policyArn":"`+basic+`"}`)
	w.wait(time.Hour)
	cdk.record("CreateRole", `{"roleName":"old-worker"}`)
	w.wait(5 * time.Hour)
	cdk.record("DetachRolePolicy", `{"roleName":"api","policyArn":"`+basic+`"}`)
	cdk.record("DeleteRole", `{"roleName":"old-worker"}`)
	w.wait(2 * time.Minute)
	if f := w.only(); f.Confidence != finding.Confirmed || f.Owner != "Payments" || f.Remover != "Reports" {
		t.Errorf("got %+v", f)
	}
}

// TestTheDocumentedQueries runs the commands in docs/table.md, as the SDK calls that they stand for.
func TestTheDocumentedQueries(t *testing.T) {
	w := start(t, single())
	check(t, w.Replay(readCase("attachments/destroy-strips-other-stack")))
	page := string(must(os.ReadFile(filepath.Join(moto.Root(), "docs", "table.md"))))
	commands := regexp.MustCompile(`(?s)aws dynamodb query(.*?)\n`+"```").FindAllStringSubmatch(page, -1)
	wants := [][2]string{{"event_name", "DetachRolePolicy"}, {"holder", "role/orders-itest"}, {"event_name", "DeleteRole"}, {"kind", "cross-stack-detach"}}
	if len(commands) != len(wants) {
		t.Fatalf("docs/table.md has %d queries, want %d", len(commands), len(wants))
	}
	for i, command := range commands {
		flags := map[string]*string{}
		for _, m := range regexp.MustCompile(`--([a-z-]+) (?:'([^']*)'|(\S+))`).FindAllStringSubmatch(command[1], -1) {
			flags[m[1]] = new(m[2] + m[3])
		}
		in := &dynamodb.QueryInput{
			TableName: flags["table-name"], IndexName: flags["index-name"], KeyConditionExpression: flags["key-condition-expression"],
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
		items := must(dynamodb.NewFromConfig(w.Config(audit, w.Region)).Query(t.Context(), in)).Items
		if !slices.ContainsFunc(items, func(item map[string]types.AttributeValue) bool {
			value, _ := item[wants[i][0]].(*types.AttributeValueMemberS)
			return value != nil && value.Value == wants[i][1] && item["format"] != nil
		}) {
			t.Errorf("query %d has no item with %v among %d", i+1, wants[i], len(items))
		}
	}
}
