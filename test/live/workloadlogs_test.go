package live

import (
	"bytes"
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
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/records"
)

const (
	planted     = "PLANTED4111"
	shopRegion  = "eu-west-1"
	shopTables  = "arn:aws:dynamodb:" + shopRegion + ":" + member + ":table/"
	searchingIn = `{accounts: [{id: "` + member + `"}], regions: [` + shopRegion + `], workload_logs: true}`
)

// shop is a member account whose functions each run as a role of the same name. It keeps its trail, for a scan.
type shop struct {
	*world
	ci    *actor
	trail []byte
	// live is false for a shop that only writes its trail.
	live bool
}

func newShop(t *testing.T, live bool) *shop {
	t.Helper()
	w := start(t, must(settingsfile.Parse("searching", []byte(searchingIn))))
	w.Env = append(w.Env, "AWS_MAX_ATTEMPTS=1") // so that a throttled call does not sleep
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	return &shop{world: w, ci: w.actor(member, "ci", "1", terraform), live: live}
}

func (s *shop) call(service, name, parameters string) { s.answered(service, name, parameters, "") }

func (s *shop) answered(service, name, parameters, response string) {
	call := records.Call{Time: s.Now, Service: service, Name: name, Parameters: parameters, Response: response}
	if service != "iam" {
		call.Region = shopRegion
	}
	record := s.ci.asSession().Record(call)
	s.trail = append(append(s.trail, record...), '\n')
	if s.live && !must(s.Put(emulator.Envelope(record))) {
		s.t.Fatalf("the rules did not deliver %s", record)
	}
}

func (s *shop) allow(role string, statements ...string) {
	document := `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
	s.call("iam", "PutRolePolicy", fmt.Sprintf(`{"roleName":%q,"policyName":"data","policyDocument":%q}`, role, document))
}

const (
	usesTables = `{"Effect":"Allow","Action":"dynamodb:PutItem","Resource":"` + shopTables + `orders*"}`
	usesBucket = `{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}`
	usesQueues = `{"Effect":"Allow","Action":"sqs:SendMessage","Resource":"*"}`
)

func roleInShop(name string) string { return "arn:aws:iam::" + member + ":role/" + name }

func (s *shop) role(name string) {
	s.call("iam", "CreateRole", fmt.Sprintf(`{"roleName":%q,"assumeRolePolicyDocument":%q}`, name, trust))
	s.allow(name, usesTables, usesBucket, usesQueues)
}

// functions makes each with a role, and a secret in its environment.
func (s *shop) functions(names ...string) {
	for _, name := range names {
		s.role(name)
		s.call("lambda", "CreateFunction20150331", fmt.Sprintf(
			`{"functionName":%q,"role":%q,"environment":{"variables":{"KEY":%q}}}`, name, roleInShop(name), planted))
	}
}

// apply drops some roles' table and bucket, two hours on, and returns when it did.
func (s *shop) apply(roles ...string) time.Time {
	s.wait(2 * time.Hour)
	s.ci.session = "2"
	for _, role := range roles {
		s.allow(role, usesQueues)
	}
	return s.Now
}

func (s *shop) write(group string, at time.Time, lines ...string) {
	s.WorkloadLogs.Write(emulator.LogGroup{Account: member, Region: shopRegion, Name: group}, at, lines...)
}

// refusalOf has the secret in the session's name, in the resource and beside the message.
func refusalOf(role string) string {
	return `ERROR Invoke Error {"errorMessage":"User: arn:aws:sts::` + member + `:assumed-role/` + role + `/` + planted +
		` is not authorized to perform: dynamodb:PutItem on resource: ` + shopTables + `orders-` + planted +
		` because no identity-based policy allows the dynamodb:PutItem action","card":"` + planted + `"}`
}

func chatter(pages int) []string {
	return slices.Repeat([]string{"INFO order of " + planted}, pages*emulator.LinesPerPage)
}

// failSearches has the searches of some groups fail with a code, each some number of times.
func failSearches(code string, times map[string]int) func(*emulator.Call) *emulator.Fault {
	return func(call *emulator.Call) *emulator.Fault {
		group := groupOf(call)
		if times[group] == 0 {
			return nil
		}
		times[group]--
		return &emulator.Fault{Code: code, Status: http.StatusBadRequest}
	}
}

// groupOf is empty for a call that is no search.
func groupOf(call *emulator.Call) string {
	var in struct{ LogGroupName string }
	if call.Action == "FilterLogEvents" {
		_ = json.Unmarshal(call.Body, &in)
	}
	return in.LogGroupName
}

func (s *shop) searchesOf(group string) int {
	return len(slices.DeleteFunc(s.Calls(), func(call *emulator.Call) bool { return groupOf(call) != group }))
}

// alerted gives the time of the first high alert that names a function, by the function.
func (s *shop) alerted(functions ...string) map[string]time.Time {
	first := map[string]time.Time{}
	for _, name := range functions {
		i := slices.IndexFunc(s.Alerts, func(a emulator.Alert) bool {
			return a.Severity == finding.High && a.Kind == finding.RevokedInUse && strings.Contains(a.JSON, "function/"+name)
		})
		if i >= 0 {
			first[name] = s.Alerts[i].Received
		}
	}
	return first
}

// expectTold checks that the new messages on the alarm topic name just some logs.
func (s *shop) expectTold(mailbox string, phrases ...string) {
	s.t.Helper()
	var told strings.Builder
	for _, m := range must(s.Take(mailbox)) {
		told.WriteString(m.Body)
	}
	isLacking := func(phrase string) bool { return !strings.Contains(told.String(), phrase) }
	if strings.Count(told.String(), "Not searched") != len(phrases) || slices.ContainsFunc(phrases, isLacking) {
		s.t.Errorf("want just %q in the alarms:\n%s", phrases, &told)
	}
}

// expectNoSecret looks in the table, in all that the functions logged, and in every request that they made, which
// covers each message that they sent.
func (s *shop) expectNoSecret() {
	s.t.Helper()
	places := map[string]string{"the functions' log": s.log.String()}
	client := dynamodb.NewFromConfig(s.Config(audit, s.Region))
	pages := dynamodb.NewScanPaginator(client, &dynamodb.ScanInput{TableName: &s.Settings.Name})
	for pages.HasMorePages() {
		places["the table"] += string(must(json.Marshal(must(pages.NextPage(s.t.Context())).Items)))
	}
	for i, call := range s.Calls() {
		places[fmt.Sprint("request ", i, ", ", call.Action)] = string(call.Body)
	}
	for place, text := range places {
		if strings.Contains(strings.ToUpper(text), planted) {
			s.t.Errorf("the secret is in %s", place)
		}
	}
	if !strings.Contains(places["the table"], shopTables+"orders*") {
		s.t.Error("the table lacks the policy's pattern, so it was not read")
	}
}

func TestARefusalInAFunctionsLogIsAHighAlertWithinFiveMinutes(t *testing.T) {
	const logs = "/aws/lambda/"
	s := newShop(t, true)
	mailbox := must(s.Subscribe("mailbox", settings.AlarmTopic, ""))
	all := []string{"plain", "paged", "slowed", "nightly", "empty", "refused", "throttled", "endless", "missing"}
	s.functions(all...)
	applied := s.apply(all...)
	soon := applied.Add(time.Minute)
	s.write(logs+"paged", soon, chatter(3)...)
	s.write(logs+"endless", soon, chatter(50)...)
	for _, name := range []string{"plain", "paged", "slowed", "refused", "throttled", "endless"} {
		s.write(logs+name, soon, refusalOf(name))
	}
	s.write(logs+"nightly", applied.Add(15*time.Hour), refusalOf("nightly"))
	s.write(logs+"empty", applied.Add(-time.Minute), refusalOf("empty"))
	s.write(logs+"empty", soon, refusalOf("missing")) // one workload does not speak for another's role
	const always = 1000
	refuse := failSearches("AccessDeniedException", map[string]int{logs + "refused": always})
	throttle := failSearches("ThrottlingException", map[string]int{logs + "slowed": 1, logs + "throttled": always})
	s.Inject(func(call *emulator.Call) *emulator.Fault {
		if fault := refuse(call); fault != nil {
			return fault
		}
		return throttle(call)
	})

	s.wait(5 * time.Minute)
	alerted := s.alerted(all...)
	for _, name := range []string{"plain", "paged", "slowed"} {
		t.Logf("%s: alerted %s after the apply", name, alerted[name].Sub(applied))
		if alerted[name].IsZero() {
			t.Errorf("no high alert names function/%s", name)
		}
	}
	s.expectTold(mailbox, "role/refused in "+member+": the search was refused (AccessDeniedException)",
		"role/throttled in "+member+": the search was throttled", "role/endless in "+member+": the search stopped")

	s.wait(26 * time.Hour)
	alerted = s.alerted(all...)
	if len(alerted) != 4 || alerted["nightly"].IsZero() {
		t.Errorf("the next day, alerts name %v", alerted)
	}
	s.expectTold(mailbox, "role/missing in "+member+": there is no such log group")
	if plain, empty := s.searchesOf(logs+"plain"), s.searchesOf(logs+"empty"); plain != 1 || empty != 5 {
		t.Errorf("%d searches of a log with a refusal, and %d of one with none", plain, empty)
	}
	if left := must(s.Store.Due(t.Context(), s.Now.Add(1000*time.Hour), 0)); strings.Contains(fmt.Sprint(left), "search") {
		t.Errorf("searches are left: %v", left)
	}
	s.expectNoSecret()
}

func TestALossOutsideTheRolesOwnHistoryIsSearchedForToo(t *testing.T) {
	const shared = "arn:aws:iam::" + member + ":policy/shared"
	document := func(statement string) string { return `{"Version":"2012-10-17","Statement":[` + statement + `]}` }
	s := newShop(t, true)
	version := func(id, statement string) {
		s.answered("iam", "CreatePolicyVersion",
			fmt.Sprintf(`{"policyArn":%q,"policyDocument":%q,"setAsDefault":true}`, shared, document(statement)),
			`{"policyVersion":{"versionId":"`+id+`","isDefaultVersion":true}}`)
	}
	admit := func(role string) {
		s.call("s3", "PutBucketPolicy", `{"bucketName":"assets","bucketPolicy":`+document(`{"Effect":"Allow","Principal":`+
			`{"AWS":"`+roleInShop(role)+`"},"Action":"s3:PutObject","Resource":"arn:aws:s3:::assets/*"}`)+`}`)
	}
	s.functions("holder", "named")
	s.wait(time.Second) // two writes of one policy in one second have no known order
	s.allow("holder", usesQueues)
	version("v2", usesTables)
	s.call("iam", "AttachRolePolicy", edge("holder", shared))
	admit("named")
	soon := s.apply().Add(time.Minute)
	version("v3", usesQueues)
	admit("another")
	s.write("/aws/lambda/holder", soon, refusalOf("holder"))
	s.write("/aws/lambda/named", soon, "User: arn:aws:sts::"+member+":assumed-role/named/named is not authorized to "+
		`perform: s3:PutObject on resource: "arn:aws:s3:::assets/`+planted+`" because no identity-based policy allows it`)
	s.wait(5 * time.Minute)
	var hit []string
	for _, f := range s.Standing() {
		hit = append(hit, fmt.Sprint(f.Severity, " ", f.Losses[0].Holder))
	}
	slices.Sort(hit)
	if !slices.Equal(hit, []string{"high bucket/assets", "high role/holder"}) {
		t.Errorf("got %q", hit)
	}
	s.expectNoSecret()
}

func TestScanSearchesWorkloadsLogs(t *testing.T) {
	s := newShop(t, false)
	s.functions("moved", "bare", "vague", "missing", "other")
	s.call("lambda", "UpdateFunctionConfiguration20150331v2",
		`{"functionName":"moved","role":"`+roleInShop("moved")+`","loggingConfig":{"logGroup":"/shop/moved"}}`)
	s.role("task")
	s.call("ecs", "RegisterTaskDefinition", `{"family":"web","taskRoleArn":"task","containerDefinitions":`+
		`[{"logConfiguration":{"logDriver":"awslogs","options":{"awslogs-group":"/ecs/web"}}}]}`)
	s.call("ecs", "CreateService", `{"cluster":"prod","serviceName":"web","taskDefinition":"web"}`)
	s.role("idle")
	soon := s.apply("moved", "bare", "vague", "missing", "other", "idle").Add(time.Minute)
	s.ci.session = "3" // a run of its own, since a change has one command that looks
	s.allow("task", usesQueues)
	s.write("/shop/moved", soon, append(chatter(2), refusalOf("moved"))...)
	s.write("/ecs/web", soon, refusalOf("task"))
	s.write("/aws/lambda/bare", soon,
		"An error occurred (AccessDenied) when calling the GetObject operation: Access Denied")
	s.write("/aws/lambda/vague", soon, "AccessDenied: Access Denied for "+planted)
	s.write("/aws/lambda/other", soon, strings.Replace(refusalOf("other"), "table/orders", "table/never", 1))
	s.wait(time.Hour)
	trail := filepath.Join(t.TempDir(), "trail.json")
	check(t, os.WriteFile(trail, s.trail, 0o600))
	scan := "scan --format json " + trail

	out := s.expect(0, scan+" --workload-logs --profile member",
		"Searched /shop/moved for role/moved", "ecs-service/prod/web", "1 refusal with no action named",
		"/aws/lambda/missing in eu-west-1, for role/missing in "+member+": there is no such log group",
		"No log was searched for role/idle")
	var report finding.Report
	check(t, json.Unmarshal([]byte(out), &report))
	var holders []string
	for _, f := range report.Findings {
		for _, l := range f.Losses {
			holders = append(holders, string(l.Holder))
		}
	}
	slices.Sort(holders)
	if !slices.Equal(holders, []string{"role/bare", "role/moved", "role/task"}) || strings.Contains(out, planted) {
		t.Errorf("findings on %v in:\n%s", holders, out)
	}
	if len(report.Denials) != 1 || report.Denials[0].Principal != "role/other" {
		t.Errorf("unexplained: %+v", report.Denials)
	}

	s.expect(0, scan+" --workload-logs --profile audit", `"findings": []`, "the credentials are for "+audit)
	s.expect(0, scan, `"findings": []`, "aws logs filter-log-events", "--log-group-name /ecs/web")

	// The operator's policy is for the audit account, and does not allow the search.
	check(t, os.WriteFile(trail, bytes.ReplaceAll(s.trail, []byte(member), []byte(audit)), 0o600))
	s.expect(2, scan+" --workload-logs", "the search was refused (AccessDenied)", `"changes"`)
	if len(s.Violations()) == 0 {
		t.Error("the search was not held to the operator's policy")
	}
}

func TestPeopleAreToldThatAnOldMembersLogsCannotBeSearched(t *testing.T) {
	s := newShop(t, true)
	check(t, s.Snapshot())
	out, _ := s.holdfast("", "doctor")
	if strings.Contains(out, "lacks logs:FilterLogEvents") || !strings.Contains(out, "may search them") {
		t.Errorf("with the current template:\n%s", out)
	}
	untag := &iam.UntagRoleInput{RoleName: new(s.Settings.ReadRole()), TagKeys: []string{settings.WorkloadLogsTag}}
	must(s.ci.iam.UntagRole(t.Context(), untag))
	s.wait(time.Hour)
	check(t, s.Snapshot())
	out, _ = s.holdfast("", "doctor")
	if !strings.Contains(out, "lacks logs:FilterLogEvents") {
		t.Errorf("with an earlier template:\n%s", out)
	}

	for _, stack := range s.Stacks {
		if role := stack.Named("IAM::Role", s.Settings.ReadRole()); role != nil {
			role.AssumeRolePolicyDocument = bytes.ReplaceAll(role.AssumeRolePolicyDocument, []byte("-search-"), []byte("-x-"))
		}
	}
	mailbox := must(s.Subscribe("mailbox", settings.AlarmTopic, ""))
	s.functions("api")
	s.apply("api")
	s.wait(15 * time.Minute)
	told := must(s.Take(mailbox))
	if len(s.Violations()) != 2 || len(told) != 1 || !strings.Contains(told[0].Body, "refused (AccessDenied)") {
		t.Errorf("want two refused rounds and one message, got %v", told)
	}
	check(t, s.Snapshot())
}
