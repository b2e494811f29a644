package restore

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// guard is one condition of an automatic restore. Its name is the word that alerts show for a refusal.
//
// Its function returns the reason to refuse, or "" if the condition holds. It reads only the evidence, changes
// nothing, and refuses if the evidence that it needs is missing. So no guard relies on another having run.
type guard struct {
	name   string
	refuse func(*evidence) string
}

const guardConfidence = "confidence"

// The guards, grouped by when they can be decided. Where several refuse, the alert shows the one listed first.
var (
	// removalGuards look at the finding and the removal, and need not wait for the remover to finish.
	removalGuards = []guard{
		{"kind", wrongKind},
		{"muted", muted},
		{"not-an-attachment", notAnAttachment},
		{"forged", notFromAWS},
		{"remover", unlistedRemover},
	}
	// historyGuards look at the rest of the table's evidence.
	historyGuards = []guard{
		{guardConfidence, mayBeDeliberate},
		{"stopped", restoredLately},
		{"too-old", tooOld},
		{"changed-since", changedSince},
		{"allow-list", unlistedPolicy},
		{"no-snapshot", notInSnapshot},
		{"opt-in", notOptedInThen},
		{"policy-changed", noEarlierPolicyText},
		{"cap", overCap},
	}
	// liveGuards also look at IAM and the pause switch.
	liveGuards = []guard{
		{"role-id", anotherRole},
		{"opt-in", notOptedInNow},
		{"trust-changed", trustChanged},
		{"policy-changed", policyChanged},
		{"present", alreadyPresent},
		{"paused", paused},
	}
)

type refusal struct{ guard, reason string }

// refusals runs every one of some guards, and lists those that refuse.
func refusals(guards []guard, e *evidence) []refusal {
	var refused []refusal
	for _, g := range guards {
		if reason := g.refuse(e); reason != "" {
			refused = append(refused, refusal{g.name, reason})
		}
	}
	return refused
}

// unless returns the reason to refuse, unless a condition holds.
func unless(holds bool, reason string) string {
	if holds {
		return ""
	}
	return reason
}

func wrongKind(e *evidence) string {
	holds := e.verdict != nil && e.status == finding.Open && advice.Restorable(e.kind)
	return unless(holds, fmt.Sprintf(
		"Only an open cross-stack-detach or self-erase is restored, and this is a %s that is %s.", e.kind, e.status))
}

func muted(e *evidence) string { return unless(!e.muted, "The finding is muted.") }

func notAnAttachment(e *evidence) string {
	if isRewrite := e.verdict != nil && e.verdict.Basis != nil && e.verdict.Basis.Narrowing != nil; isRewrite {
		return "The policy's text was changed, and nothing was detached. Whoever wrote it may have meant that, so a " +
			"text is never restored automatically."
	}
	isHoldfasts := strings.HasPrefix(e.holder.Key(), "role/"+e.settings.Name+"-")
	return unless(e.holder.Kind() == fact.Role && e.grant.IsManaged() && !isHoldfasts,
		"Only a managed policy on a role, and not on one of Holdfast's, is restored automatically. "+
			"Use `holdfast restore`.")
}

func notFromAWS(e *evidence) string {
	holds := e.removal != nil && e.removal.Origin == fact.OriginEvent && e.removal.Op == fact.OpRemove
	return unless(holds, "The removal did not arrive as IAM's own event: it was imported, relayed or inferred.")
}

func unlistedRemover(e *evidence) string {
	var remover fact.Actor
	if e.removal != nil {
		remover = e.removal.Actor
	}
	name := cmp.Or(remover.Principal, "An unknown principal")
	return unless(e.settings.Restore.IsDeployRole(e.account, remover),
		name+" is not in restore.deploy_roles, so the removal may have been meant.")
}

// mayBeDeliberate asks more of a cross-stack-detach than an alert does.
//
// That one role granted the edge and another removed it counts for nothing here, since a stack that moves to a new CI
// role does the same. Nor does any sign that such a stack would give by itself: deleting one of its roles, a listing
// by another session's plan, or a listing by an account-wide attachment that had also made the grant.
func mayBeDeliberate(e *evidence) string {
	if e.verdict == nil {
		return "The loss is no longer in the finding."
	}
	if e.verdict.Kind != finding.CrossStackDetach {
		return ""
	}
	if e.verdict.Confidence == finding.Possible {
		return "It is only possible that another stack owns the edge."
	}
	signs := e.ownership
	adoptedTheEdge := signs.listedInSession && !signs.granterListed
	accountWide := signs.listed && (signs.tornDown || adoptedTheEdge)
	return unless(signs.namedStacks || accountWide,
		"The stacks have no names, and the remover does not show itself as another stack's account-wide attachment. "+
			"Two different roles are not enough: one stack may have moved to a new role, and meant the removal.")
}

func restoredLately(e *evidence) string {
	cooldown, edge := e.settings.Restore.Cooldown.D(), fact.EdgeKey(e.holder, e.grant)
	recent := e.budget.Since(e.now.Add(-cooldown))
	tried := slices.ContainsFunc(recent, func(s store.Spent) bool { return s.Edge == edge })
	return unless(e.begun || !tried, "Holdfast has stopped: it tried to restore this within the last "+
		finding.Duration(cooldown)+", and it has been removed again. Fix the cause.")
}

func tooOld(e *evidence) string {
	holds := e.removal != nil && e.now.Sub(e.removal.Time) <= 24*time.Hour
	return unless(holds, "The removal is more than a day old. Use `holdfast restore`.")
}

func changedSince(e *evidence) string {
	for _, f := range e.factsSince {
		isChange := f.InRun() && f.Op != fact.OpReject
		expected := e.settings.Restore.IsDeployRole(e.account, f.Actor) || e.settings.IsRestorer(e.account, f.Actor)
		if isChange && !expected {
			return fmt.Sprintf("%s has since called %s on the role, and is not in restore.deploy_roles.", f.Actor, f.Event)
		}
	}
	return unless(!e.inferredSince, "A snapshot has since found a change to the role that no event explains.")
}

func unlistedPolicy(e *evidence) string {
	listed := slices.Contains(e.settings.Restore.Policies, string(e.grant))
	return unless(listed, "The policy is not in restore.policies.")
}

func notInSnapshot(e *evidence) string {
	if e.snapshot == nil {
		return "No whole snapshot from before the removal has this role."
	}
	_, held := e.snapshot.Edge(e.grant)
	return unless(held, "The last snapshot before the removal does not show the policy on this role.")
}

func notOptedInThen(e *evidence) string { return notOptedIn(e.snapshot, e.settings.Restore.Tag) }

func notOptedInNow(e *evidence) string { return notOptedIn(e.liveRole(), e.settings.Restore.Tag) }

func notOptedIn(role *fact.Observation, tag string) string {
	reason := fmt.Sprintf("The role must have the tag %s=%s, both in the snapshot and now.", tag, settings.OptIn)
	if role == nil {
		return reason
	}
	for key, value := range role.Tags {
		if strings.EqualFold(key, tag) {
			return unless(value == settings.OptIn, reason)
		}
	}
	return reason
}

func noEarlierPolicyText(e *evidence) string {
	return unless(e.snapshotPolicy != "", "The snapshot does not have the policy's text.")
}

func overCap(e *evidence) string {
	spent := len(e.budget.Since(e.now.Add(-time.Hour)))
	return unless(e.begun || spent < e.settings.Restore.HourlyCap,
		"The account has had "+finding.Count(spent, "restore")+" in the last hour, which is restore.hourly_cap.")
}

func anotherRole(e *evidence) string {
	holds := e.live != nil && e.snapshot != nil && e.live.ID == e.snapshot.ID
	return unless(holds, "The role has been deleted, or created again, since the snapshot.")
}

func trustChanged(e *evidence) string {
	return unless(sameMeaning(trustOf(e.snapshot), trustOf(e.liveRole())),
		"The role's trust policy has changed since the snapshot.")
}

func policyChanged(e *evidence) string {
	return unless(sameMeaning(e.snapshotPolicy, e.livePolicy), "The policy's text has changed since the snapshot.")
}

func alreadyPresent(e *evidence) string {
	return unless(!e.live.Has(e.grant), "IAM says that the policy is attached.")
}

func paused(e *evidence) string {
	if e.switchUnreadable {
		return "The pause switch could not be read, so it counts as on."
	}
	return unless(!e.paused, "Restore is paused.")
}

func (e *evidence) liveRole() *fact.Observation {
	if e.live == nil {
		return nil
	}
	return &e.live.Observation
}

func trustOf(role *fact.Observation) string {
	if role == nil {
		return ""
	}
	trust, _ := role.Edge(fact.Trust)
	return trust.Document
}

// sameMeaning reports whether two texts are both policies, and allow and deny the same.
func sameMeaning(a, b string) bool { return policy.Same(policy.Read(a), policy.Read(b)) }
