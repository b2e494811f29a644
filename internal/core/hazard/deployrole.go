package hazard

import (
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/policy"
)

// Sharing is the evidence that several stacks deploy as one role. At least one of the lists is filled.
type Sharing struct {
	Role fact.Holder
	// Stacks are the names on the holders that the role has granted policies to.
	Stacks []string
	// Overlap holds a change from each of two runs that went on at the same time. A stack's state is locked during
	// an apply, so they are two stacks.
	Overlap []*fact.Fact
	// Repositories are the repositories or workspaces that the role's trust policy admits, as patterns.
	Repositories []string
}

// findSharedDeployRoles reports the roles that several Terraform or Pulumi stacks deploy as, with nothing in the calls
// to tell the stacks apart. When one of them then detaches another's policy, it looks like a stack's own change.
// CloudFormation can be asked for a role's stack, and a controller has no stacks, so neither needs names.
func (a *account) findSharedDeployRoles(result *Result) {
	unnamed := map[string][]held{}
	seenDeploying := map[string]bool{}
	for _, life := range a.holders {
		for _, h := range policiesOf(life) {
			granter := h.granter()
			if granter == nil || !granter.Actor.IsTeamRole() {
				continue
			}
			seenDeploying[granter.Actor.Key()] = true
			// A name that is inferred from the roles that a run created does not count, since a later run that only
			// detaches will have none.
			needsName := granter.Actor.Tool == fact.Terraform || granter.Actor.Tool == fact.Pulumi
			if needsName && granter.Actor.Stack == "" {
				key := deployerKey(a.owners.ActorOf(granter))
				unnamed[key] = append(unnamed[key], h)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unnamed)) {
		a.judgeDeployRole(unnamed[key], result)
	}
	for _, life := range a.holders {
		if !seenDeploying[strings.ToLower(fact.PlainARN(life.ARN))] {
			a.judgeByTrust(life, result)
		}
	}
}

// deployerKey is equal for the calls that cannot be told apart. A CI job's sign-in tells its project from others, and
// not one of that project's stacks from another.
func deployerKey(actor fact.Actor) string {
	return strings.TrimSpace(actor.Key() + " " + strings.ToLower(actor.Project))
}

// judgeDeployRole weighs the edges that one role granted without naming a stack.
func (a *account) judgeDeployRole(edges []held, result *Result) {
	actor := a.owners.ActorOf(edges[0].granter())
	role, _ := fact.HolderOfARN(actor.Principal)
	arn, _ := fact.ParseARN(actor.Principal)
	sharing := &Sharing{Role: role, Overlap: a.overlappingRuns(edges)}
	h := Hazard{Type: SharedDeployRole, Subject: deployerKey(actor), Actor: actor, Sharing: sharing}
	names := map[string]string{}
	for _, edge := range edges {
		v := a.victim(edge)
		h.Victims = append(h.Victims, v)
		if v.Stack != "" {
			names[strings.ToLower(v.Stack)] = v.Stack
			h.Evidence = append(h.Evidence, v.Granter)
		}
	}
	if life := a.current(arn.Account, role); life != nil && actor.Project == "" {
		sharing.Repositories = severalRepositories(trustOf(life))
	}
	switch {
	case len(names) > 1:
		sharing.Stacks, h.Confidence = slices.Sorted(maps.Values(names)), finding.Confirmed
	case len(sharing.Overlap) > 0:
		h.Evidence, h.Confidence = sharing.Overlap, finding.Likely
	case len(sharing.Repositories) > 0:
		h.Evidence, h.Confidence = granters(h.Victims), finding.Possible
	default:
		return
	}
	result.addIn(a, h)
}

// overlappingRuns returns a grant from each of two runs that were under way at once, or nil.
func (a *account) overlappingRuns(edges []held) []*fact.Fact {
	type grantingRun struct {
		*owner.Run
		grant *fact.Fact
	}
	var runs []grantingRun
	seen := map[string]bool{}
	for _, h := range edges {
		id := a.runs.RunID(h.granter())
		if seen[id] {
			continue
		}
		seen[id] = true
		if run := changesOf(owner.FindRun(a.facts, h.granter(), a.settings.Windows)); run != nil {
			runs = append(runs, grantingRun{run, h.granter()})
		}
	}
	slices.SortFunc(runs, func(x, y grantingRun) int { return fact.Compare(x.Facts[0], y.Facts[0]) })
	for i := 1; i < len(runs); i++ {
		if runs[i].Start().Before(runs[i-1].End()) {
			return []*fact.Fact{runs[i-1].grant, runs[i].grant}
		}
	}
	return nil
}

// changesOf leaves a run's listings out, since a plan may be made without the lock. It returns nil for no run.
func changesOf(run *owner.Run) *owner.Run {
	if run == nil {
		return nil
	}
	isListing := func(f *fact.Fact) bool { return f.Op == fact.OpList }
	return &owner.Run{Facts: slices.DeleteFunc(slices.Clone(run.Facts), isListing)}
}

// judgeByTrust covers a role that no log shows at work. If it may detach policies and admits several repositories, it
// may be shared, but only logs can say whether its calls have names and what it manages.
func (a *account) judgeByTrust(life *history.Lifetime, result *Result) {
	repositories := severalRepositories(trustOf(life))
	if len(repositories) == 0 || !a.mayDetach(life) {
		return
	}
	result.addIn(a, Hazard{
		Type: SharedDeployRole, Subject: string(life.Holder),
		Sharing: &Sharing{Role: life.Holder, Repositories: repositories},
	})
}

// iamAdministrators are the AWS-managed policies that allow detaching. A snapshot need not hold their text.
var iamAdministrators = []string{"AdministratorAccess", "IAMFullAccess"}

func (a *account) mayDetach(life *history.Lifetime) bool {
	for _, h := range policiesOf(life) {
		grant := h.step.Grant()
		if grant.IsManaged() && !grant.IsCustomerManaged() && slices.Contains(iamAdministrators, grant.Name()) {
			return true
		}
	}
	links := access.Links{Caller: a.histories.Holdings(life).Identity(endOfTime, nil)}
	request := access.Request{Principal: fact.Visitor{ARN: life.ARN}, Action: "iam:DetachRolePolicy"}
	return !access.Decide(links, request).ByKnown.Decision.Refuses()
}

// severalRepositories lists the repositories that a trust policy admits by their tokens' subjects, if those are more
// than one, or a pattern for many.
func severalRepositories(trust *policy.Document) []string {
	if trust == nil {
		return nil
	}
	var repositories []string
	for _, statement := range trust.Statements {
		for _, subject := range admittedSubjects(statement) {
			if repository := repositoryOf(subject); repository != "" {
				repositories = append(repositories, repository)
			}
		}
	}
	slices.Sort(repositories)
	repositories = slices.Compact(repositories)
	if len(repositories) == 1 && !strings.Contains(repositories[0], "*") {
		return nil
	}
	return repositories
}

func admittedSubjects(statement policy.Statement) []string {
	var subjects []string
	for operator, keys := range statement.Condition {
		for key, values := range keys {
			admits := statement.Effect == "Allow" && !strings.Contains(operator, "Not")
			if admits && strings.HasSuffix(strings.ToLower(key), ":sub") {
				subjects = append(subjects, values...)
			}
		}
	}
	return subjects
}

// repositoryOf reads a CI token's subject, which is a list of names and values between colons. GitHub has `repo`,
// GitLab `project_path`, and HCP Terraform `workspace`.
func repositoryOf(subject string) string {
	parts := strings.Split(subject, ":")
	for i := 0; i+1 < len(parts); i += 2 {
		if slices.Contains([]string{"repo", "project_path", "workspace"}, parts[i]) {
			return parts[i+1]
		}
	}
	return ""
}
