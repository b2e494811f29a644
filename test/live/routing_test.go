package live

import (
	"path/filepath"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/cases"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/records"
)

func TestRulesDropWhatIsNotNeeded(t *testing.T) {
	w := start(t, single())
	denial := readCase("documents/policy-version-drops-action")[5].Envelope
	if !must(w.Put(denial)) {
		t.Error("a role's denied read was not delivered")
	}
	forged, stranger := denial, denial
	forged.Source = "my.app"
	stranger.Account = member
	for name, e := range map[string]cloudtrail.Envelope{
		"a service's denial": replacing(denial, `"AssumedRole"`, `"AWSService"`),
		"an allowed read":    replacing(denial, "errorCode", "other"),
		"a custom source":    forged,
		"another account":    stranger,
	} {
		if must(w.Put(e)) || must(w.PutOnBus(e)) {
			t.Errorf("%s was delivered", name)
		}
	}
}

func TestAQueuesFirstPolicyIsDeliveredInEitherSpelling(t *testing.T) {
	w := start(t, single())
	for parameters, want := range map[string]bool{
		`{"queueName":"q","attributes":{"Policy":"{}"}}`:     true,
		`{"queueName":"q","attribute":{"Policy":"{}"}}`:      true,
		`{"queueName":"q","attribute":{"DelaySeconds":"1"}}`: false,
	} {
		create := w.actor(audit, "ci", "1", terraform).event("CreateQueue", parameters, "null")
		create.Source = "aws.sqs"
		if got := must(w.Put(create)); got != want {
			t.Errorf("%s: delivered is %v", parameters, got)
		}
	}
}

func TestOnlyDeniedWritesStayOffTheChangesQueue(t *testing.T) {
	w := start(t, single())
	attach := w.actor(audit, "ci", "1", terraform).event("AttachRolePolicy", edge("app", basic), "null")
	failingWith := func(code string) cloudtrail.Envelope { return replacing(attach, `{`, `{"errorCode":"`+code+`",`) }
	arrivesOnlyAt := func(queue string, e cloudtrail.Envelope) {
		t.Helper()
		must(w.Put(e))
		for _, name := range []string{settings.ChangesQueue, settings.DenialsQueue} {
			messages := must(w.Take(w.Queue(name)))
			if arrived := len(messages) > 0; arrived != (name == queue) {
				t.Errorf("the queue %s got %d of %.60s", name, len(messages), e.Detail)
			}
		}
	}
	arrivesOnlyAt(settings.ChangesQueue, attach)
	arrivesOnlyAt(settings.ChangesQueue, failingWith("LimitExceededException"))
	for _, code := range cloudtrail.DenialCodes() {
		arrivesOnlyAt(settings.DenialsQueue, failingWith(code))
	}
}

// shape is every field of a record that a rule's pattern reads.
type shape struct{ source, name, errorCode, identityType string }

// oneOfEachShape picks from the cases an event of each shape that gives a fact.
func oneOfEachShape() map[shape]cloudtrail.Envelope {
	examples := map[shape]cloudtrail.Envelope{}
	for _, c := range must(cases.All()) {
		for _, e := range must(emulator.ReadFixture(c.Input)) {
			if e.Line != "" {
				continue
			}
			r := must(cloudtrail.Decode(e.Envelope.Detail))
			if len(must(r.Facts())) > 0 {
				examples[shape{r.EventSource, r.EventName, r.ErrorCode, r.UserIdentity.Type}] = e.Envelope
			}
		}
	}
	return examples
}

func TestEveryEventThatGivesAFactPassesBothSetsOfRules(t *testing.T) {
	w := startWith(t, withoutRestore)
	examples := oneOfEachShape()
	for s, e := range examples {
		e.Account, e.Region = member, w.Region
		if !must(w.Put(e)) {
			t.Errorf("%+v was not delivered", s)
		}
	}
	if len(examples) < 20 {
		t.Errorf("only %d shapes of record were tried", len(examples))
	}
}

// upgraded is an organization with a customer key, so that each function is also held to its rights to that key.
const upgraded = `
organization: {id: o-a1b2c3d4e5, exclude: ["333333333333"]}
accounts: [{id: "210987654321"}]
watch: [role/app]
kms_key: arn:aws:kms:us-east-1:123456789012:key/0f1e2d3c-0000-4000-8000-000000000001
`

func TestAMemberWithTemplate1IsStillAuditedAndAnExcludedAccountIsNot(t *testing.T) {
	assembly := must(emulator.Synthesize(t.Context(), must(settingsfile.Parse("upgraded", []byte(upgraded))), moto.Region))
	assembly.MemberTemplate = filepath.Join(moto.Root(), "infra", "testdata", "member-v1.template.json")
	w := startOn(t, plain, assembly)

	check(t, w.Snapshot())
	if progress := must(w.Store.Progress(t.Context(), member)); progress.Finished.IsZero() {
		t.Errorf("the member has no snapshot: %+v", progress)
	}
	w.expect(1, "doctor", "access entries are not read", "lacks account:ListRegions, ecr:DescribeRepositories")
	ci := w.actor(member, "ci", "1", terraform)
	ci.record("AttachRolePolicy", edge("app", basic))
	w.wait(2 * time.Hour)
	ci.record("DetachRolePolicy", edge("app", basic))
	w.wait(20 * time.Minute)
	if f := w.only(); f.Kind != finding.WatchedLoss || f.Account != member {
		t.Errorf("got %+v", f)
	}

	outsider := w.actor("333333333333", "ci", "1", terraform)
	if must(w.PutOnBus(outsider.event("DetachRolePolicy", edge("app", basic), "null"))) {
		t.Error("the bus took an excluded account's event")
	}
}

func TestCallsOnResourcesAreForwardedFromEachRegionOnlyIfTheyCanMatter(t *testing.T) {
	const farRegion = "ap-south-1"
	w := startWith(t, func(s *settings.Settings) {
		withoutRestore(s)
		s.Regions = []string{farRegion}
	})
	for _, c := range []struct {
		service, name, parameters string
		matters                   bool
	}{
		{"s3", "PutBucketPolicy", `{"bucketName":"logs"}`, true},
		{"s3", "PutBucketTagging", `{"bucketName":"logs"}`, false},
		{"sqs", "SetQueueAttributes", `{"attributes":{"Policy":"{}"}}`, true},
		{"sqs", "SetQueueAttributes", `{"attributes":{"Policy":""}}`, true},
		{"sqs", "SetQueueAttributes", `{"attributes":{"VisibilityTimeout":"30"}}`, false},
		{"sns", "SetTopicAttributes", `{"attributeName":"Policy"}`, true},
		{"sns", "SetTopicAttributes", `{"attributeName":"DisplayName"}`, false},
		{"kms", "CreateGrant", `{"granteePrincipal":"arn:aws:iam::210987654321:role/app"}`, true},
		{"kms", "CreateGrant", `{"granteePrincipal":"ec2.ap-south-1.amazonaws.com"}`, false},
		{"lambda", "UpdateFunctionConfiguration20150331v2", `{"role":"arn:aws:iam::210987654321:role/app"}`, true},
		{"lambda", "UpdateFunctionConfiguration20150331v2", `{"memorySize":512}`, false},
		{"eks", "UpdateAddon", `{"podIdentityAssociations":[]}`, true},
		{"sso", "PutInlinePolicyToPermissionSet", `{}`, true},
	} {
		record := w.actor(member, "ci", "1", terraform).asSession().Record(records.Call{
			Time: w.Now, Service: c.service, Region: farRegion, Name: c.name, Parameters: c.parameters,
		})
		if arrived := must(w.Put(emulator.Envelope(record))); arrived != c.matters {
			t.Errorf("%s with %s: arrived is %t", c.name, c.parameters, arrived)
		}
	}
}
