//go:build truth

package truth

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"holdfast/test/crosscheck/simulator"
	"holdfast/test/emulator/moto"
)

// This file asks iam-simulate what each principal lost. It reads the account's own answers, and uses none of
// Holdfast's code for policies.

// principalState is a role, user or group as IAM lists it.
type principalState struct {
	RoleName, UserName, GroupName                   string
	AssumeRolePolicyDocument                        json.RawMessage
	RolePolicyList, UserPolicyList, GroupPolicyList []struct{ PolicyDocument json.RawMessage }
	AttachedManagedPolicies                         []struct{ PolicyArn string }
	GroupList                                       []string
	PermissionsBoundary                             struct{ PermissionsBoundaryArn string }
}

// state is the account at one moment.
type state struct {
	// members is by KIND/NAME. texts has the managed policies, and those of roles' trust, topics and queues, by ARN.
	members map[string]principalState
	texts   map[string]json.RawMessage
}

// plain undoes the encoding in which IAM may give a policy.
func plain(document json.RawMessage) json.RawMessage {
	var quoted string
	if json.Unmarshal(document, &quoted) != nil {
		return document
	}
	decoded, _ := url.PathUnescape(quoted) // the test's texts are all well formed
	return json.RawMessage(decoded)
}

func (a *account) state(teams []*team) state {
	// The emulator answers in one page. With no filter it would add all of AWS's own policies.
	whole, err := a.iam.GetAccountAuthorizationDetails(a.t.Context(), &iam.GetAccountAuthorizationDetailsInput{
		Filter: []iamtypes.EntityType{"Role", "User", "Group", "LocalManagedPolicy"},
	})
	a.must(nil, err)
	var details struct {
		RoleDetailList, UserDetailList, GroupDetailList []principalState
		Policies                                        []struct {
			Arn               string
			PolicyVersionList []struct {
				IsDefaultVersion bool
				Document         json.RawMessage
			}
		}
	}
	a.must(nil, json.Unmarshal(encode(whole), &details))
	s := state{map[string]principalState{}, map[string]json.RawMessage{}}
	for _, p := range details.Policies {
		for _, version := range p.PolicyVersionList {
			if version.IsDefaultVersion {
				s.texts[p.Arn] = plain(version.Document)
			}
		}
	}
	for _, role := range details.RoleDetailList {
		s.members["role/"+role.RoleName] = role
		s.texts[iamPrefix+"role/"+role.RoleName] = plain(role.AssumeRolePolicyDocument)
	}
	for _, user := range details.UserDetailList {
		s.members["user/"+user.UserName] = user
	}
	for _, group := range details.GroupDetailList {
		s.members["group/"+group.GroupName] = group
	}
	for _, t := range teams {
		if len(s.callers(t)) == 0 {
			a.t.Fatalf("the account has no principal of team %s", t.id)
		}
		if text := a.channelPolicy(t); text != "" {
			s.texts[t.channelARN()] = json.RawMessage(text)
		}
	}
	return s
}

func (a *account) createChannel(t *team) {
	name := "c" + t.id
	if t.service == "sns" {
		a.must(a.topics.CreateTopic(a.t.Context(), &sns.CreateTopicInput{Name: &name}))
		return
	}
	a.must(sqs.NewFromConfig(a.config).CreateQueue(a.t.Context(), &sqs.CreateQueueInput{QueueName: &name}))
}

func (a *account) channelPolicy(t *team) string {
	if t.service == "sns" {
		got, err := a.topics.GetTopicAttributes(a.t.Context(), &sns.GetTopicAttributesInput{TopicArn: new(t.channelARN())})
		a.must(nil, err)
		return got.Attributes["Policy"]
	}
	got, err := sqs.NewFromConfig(a.config).GetQueueAttributes(a.t.Context(), &sqs.GetQueueAttributesInput{
		QueueUrl: new(t.queueURL()), AttributeNames: []types.QueueAttributeName{types.QueueAttributeNameAll},
	})
	a.must(nil, err)
	return got.Attributes["Policy"]
}

// policiesOf lists a member's texts, with those of its groups.
func (s state) policiesOf(name string) []json.RawMessage {
	m := s.members[name]
	var all []json.RawMessage
	for _, p := range slices.Concat(m.RolePolicyList, m.UserPolicyList, m.GroupPolicyList) {
		all = append(all, plain(p.PolicyDocument))
	}
	for _, p := range m.AttachedManagedPolicies {
		all = append(all, s.texts[p.PolicyArn])
	}
	for _, group := range m.GroupList {
		all = append(all, s.policiesOf("group/"+group)...)
	}
	return all
}

// request is one call in one context. Its caller is spelled as a change's holder is.
type request struct{ caller, action, resource, address, endpoint string }

// The callers that are no member of a team. Each but the service may do anything that it is let. The two accounts are
// each stood for by a role of theirs that no policy names.
const (
	homeAdmin    = "account " + moto.Account
	partnerAdmin = "account " + partnerAccount
)

// elsewhere is a role that is no team's, and that trusts the whole account.
const elsewhere = iamPrefix + "role/elsewhere"

var (
	allowsAll     = textOf(statement{Effect: "Allow", Action: []string{"*"}, Resource: []string{"*"}}).document()
	trustsAllOfUs = textOf(statement{
		Effect: "Allow", Principal: map[string][]string{"AWS": {iamPrefix + "root"}}, Action: []string{"sts:*"},
	}).document()
)

// calls lists the actions and resources that cover a team's policies. Each service has a resource that only * names,
// and an action that only a wildcard does.
func (t *team) calls() []request {
	resources := map[string][]string{
		"s3":       {t.bucket() + "/in/x", t.bucket() + "/out/x", t.bucket() + "/x", "arn:aws:s3:::elsewhere/x"},
		"dynamodb": {t.table(1), t.table(2), t.table(3)},
		t.service:  {t.channelARN(), regionalARN(t.service, "elsewhere")},
		"sts":      {iamPrefix + "role/a" + t.id, elsewhere},
	}
	unnamed := map[string][]string{
		"s3": {"s3:GetObjectAcl", "s3:RestoreObject"}, "dynamodb": {"dynamodb:Scan"}, "sns": {"sns:DeleteTopic"},
		"sqs": {"sqs:PurgeQueue"}, "sts": {"sts:TagSession"},
	}
	var all []request
	for _, service := range slices.Sorted(maps.Keys(resources)) {
		for _, action := range slices.Concat(actionsOf[service], unnamed[service]) {
			for _, resource := range resources[service] {
				all = append(all, request{action: action, resource: resource})
			}
		}
	}
	return all
}

// requestsOf lists a caller's calls in each context.
func (t *team) requestsOf(caller string) []request {
	var all []request
	for _, r := range t.calls() {
		for _, address := range []string{office, away} {
			for _, endpoint := range []string{"vpce-1", "vpce-2"} {
				all = append(all, request{caller, r.action, r.resource, address, endpoint})
			}
		}
	}
	return all
}

// callers lists the team's roles and users in the account.
func (s state) callers(t *team) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.members)), func(name string) bool {
		return !strings.HasSuffix(name, t.id) || strings.HasPrefix(name, "group/")
	})
}

// trial gathers what decides a request. It reports false if the caller does not exist.
func (s state) trial(r request) (simulator.Trial, bool) {
	trial := simulator.Trial{
		Action: r.action, Resource: r.resource, Owner: moto.Account, ResourcePolicy: s.texts[r.resource],
		Policies: []json.RawMessage{allowsAll}, Context: map[string][]string{},
	}
	if r.resource == elsewhere {
		trial.ResourcePolicy = trustsAllOfUs
	}
	m, exists := s.members[r.caller]
	session := func(account, role string) string {
		return "arn:aws:sts::" + account + ":assumed-role/" + role + "/work"
	}
	_, name, _ := strings.Cut(r.caller, "/")
	switch {
	case r.caller == events:
		trial.Principal, trial.Policies = events, nil
	case strings.HasPrefix(r.caller, "account "):
		trial.Principal = session(strings.TrimPrefix(r.caller, "account "), "admin")
	case strings.HasPrefix(r.caller, "arn:"):
		trial.Principal = session(partnerAccount, name)
	case !exists:
		return trial, false
	default:
		trial.Principal, trial.Policies = session(moto.Account, name), s.policiesOf(r.caller)
		trial.Boundary = s.texts[m.PermissionsBoundary.PermissionsBoundaryArn]
		if m.UserName != "" {
			trial.Principal = iamPrefix + r.caller
		}
	}
	// A key that no policy tests is left out, so that the same trial is not run four times.
	texts := string(encode(trial))
	for key, value := range map[string]string{"aws:SourceIp": r.address, "aws:SourceVpce": r.endpoint} {
		if strings.Contains(texts, key) {
			trial.Context[key] = []string{value}
		}
	}
	return trial, true
}

// allowed finds which of some requests a state allows. Answers has the trials that have been run, as text.
func (s state) allowed(t *testing.T, requests []request, answers map[string]string) map[request]bool {
	keys := map[request]string{}
	var fresh []json.RawMessage
	for _, r := range requests {
		trial, exists := s.trial(r)
		if !exists {
			continue
		}
		keys[r] = string(encode(trial))
		if _, isAsked := answers[keys[r]]; !isAsked {
			fresh, answers[keys[r]] = append(fresh, json.RawMessage(keys[r])), ""
		}
	}
	for i, answer := range simulator.Ask(t, fresh) {
		if strings.HasPrefix(answer, "{") {
			t.Fatalf("iam-simulate rejects a trial: %s\n%s", answer, fresh[i])
		}
		answers[string(fresh[i])] = answer
	}
	allowed := map[request]bool{}
	for r, key := range keys {
		allowed[r] = answers[key] == simulator.Allowed
	}
	return allowed
}

// verdicts is what the evaluator says of every request, before an apply and after.
type verdicts struct {
	requests      map[*team][]request
	before, after map[request]bool
	isBeyondReach map[request]bool
	// gone has the principals that were deleted, and renamed those of them whose every request a new one is allowed.
	gone, renamed map[string]bool
}

// judge tries the requests of every caller that was there before an apply, or is after. An outsider's are only those
// on the team's role and its topic or queue.
func judge(t *testing.T, teams []*team, before, after state) *verdicts {
	v := &verdicts{requests: map[*team][]request{}, gone: map[string]bool{}, renamed: map[string]bool{}}
	var all []request
	for _, team := range teams {
		callers := slices.Concat(before.callers(team), after.callers(team))
		for _, caller := range slices.Compact(slices.Sorted(slices.Values(callers))) {
			v.requests[team] = append(v.requests[team], team.requestsOf(caller)...)
		}
		for _, caller := range []string{events, homeAdmin, partnerAdmin, team.partner()} {
			v.requests[team] = append(v.requests[team], slices.DeleteFunc(team.requestsOf(caller), func(r request) bool {
				return r.resource != team.channelARN() && r.resource != iamPrefix+"role/a"+team.id
			})...)
		}
		all = append(all, v.requests[team]...)
	}
	answers := map[string]string{}
	v.before, v.after = before.allowed(t, all, answers), after.allowed(t, all, answers)
	v.isBeyondReach = map[request]bool{}
	for _, r := range all {
		v.isBeyondReach[r] = isBeyondReach(r, before, after)
	}
	for _, team := range teams {
		had, has := before.callers(team), after.callers(team)
		for _, old := range had {
			v.gone[old] = !slices.Contains(has, old)
			v.renamed[old] = v.gone[old] && slices.ContainsFunc(has, func(name string) bool {
				return !slices.Contains(had, name) && v.takesOver(team, old, name)
			})
		}
	}
	return v
}

// isBeyondReach marks a known limit. When a principal's own policies change, Holdfast reads a resource's policy only if
// what changed names that resource. Here it does not, and the resource's policy names the principal, as it did.
func isBeyondReach(r request, before, after state) bool {
	isNamed := strings.Contains(string(before.texts[r.resource]), quote(iamPrefix+r.caller))
	if _, exists := after.members[r.caller]; !exists || !isNamed {
		return false
	}
	had, has := before.policiesOf(r.caller), after.policiesOf(r.caller)
	changesIt := func(text json.RawMessage) bool {
		isSame := func(other json.RawMessage) bool { return bytes.Equal(other, text) }
		isKept := slices.ContainsFunc(had, isSame) && slices.ContainsFunc(has, isSame)
		return !isKept && strings.Contains(string(text), quote(r.resource))
	}
	return !slices.ContainsFunc(slices.Concat(had, has), changesIt) &&
		slices.Equal(before.bearingOn(r), after.bearingOn(r))
}

// bearingOn lists the statements of a request's resource that deny anything, or that name its caller.
func (s state) bearingOn(r request) []string {
	var parsed struct{ Statement []json.RawMessage }
	_ = json.Unmarshal(s.texts[r.resource], &parsed) // a resource with no policy has no statements
	var bearing []string
	for _, raw := range parsed.Statement {
		if text := string(raw); strings.Contains(text, quote("Deny")) || strings.Contains(text, quote(iamPrefix+r.caller)) {
			bearing = append(bearing, text)
		}
	}
	return bearing
}

// takesOver reports whether a new principal is allowed all that an old one was.
func (v *verdicts) takesOver(t *team, old, renamed string) bool {
	return !slices.ContainsFunc(t.requestsOf(old), func(r request) bool {
		wasAllowed := v.before[r]
		r.caller = renamed
		return wasAllowed && !v.after[r]
	})
}

func (v *verdicts) isLost(r request) bool { return v.before[r] && !v.after[r] && !v.renamed[r.caller] }
