package terraform_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
)

const (
	accountID = "123456789012"
	jobs      = "arn:aws:sqs:eu-west-1:" + accountID + ":jobs"
)

func observed(h fact.Holder, edges ...fact.ObservedEdge) *fact.Fact {
	return &fact.Fact{Op: fact.OpObserve, Account: accountID, Holder: h, Observed: &fact.Observation{Edges: edges}}
}

func sends(h fact.Holder) predict.Judgement {
	use := plan.Use{Account: accountID, Holder: h, Service: "sqs", Action: "sqs:SendMessage", Resource: jobs}
	return predict.Judgement{Uses: []plan.Use{use}}
}

func TestAGroupsDenyHitsWhatAMemberHasOfItsOwn(t *testing.T) {
	deny := document(`{"Effect":"Deny","Action":"sqs:*","Resource":"*"}`)
	own := fact.ObservedEdge{Grant: "inline/own", Document: document(allow("sqs:*"))}
	for want, c := range map[string]struct {
		change      change
		group, user []fact.ObservedEdge
	}{
		"group/devs deny narrowed": {
			change: create("aws_iam_group_policy.d", values{"group": "devs", "name": "deny", "policy": deny}),
			user:   []fact.ObservedEdge{own, {Grant: "group/devs"}},
		},
		"user/al devs narrowed": {
			change: create("aws_iam_user_group_membership.m", values{"user": "al", "groups": []any{"devs"}}),
			group:  []fact.ObservedEdge{{Grant: "inline/deny", Document: deny}}, user: []fact.ObservedEdge{own},
		},
	} {
		in := predict.Input{Snapshot: []*fact.Fact{observed("group/devs", c.group...), observed("user/al", c.user...)}}
		expect(t, check(t, in, sends("user/al"), planOf(c.change)), want+"; revoked-in-use", "out of the Deny")
	}
}

func TestARoleThatIsMadeAgainLosesWhatOnlyTheLogShowsToNameIt(t *testing.T) {
	written := &fact.Fact{
		ID: "1", Time: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC), Op: fact.OpGrant, Account: accountID,
		Holder: "queue/jobs", HolderARN: jobs, Grant: fact.ResourcePolicy.Grant(""),
		Document: document(admit("AWS", iam+"role/api", "sqs:SendMessage")),
	}
	in := predict.Input{History: fact.NewSet(written)}
	j := sends("role/api")
	onQueue := j.Uses[0]
	onQueue.Holder, onQueue.Requester.ARN = "queue/jobs", iam+"role/api"
	j.Uses = append(j.Uses, onQueue)
	r := check(t, in, j, planOf(replace("aws_iam_role.api", role("api"), remade)))
	expect(t, r, "queue/jobs resource-policy narrowed; replacement", "role/api has called sqs:SendMessage")
}

func TestAServiceInUseIsLostToABoundary(t *testing.T) {
	api := role("api").with(values{"inline_policy": []any{values{"name": "i", "policy": document(allow("*"))}}})
	file := planOf(
		update("aws_iam_role.api", api, values{"permissions_boundary": iam + "policy/b"}),
		keep("aws_iam_policy.b", values{"arn": iam + "policy/b", "policy": document(allow("s3:Get*"))}))
	for service, want := range map[string]string{"sqs": "; revoked-in-use", "s3": ""} {
		use := plan.Use{Account: accountID, Holder: "role/api", Service: service}
		r := check(t, predict.Input{}, predict.Judgement{Uses: []plan.Use{use}}, file)
		expect(t, r, "role/api boundary narrowed"+want, "has used sqs")
	}
}

func TestAPolicyPastTheLimitIsNotCompared(t *testing.T) {
	product := func(actions, resources int) string {
		list := func(format string, n int) string {
			var items []string
			for i := range n {
				items = append(items, fmt.Sprintf(`"`+format+`"`, i))
			}
			return "[" + strings.Join(items, ",") + "]"
		}
		return document(`{"Effect":"Allow","Action":` + list("s3:A%d", actions) +
			`,"Resource":` + list("arn:aws:s3:::b%d", resources) + `}`)
	}
	large := values{"role": "api", "name": "i", "policy": product(2000, 2000)}
	api := role("api").with(values{"inline_policy": []any{large}})
	for want, changes := range map[string][]change{
		"role/api i unknown; unchecked aws_iam_role_policy.i; unchecked role/api": {
			update("aws_iam_role_policy.i", large, values{"policy": product(1999, 2000)}).
				drifted(values{"policy": product(1998, 2000)}),
		},
		"role/api boundary unknown; unchecked role/api": {
			update("aws_iam_role.api", api, values{"permissions_boundary": iam + "policy/b"}),
			keep("aws_iam_policy.b", values{"arn": iam + "policy/b", "policy": document(allow("sqs:*"))}),
		},
	} {
		r := check(t, predict.Input{}, predict.Judgement{}, planOf(changes...))
		expect(t, r, want, "")
		if !strings.Contains(r.Unchecked[0].Reason, "the limit") {
			t.Error(r.Unchecked[0].Reason)
		}
	}
}
