package live

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/internal/store"
	"holdfast/test/emulator"
	"holdfast/test/emulator/estate"
	"holdfast/test/emulator/records"
)

// unlisted is enabled, and no setting names it. So none of its events is forwarded.
const unlisted = "eu-north-1"

// startWithEstate gives the member a bucket, a function, an ECS service and a secret, and a queue in the unlisted
// region. No record shows any of them being made.
func startWithEstate(t *testing.T) *world {
	const text = `{accounts: [{id: "210987654321"}], watch: [bucket/shop, queue/shop]}`
	w := start(t, must(settingsfile.Parse("estate", []byte(text))))
	w.StandIns.Regions = append(w.StandIns.Regions, unlisted)
	shop := estate.Estate{Config: w.Config(member, w.Region)}
	shop.Role = must(shop.AddRole(t.Context(), "shop"))
	check(t, shop.Add(t.Context(), "shop", fact.Bucket, fact.Function, fact.ECSService, fact.Secret))
	check(t, estate.Estate{Config: w.Config(member, unlisted)}.Add(t.Context(), "shop", fact.Queue))
	return w
}

// overwriteBucket writes a policy that leaves the partner out, and returns the event.
func (w *world) overwriteBucket() records.Call {
	text := estate.Admit("s3:GetObject", "arn:aws:s3:::shop/*", "111122223333")
	in := &s3.PutBucketPolicyInput{Bucket: new("shop"), Policy: &text}
	must(s3.NewFromConfig(w.Config(member, w.Region)).PutBucketPolicy(w.t.Context(), in))
	return records.Call{
		ID: rand.Text(), Time: w.Now, Service: "s3", Name: "PutBucketPolicy",
		Parameters: `{"bucketName":"shop","bucketPolicy":` + text + `}`,
	}
}

func (w *world) nextDay() {
	w.Now = w.Now.Add(24 * time.Hour)
	check(w.t, w.Snapshot())
	w.wait(2 * time.Minute)
}

func TestWhatExistedBeforeHoldfastIsKnown(t *testing.T) {
	w := startWithEstate(t)
	ci := w.actor(member, "ci", "1", terraform)
	w.LastAccessed.Roles = map[string]map[string]time.Time{roleInShop("shop"): {"dynamodb": w.Now}}
	check(t, w.Snapshot())
	w.wait(2 * time.Minute)
	w.expect(1, "doctor", member+"  resources: read ")
	w.expect(0, "show role/shop", "it is the role of ecs-service/", "function/shop", "Services used\n  dynamodb")

	histories := history.NewIndex(store.NewWholeSource(t.Context(), w.Store), w.Settings)
	function := histories.Target(fact.NewResource(fact.Function, "shop", w.Region, member), w.Now)
	if role := function.TextAt(fact.ExecutionRole.Grant(""), w.Now).Policy; !strings.HasSuffix(role, ":role/shop") {
		t.Errorf("the function runs as %q", role)
	}

	ci.raise(emulator.Envelope(ci.asSession().Record(w.overwriteBucket())))
	w.wait(5 * time.Minute)
	f, alert := w.only(), w.Alerts[0].JSON
	if f.Confidence != finding.Confirmed || f.Tool != fact.Terraform || !strings.Contains(alert, estate.Partner) {
		t.Errorf("the first overwrite gives %s", alert)
	}

	w.passADayOfRefusals()
	w.passADayWithALossElsewhere()
	w.holdsNo(estate.Secret)
}

// passADayOfRefusals shows that the reader's own refusals are not stored, and leave the queue's policy as it was known.
func (w *world) passADayOfRefusals() {
	t := w.t
	reader := w.actor(member, w.Settings.ReadRole(), "s", "aws-sdk-go-v2")
	reader.raise(emulator.Envelope(reader.asSession().Record(records.Call{
		Time: w.Now, Service: "lambda", Name: "ListFunctions", ErrorCode: "AccessDenied",
		ErrorMessage: "User: " + reader.asSession().ARN() + " is not authorized to perform: lambda:ListFunctions",
	})))
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		if c.Action == "ListFunctions" || c.Action == "GetQueueAttributes" && c.Region == unlisted {
			return &emulator.Fault{Code: "AccessDenied", Status: http.StatusForbidden}
		}
		return nil
	})
	w.nextDay()
	w.only()
	own := fact.HolderSubject(member, fact.NewHolder(fact.Role, w.Settings.ReadRole()))
	if denials := store.NewWholeSource(t.Context(), w.Store).Denials(own); len(denials) > 0 {
		t.Errorf("it stored %+v", denials[0])
	}
	w.expect(1, "doctor", "queue shop in "+unlisted, "(lambda:ListFunctions: AccessDenied)")
}

// passADayWithALossElsewhere cuts the queue's policy in the unlisted region, and throttles its first read.
func (w *world) passADayWithALossElsewhere() {
	t, throttled := w.t, false
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		if c.Action != "GetQueueAttributes" || c.Region != unlisted || throttled {
			return nil
		}
		throttled = true
		return &emulator.Fault{Code: "RequestThrottled", Status: http.StatusBadRequest}
	})
	queues := sqs.NewFromConfig(w.Config(member, unlisted))
	must(queues.SetQueueAttributes(t.Context(), &sqs.SetQueueAttributesInput{
		QueueUrl:   must(queues.GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: new("shop")})).QueueUrl,
		Attributes: map[string]string{"Policy": estate.Admit("sqs:SendMessage", "*", "111122223333")},
	}))
	w.nextDay()
	isOfQueue := func(f finding.Finding) bool { return f.Losses[0].Holder == "queue/shop" && f.Tool == fact.UnknownTool }
	if standing := w.Standing(); len(standing) != 2 || !slices.ContainsFunc(standing, isOfQueue) || !throttled {
		t.Errorf("after a loss in a region that nobody listed: %+v", standing)
	}
	w.expect(0, "history arn:aws:sqs:"+unlisted+":"+member+":shop", "2026-03-04", "Snapshot queue/shop")
}

// holdsNo fails if a text is in any item, alert or log, or in anything that a function has sent.
func (w *world) holdsNo(secret string) {
	table := dynamodb.NewFromConfig(w.Config(audit, w.Region))
	items := must(table.Scan(w.t.Context(), &dynamodb.ScanInput{TableName: &w.Settings.Name})).Items
	places := map[string]string{"the table": string(must(json.Marshal(items))), "a log": w.log.String()}
	for _, call := range w.Calls() {
		places["a call of "+call.Action] += string(call.Body)
	}
	if !strings.Contains(places["the table"], "/ecs/shop") {
		w.t.Error("the task definition was not read")
	}
	for place, text := range places {
		if strings.Contains(text, secret) {
			w.t.Errorf("the secret is in %s", place)
		}
	}
}

func TestTheCLIReadsThePresent(t *testing.T) {
	w := startWithEstate(t)
	dir := t.TempDir()
	write := func(name, text string) string {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	file := filepath.Join(dir, "present.json")
	said := w.expect(0, "snapshot --profile member -o "+file, "of account "+member)
	if strings.Contains(said+string(must(os.ReadFile(file))), estate.Secret) {
		t.Error("the secret is in the file")
	}
	w.expect(0, "why role/shop s3:GetObject arn:aws:s3:::shop/a --snapshot "+file, "not allowed",
		"SCPs, RCPs, identity policies, the boundary and the policy of bucket/shop were counted")
	w.expect(0, "hazards --snapshot "+file, "Read IAM in "+member)

	text := must(json.Marshal(estate.Admit("s3:GetObject", "arn:aws:s3:::shop/*", "111122223333")))
	plan := "check --account " + member + " " + write("plan.json", `{"format_version": "1.2", "resource_changes": [{
		"address": "aws_s3_bucket_policy.this", "type": "aws_s3_bucket_policy",
		"change": {"actions": ["create"], "after": {"bucket": "shop", "policy": `+string(text)+`}}}]}`)
	w.expect(0, plan, "Not sure", "overwrites any policy")
	w.expect(0, plan+" --snapshot "+file, "Not safe", estate.Partner)
	w.expect(0, plan+" --iam --profile member", "Not safe", estate.Partner, "and 1 resource,")

	w.Now = w.Now.Add(time.Hour)
	trail := write("trail.json", string(w.actor(member, "ci", "1", terraform).asSession().Record(w.overwriteBucket())))
	w.expect(0, "scan "+trail, "replaced a text that the log does not show")
	w.expect(0, "scan "+trail+" --snapshot "+file, estate.Partner)
}

func TestLogsFromAWSComeWithWhatTheirQuestionNeeds(t *testing.T) {
	w := startWithEstate(t)
	w.Now = time.Now().UTC().Add(-time.Hour) // the commands date what they read by the real clock
	const object = "arn:aws:s3:::shop/a"
	shop := w.actor(member, "shop", "work", "Boto3/1").asSession()
	refusal := shop.Record(records.Call{
		Time: w.Now, Service: "s3", Name: "GetObject", ErrorCode: "AccessDenied",
		ErrorMessage: "User: " + shop.ARN() + " is not authorized to perform: s3:GetObject on resource: " + object +
			" with an explicit deny in a resource-based policy",
	})
	detach := w.actor(member, "ci", "1", terraform).event("DetachRolePolicy", edge("shop", basic), "null").Detail
	for key, record := range map[string][]byte{"refused/a.json": refusal, "detached/a.json": detach} {
		in := &s3.PutObjectInput{Bucket: new("shop"), Key: &key, Body: bytes.NewReader(record)}
		must(s3.NewFromConfig(w.Config(member, w.Region)).PutObject(t.Context(), in))
	}
	const read = "Read IAM in " + member + " and "
	w.expect(0, "scan --profile member s3://shop/refused", read+"1 resource at")   // the bucket
	w.expect(0, "scan --profile member s3://shop/detached", read+"2 resources at") // the function and the service
	w.expect(0, "why --profile member --from s3://shop/detached role/shop s3:GetObject "+object,
		read+"2 resources at", "SCPs, RCPs, identity policies, the boundary and the policy of bucket/shop were counted")
}

// The figures in docs/figures.md are from this test, with -long.
func TestWhatADaysReadingCosts(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	w := startWith(t, func(s *settings.Settings) { withoutRestore(s); s.Watch = nil })
	for region := range strings.FieldsSeq("us-east-2 us-west-1 us-west-2 ca-central-1 sa-east-1 eu-west-1 eu-west-2 " +
		"eu-west-3 eu-central-1 eu-north-1 ap-south-1 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-southeast-1 " +
		"ap-southeast-2") {
		w.StandIns.Regions = append(w.StandIns.Regions, region)
	}
	shop := estate.Estate{Config: w.Config(member, w.Region)}
	for i := range 500 {
		shop.Role = must(shop.AddRole(t.Context(), fmt.Sprint("app-", i)))
	}
	for kind, count := range map[string]int{
		fact.Function: 600, fact.Queue: 300, fact.Secret: 300, fact.Bucket: 200, fact.Topic: 200, fact.Repository: 150,
		fact.ECSService: 150, fact.Key: 100,
	} {
		for i := range count {
			check(t, shop.Add(t.Context(), fmt.Sprint("app-", i), kind))
		}
	}
	for day := range 2 {
		before, began := len(w.Calls()), time.Now()
		check(t, w.Snapshot())
		took, calls, reads := time.Since(began), w.Calls()[before:], map[string]int{}
		for _, call := range calls {
			if strings.Contains(call.Caller, member+":role/"+w.Settings.ReadRole()) {
				reads[call.Service]++
			}
		}
		reading := must(w.Store.Reading(t.Context(), member))
		t.Logf("day %d: %d resources in %s, with the reads %v, and %d items written in both accounts",
			day+1, reading.Resources, took.Round(time.Second), reads, writes(calls))
		if reading.Resources < 2000 || reading.Unread > 0 || day > 0 && writes(calls) > 20 {
			t.Errorf("got %+v", reading)
		}
		w.Now = w.Now.Add(24 * time.Hour)
	}
}
