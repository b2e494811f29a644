// Package path tells stories about each link of the access path as log records, and holds a scan of them to what the
// person on call needs to be told.
package path

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
	"holdfast/test/emulator/records"
)

const (
	home, away = "123456789012", "444455556666"
	region     = "eu-west-1"
	minute     = time.Minute
	hour       = time.Hour
	day        = 24 * hour
)

type object = map[string]any

// caller is a role's session, and the program that it runs.
type caller struct{ account, role, session, agent string }

var (
	terraform = caller{home, "ci", "run", "Terraform/1.9.5"}
	otherTeam = caller{home, "other-ci", "run", "Terraform/1.9.5"}
	person    = caller{home, "admin", "kim@example.com", "aws-cli/2.17.0"}
	node      = caller{home, "nodes", "i-0a1b2c3d", "aws-sdk-go-v2/1.30.3"}
	center    = caller{home, "AWSServiceRoleForSSO", "AWS-SSO", "sso.amazonaws.com"}
)

func workload(role string) caller { return caller{home, role, "work", "Boto3/1.34.42"} }

// abroad is the same caller in the other account.
func (c caller) abroad() caller { c.account = away; return c }

func (c caller) arn() string {
	return "arn:aws:sts::" + c.account + ":assumed-role/" + c.role + "/" + c.session
}

func roleARN(name string) string { return "arn:aws:iam::" + home + ":role/" + name }

// story turns each call into facts with the real parsers. A call comes a second after the last.
type story struct {
	t        *testing.T
	settings settings.Settings
	caller   caller
	key      string // the access key of the CI job that last signed in
	opened   time.Time
	now      time.Time
	records  int
	facts    []*fact.Fact
}

func tell(t *testing.T, stories map[string]func(*story)) {
	for name, told := range stories {
		t.Run(name, func(t *testing.T) {
			start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
			told(&story{t: t, settings: settings.Default(), caller: terraform, opened: start, now: start})
		})
	}
}

func (s *story) by(c caller) *story           { s.caller = c; return s }
func (s *story) after(d time.Duration) *story { s.now = s.now.Add(d); return s }

func (s *story) encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		s.t.Fatal(err)
	}
	return text
}

func (s *story) nextID() string {
	s.now = s.now.Add(time.Second)
	s.records++
	return fmt.Sprintf("event-%04d", s.records)
}

func (s *story) record(call string, members object) *story {
	s.t.Helper()
	service, name, _ := strings.Cut(call, ":")
	r := object{
		"eventID": s.nextID(), "eventTime": s.now.Format(time.RFC3339), "eventSource": service + ".amazonaws.com",
		"eventName": name, "awsRegion": region, "recipientAccountId": s.caller.account, "userAgent": s.caller.agent,
		"userIdentity": object{
			"type": "AssumedRole", "arn": s.caller.arn(), "accessKeyId": cmp.Or(s.key, records.SessionKey(s.caller.arn())),
		},
	}
	maps.Copy(r, members)
	decoded, err := cloudtrail.Decode(records.Complete(s.encode(r)))
	if err != nil {
		s.t.Fatal(err)
	}
	s.add(decoded.Facts())
	used := cloudtrail.RoleUse{}
	used.Add(decoded, s.now)
	if s.caller.agent != terraform.agent { // whose every call would be one more fact for the deployment
		s.add(used.Facts(), nil)
	}
	return s
}

func (s *story) add(facts []*fact.Fact, err error) *story {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	s.facts = append(s.facts, facts...)
	return s
}

// call makes a call whose parameters are given as names and values.
func (s *story) call(call string, parameters ...any) *story {
	return s.record(call, object{"requestParameters": pairs(parameters)})
}

func pairs(list []any) object {
	o := object{}
	for pair := range slices.Chunk(list, 2) {
		o[fmt.Sprint(pair[0])] = pair[1]
	}
	return o
}

// What a denial's message ends with.
const (
	noIdentity = " because no identity-based policy allows the action"
	noResource = " because no resource-based policy allows the action"
	noSCP      = " because no service control policy allows the action"
	byIdentity = " with an explicit deny in an identity-based policy"
	byResource = " with an explicit deny in a resource-based policy"
	bySCP      = " with an explicit deny in a service control policy"
)

// deny has a caller refused some times, a minute apart.
func (s *story) deny(c caller, times int, action, resource, reason string) *story {
	was := s.caller
	for range times {
		message := "User: " + c.arn() + " is not authorized to perform: " + action + " on resource: " + resource + reason
		s.by(c).after(minute).record(action, object{"errorCode": "AccessDenied", "errorMessage": message})
	}
	return s.by(was)
}

const issuer = "oidc.eks." + region + ".amazonaws.com/id/0A1B"

const provider = "arn:aws:iam::" + home + ":oidc-provider/" + issuer

func (s *story) refuseToken(role, subject string, times int) *story {
	for range times {
		s.after(minute).record("sts:AssumeRoleWithWebIdentity", object{
			"errorCode": "AccessDenied", "requestParameters": object{"roleArn": roleARN(role)}, "userAgent": "Boto3/1",
			"userIdentity": object{
				"type": "WebIdentityUser", "userName": subject, "identityProvider": provider,
				"principalId": provider + ":sts.amazonaws.com:" + subject,
			},
		})
	}
	return s
}

var prod = kubeaudit.Log{Account: home, Cluster: fact.Cluster{Region: region, Name: "prod"}}

// kube writes an object in the namespace apps, as the story's caller.
func (s *story) kube(verb, group, resource, name string, body object) *story {
	s.t.Helper()
	line := object{
		"auditID": s.nextID(), "stage": "ResponseComplete", "verb": verb, "userAgent": s.caller.agent,
		"requestReceivedTimestamp": s.now.Format(time.RFC3339), "user": object{"username": s.caller.role},
		"objectRef":      object{"apiGroup": group, "resource": resource, "namespace": "apps", "name": name},
		"responseStatus": object{"code": 200}, "responseObject": body,
	}
	return s.add(prod.Parse(s.encode(line), s.now))
}

// document joins statements, each given as the members that follow its effect.
func document(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

func allow(action string) string {
	return `{"Effect":"Allow","Action":"` + action + `","Resource":"*"}`
}

func admit(principal, action string) string {
	return `{"Effect":"Allow","Principal":{"AWS":"` + principal + `"},"Action":"` + action + `"}`
}

const trustsEC2 = `{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}`

func (s *story) createRole(name string, trust ...string) *story {
	if len(trust) == 0 {
		trust = []string{trustsEC2}
	}
	return s.call("iam:CreateRole", "roleName", name, "assumeRolePolicyDocument", document(trust...))
}

func (s *story) deleteRole(name string) *story { return s.call("iam:DeleteRole", "roleName", name) }

func (s *story) trust(role string, statements ...string) *story {
	return s.call("iam:UpdateAssumeRolePolicy", "roleName", role, "policyDocument", document(statements...))
}

func (s *story) put(role, name string, statements ...string) *story {
	return s.call("iam:PutRolePolicy", "roleName", role, "policyName", name, "policyDocument", document(statements...))
}

func (s *story) drop(role, name string) *story {
	return s.call("iam:DeleteRolePolicy", "roleName", role, "policyName", name)
}

func (s *story) survey(facts []*fact.Fact) reconcile.Survey {
	return reconcile.NewSurvey(fact.NewSet(facts...), &s.settings, s.opened, s.now.Add(minute))
}

// outcome is a survey that can be asked about its words.
type outcome struct {
	reconcile.Survey
	t *testing.T
}

// outline gives each finding above low as "KIND SEVERITY STATUS: HOLDER GRANT, ...".
func outline(findings []finding.Finding) []string {
	var lines []string
	for _, f := range findings {
		var losses []string
		for _, l := range f.Losses {
			losses = append(losses, string(l.Holder)+" "+string(l.Grant))
		}
		if f.Severity != finding.Low {
			lines = append(lines, fmt.Sprintf("%s %s %s: %s", f.Kind, f.Severity, f.Status, strings.Join(losses, ", ")))
		}
	}
	return lines
}

// expect compares a scan's outline. The order in which the facts come must not matter, and a deployment that has seen
// them as they happened must agree.
func (s *story) expect(want ...string) outcome {
	s.t.Helper()
	survey := s.survey(s.facts)
	got := outline(survey.Findings)
	if !slices.Equal(got, want) {
		s.t.Fatalf("got  %q\nwant %q", got, want)
	}
	backward := slices.Clone(s.facts)
	slices.Reverse(backward)
	if !bytes.Equal(s.encode(s.survey(backward)), s.encode(survey)) {
		s.t.Error("the facts give another answer in reverse order")
	}
	const runsEnd = 4 * minute
	everything, _ := reconcile.All(fact.NewSet(s.facts...), &s.settings, s.now.Add(runsEnd))
	var stored []finding.Finding
	d := s.deploy(runsEnd)
	for _, alert := range d.standing() {
		record, err := d.store.Record(s.t.Context(), alert.ID)
		d.must(err)
		stored = append(stored, record.Finding)
	}
	if deployed := outline(stored); !slices.Equal(deployed, outline(everything)) {
		s.t.Errorf("the deployment has %q\nand a scan %q", deployed, outline(everything))
	}
	return outcome{survey, s.t}
}

func (o outcome) words() string {
	var all []string
	for _, f := range o.Findings {
		all = append(all, f.Summary, f.Cause, f.Fix)
		for _, l := range f.Losses {
			all = append(all, l.Command, l.Steps.String())
		}
	}
	return strings.Join(all, "\n")
}

func (o outcome) says(phrases ...string) outcome {
	o.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(o.words(), phrase) {
			o.t.Errorf("no %q in:\n%s", phrase, o.words())
		}
	}
	return o
}

func (o outcome) neverSays(phrase string) outcome {
	o.t.Helper()
	if strings.Contains(o.words(), phrase) {
		o.t.Errorf("%q is in:\n%s", phrase, o.words())
	}
	return o
}

// lists compares the unexplained denials, each as "PRINCIPAL ACTION COUNT".
func (o outcome) lists(want ...string) outcome {
	o.t.Helper()
	var got []string
	for _, row := range o.Denials {
		got = append(got, fmt.Sprint(row.Principal, " ", row.Action, " ", row.Count))
	}
	if !slices.Equal(got, want) {
		o.t.Errorf("unexplained: got %q, want %q", got, want)
	}
	return o
}
