package owner

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// CloudTrail logs when a stack operation begins, and not when it ends.
const (
	// longestDeploy is how far back the operation behind a call is looked for. CloudFormation waits an hour for a
	// custom resource, and tries three times to delete one.
	longestDeploy = 4 * time.Hour
	// usualDeploy is how long an operation is taken to be still running, once another stack's has begun.
	usualDeploy = 30 * time.Minute
)

// DeploysOf finds the stack operations that may have caused one of CloudFormation's calls, the latest first. There are
// several where stacks that share a role were deployed together, as CDK's do. There is none for any other tool's call,
// or if the log lacks the stack's region.
//
// It reads one or two pages of the account's journal of deploys, so ask it only about a call that is to be reported.
func DeploysOf(source fact.Source, call *fact.Fact) []finding.Deploy {
	if call.Actor.Tool != fact.CloudFormation {
		return nil
	}
	operations := latestOperations(fact.Deploys.Read(source, call.Account, call.Time.Add(-longestDeploy), call.Time))
	best := unrelated
	for _, op := range operations {
		best = max(best, op.tieTo(call))
	}
	var deploys []finding.Deploy
	for _, op := range operations {
		isOver := len(deploys) > 0 && call.Time.Sub(op.Time) > usualDeploy
		if best != unrelated && op.tieTo(call) == best && !isOver {
			deploys = append(deploys, finding.Deploy{Event: finding.EventOf(op.Fact), Stack: op.stack, ByTime: best == byTime})
		}
	}
	return deploys
}

// operation is a deploy with what earlier calls on its stack add to it.
type operation struct {
	*fact.Fact
	stack string
	// role is the stack's service role. It is empty if the stack has none, or if the calls at hand do not name it.
	role string
}

// latestOperations gives each stack's last operation among some sorted calls, the latest first. A stack has one
// operation at a time, and keeps a service role once it has been given one.
func latestOperations(calls []*fact.Fact) []operation {
	changeSets, byStack := map[string]*fact.Fact{}, map[string]operation{}
	for _, f := range calls {
		described := f
		if f.Event == "ExecuteChangeSet" {
			described = cmp.Or(changeSets[f.Version], changeSets[f.HolderARN], f)
		}
		stack := described.HolderARN
		switch {
		case f.Op == fact.OpChangeSet:
			changeSets[stack], changeSets[cmp.Or(f.Version, stack)] = f, f
		case described.Stack != "":
			byStack[stack] = operation{f, described.Stack, cmp.Or(described.Policy, byStack[stack].role)}
		}
	}
	latest := slices.Collect(maps.Values(byStack))
	slices.SortFunc(latest, func(a, b operation) int { return fact.Compare(b.Fact, a.Fact) })
	return latest
}

// tie is how well an operation accounts for a call. Only those with the best tie are named.
type tie int

const (
	unrelated tie = iota
	// byTime is that of a stack which may have a service role from before the calls at hand.
	byTime
	// byNesting is that of an operation which CloudFormation itself began, for a nested stack or a stack set.
	byNesting
	byIdentity
)

func (op operation) tieTo(call *fact.Fact) tie {
	changed, _ := fact.ParseARN(call.HolderARN)
	region := cmp.Or(changed.Region, call.Cluster.Region) // empty for IAM, whose calls are logged in one region
	isStarters := op.Actor.SamePrincipal(call.Actor) && op.Actor.Session == call.Actor.Session
	hasIdentity := strings.EqualFold(op.role, call.Actor.Principal) || op.role == "" && isStarters
	switch {
	case region != "" && region != op.TrailRegion():
		return unrelated
	case hasIdentity && op.Actor.Tool == fact.CloudFormation:
		return byNesting
	case hasIdentity:
		return byIdentity
	case op.role == "" && op.Event != "CreateStack" && call.Actor.HasServiceRole():
		return byTime
	default:
		return unrelated
	}
}
