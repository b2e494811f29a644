package owner

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/fact"
)

func TestACallIsJoinedToTheOperationsThatMayHaveCausedIt(t *testing.T) {
	const role, other = "arn:aws:iam::1:role/exec", "arn:aws:iam::1:role/other"
	now := time.Date(2026, 3, 2, 0, 10, 0, 0, time.UTC)
	ana := fact.Actor{Principal: "arn:aws:iam::1:role/admin", Session: "ana", Tool: fact.CLI}
	asRole := fact.Fact{Actor: fact.Actor{Principal: role, Session: "AWSCloudFormation", Tool: fact.CloudFormation}}
	asAna, inParis, byTerraform := asRole, asRole, asRole
	asAna.Actor.Principal, asAna.Actor.Session = ana.Principal, ana.Session
	inParis.HolderARN = "arn:aws:sqs:eu-west-3:1:jobs"
	byTerraform.Actor.Tool = fact.Terraform

	op := func(minutesBefore int, event, stack, role string) *fact.Fact {
		f := &fact.Fact{
			ID: fmt.Sprint(minutesBefore), Time: now.Add(-time.Duration(minutesBefore) * time.Minute), Event: event,
			Op: fact.OpDeploy, Actor: ana, Stack: stack, Policy: role,
			HolderARN: "arn:aws:cloudformation:eu-west-1:1:stack/" + stack,
		}
		if event == "CreateChangeSet" {
			f.Op = fact.OpChangeSet
		}
		return f
	}
	withChangeSet := func(f *fact.Fact) *fact.Fact { f.Version = "arn:changeSet/1"; return f }
	nested := op(1, "UpdateStack", "shop-db", "")
	nested.Actor = asRole.Actor

	type ops = []*fact.Fact
	for name, c := range map[string]struct {
		ops  ops
		call fact.Fact
		want []string
	}{
		"by its role":  {ops{op(2, "UpdateStack", "shop", role), op(1, "UpdateStack", "b", other)}, asRole, []string{"shop"}},
		"by who began": {ops{op(2, "UpdateStack", "shop", ""), op(1, "UpdateStack", "b", role)}, asAna, []string{"shop"}},
		"by its change set's role": {
			ops{op(20, "CreateChangeSet", "shop", role), op(2, "ExecuteChangeSet", "shop", "")}, asRole, []string{"shop"},
		},
		"by a change set's ARN alone": {
			ops{withChangeSet(op(3, "CreateChangeSet", "shop", role)), withChangeSet(op(2, "ExecuteChangeSet", "", ""))},
			asRole, []string{"shop"},
		},
		"by the role that the stack keeps": {
			ops{op(90, "CreateStack", "shop", role), op(2, "DeleteStack", "shop", "")}, asRole, []string{"shop"},
		},
		"by time, in a log that opens late": {ops{op(2, "DeleteStack", "shop", "")}, asRole, []string{"shop?"}},
		"two at once": {
			ops{op(90, "UpdateStack", "old", role), op(3, "UpdateStack", "a", role), op(2, "UpdateStack", "b", role)},
			asRole, []string{"b", "a"},
		},
		"a long one":                  {ops{op(90, "UpdateStack", "shop", role)}, asRole, []string{"shop"}},
		"the root of a nested stack":  {ops{op(2, "UpdateStack", "shop", role), nested}, asRole, []string{"shop"}},
		"a stack set's stack":         {ops{nested}, asRole, []string{"shop-db"}},
		"a change set that never ran": {ops{op(2, "CreateChangeSet", "shop", role)}, asRole, nil},
		"a new stack with no role":    {ops{op(2, "CreateStack", "shop", "")}, asRole, nil},
		"another region":              {ops{op(2, "UpdateStack", "shop", role)}, inParis, nil},
		"too early":                   {ops{op(300, "UpdateStack", "shop", role)}, asRole, nil},
		"too late":                    {ops{op(-1, "UpdateStack", "shop", role)}, asRole, nil},
		"another tool":                {ops{op(2, "UpdateStack", "shop", role)}, byTerraform, nil},
	} {
		c.call.Time = now
		var got []string
		for _, d := range DeploysOf(fact.NewSet(c.ops...), &c.call) {
			got = append(got, d.Stack+map[bool]string{true: "?"}[d.ByTime])
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
