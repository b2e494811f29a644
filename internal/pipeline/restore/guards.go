package restore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

const guardConfidence = "confidence"

// guards must all hold before anything is attached. Each returns its reason to refuse, or nothing. They run in this
// order, and a later one may use what an earlier one has read.
var guards = []struct {
	name   string
	refuse func(*candidate, context.Context) (string, error)
}{
	{"kind", (*candidate).wrongKind},
	{"muted", (*candidate).muted},
	{"not-an-attachment", (*candidate).notAnAttachment},
	{"forged", (*candidate).notFromAWS},
	{"remover", (*candidate).unlistedRemover},
	{"settled", (*candidate).stillRunning},
	{guardConfidence, (*candidate).unsure},
	{"stopped", (*candidate).restoredLately},
	{"too-old", (*candidate).tooOld},
	{"changed-since", (*candidate).changedSince},
	{"allow-list", (*candidate).unlistedPolicy},
	{"no-snapshot", (*candidate).noSnapshot},
	{"role-id", (*candidate).anotherRole},
	{"opt-in", (*candidate).notOptedIn},
	{"trust-changed", (*candidate).trustChanged},
	{"policy-changed", (*candidate).policyChanged},
	{"present", (*candidate).alreadyPresent},
	{"cap", (*candidate).overCap},
	{"paused", (*candidate).paused},
}

func refuseIf(condition bool, reason string) (string, error) {
	if condition {
		return reason, nil
	}
	return "", nil
}

func (c *candidate) wrongKind(context.Context) (string, error) {
	f := &c.record.Finding
	i := slices.IndexFunc(c.record.Verdicts, func(v finding.Verdict) bool {
		return v.LastEvent == c.Removal && v.Holder.Key() == c.Holder.Key() && v.Grant.Key() == c.Grant.Key() && v.End.IsZero()
	})
	if i >= 0 {
		c.verdict = c.record.Verdicts[i]
	}
	return refuseIf(i < 0 || f.Status != finding.Open || f.Kind != finding.CrossStackDetach && f.Kind != finding.SelfErase,
		fmt.Sprintf("Only an open cross-stack-detach or self-erase is restored, and this is a %s that is %s.", f.Kind, f.Status))
}

func (c *candidate) muted(context.Context) (string, error) {
	f := c.record.At(c.Settings, c.now)
	_, muted := c.Settings.MuteFor(&f, c.now)
	return refuseIf(muted || f.Muted != "", "The finding is muted.")
}

func (c *candidate) notAnAttachment(context.Context) (string, error) {
	return refuseIf(c.Holder.Kind() != fact.Role || !c.Grant.IsManaged() || strings.HasPrefix(c.Holder.Key(), "role/"+c.Settings.Name+"-"),
		"Only a managed policy on a role, and not on one of Holdfast's, is restored automatically. Use `holdfast restore`.")
}

func (c *candidate) notFromAWS(context.Context) (string, error) {
	c.life, c.removal = findStep(c.histories, &c.verdict)
	return refuseIf(c.removal == nil || c.removal.Fact.Origin != fact.OriginEvent || c.removal.Fact.Op != fact.OpRemove,
		"The removal did not arrive as IAM's own event: it was imported, relayed or inferred.")
}

// findStep returns the step of a verdict's latest removal, and the life that it happened in.
func findStep(histories *history.Index, v *finding.Verdict) (*history.Lifetime, *history.Step) {
	for _, life := range histories.Timeline(v.Subject) {
		if edge := life.Edge(v.Grant); edge != nil {
			if i := slices.IndexFunc(edge.Steps, func(s *history.Step) bool { return s.Fact.ID == v.LastEvent }); i >= 0 {
				return life, edge.Steps[i]
			}
		}
	}
	return nil, nil
}

func (c *candidate) unlistedRemover(context.Context) (string, error) {
	remover := c.removal.Fact.Actor
	return refuseIf(!c.Settings.Restore.IsDeployRole(c.account(), remover),
		remover.Principal+" is not in restore.deploy_roles, so the removal may have been meant.")
}

// stillRunning never refuses. It waits for the remover to finish, so that nothing is attached in mid-deploy.
func (c *candidate) stillRunning(context.Context) (string, error) {
	w := c.Settings.Windows
	lastCall := c.removal.Time()
	if run := owner.FindRun(c.source, c.removal.Fact, w); run != nil {
		lastCall = run.End()
	}
	if c.now.Sub(lastCall) <= w.RunPause.D()+w.Settle.D() && c.now.Sub(c.removal.Time()) < w.RunLimit.D() {
		return "", errLater
	}
	return "", nil
}

func (c *candidate) unsure(context.Context) (string, error) {
	return refuseIf(c.verdict.Kind == finding.CrossStackDetach && c.verdict.Confidence == finding.Possible,
		"It is only possible that another stack owns the edge.")
}

func (c *candidate) restoredLately(ctx context.Context) (string, error) {
	var err error
	if c.budget, err = c.Store.Budget(ctx, c.account()); err != nil {
		return "", fromTable(err)
	}
	cooldown := c.Settings.Restore.Cooldown.D()
	c.budget.Recent = slices.DeleteFunc(c.budget.Recent, func(s store.Spent) bool { return c.now.Sub(s.Time) > max(cooldown, time.Hour) })
	return refuseIf(!c.begun() && slices.ContainsFunc(c.budget.Recent, func(s store.Spent) bool {
		return s.Edge == c.verdict.Edge() && c.now.Sub(s.Time) <= cooldown
	}), "Holdfast has stopped: it tried to restore this within the last "+finding.Duration(cooldown)+", and it has been removed again. Fix the cause.")
}

func (c *candidate) tooOld(context.Context) (string, error) {
	return refuseIf(c.now.Sub(c.removal.Time()) > 24*time.Hour, "The removal is more than a day old. Use `holdfast restore`.")
}

func (c *candidate) changedSince(context.Context) (string, error) {
	for _, f := range fact.Between(c.source.History(c.verdict.Subject), c.removal.Time(), c.now.Add(time.Hour)) {
		if f.InRun() && f.Op != fact.OpReject && !c.Settings.Restore.IsDeployRole(c.account(), f.Actor) && !c.Settings.IsRestorer(c.account(), f.Actor) {
			return fmt.Sprintf("%s has since called %s on the role, and is not in restore.deploy_roles.", f.Actor, f.Event), nil
		}
	}
	return refuseIf(slices.ContainsFunc(c.histories.Inferred(c.verdict.Subject), func(s *history.Step) bool { return s.Time().After(c.removal.Time()) }),
		"A snapshot has since found a change to the role that no event explains.")
}

func (c *candidate) unlistedPolicy(context.Context) (string, error) {
	return refuseIf(!slices.Contains(c.Settings.Restore.Policies, string(c.Grant)), "The policy is not in restore.policies.")
}

// noSnapshot needs the edge in a snapshot from before the removal or, where the remover had just granted the edge
// itself, from before that grant.
func (c *candidate) noSnapshot(ctx context.Context) (string, error) {
	c.taken = c.removal.Time()
	if c.verdict.Kind == finding.SelfErase {
		for _, s := range c.life.Edge(c.Grant).Steps {
			recent := c.removal.Time().Sub(s.Time()) <= max(c.Settings.Windows.SelfErase.D(), owner.RunSpan(c.Settings.Windows))
			if s.Action == history.Granted && recent && s.Fact.Actor.Same(c.removal.Fact.Actor) && s.Time().Before(c.taken) {
				c.taken = s.Time()
			}
		}
	}
	seen, err := c.Store.SnapshotBefore(ctx, c.verdict.Subject, c.taken)
	if err != nil || seen == nil {
		return "No whole snapshot from before the removal has this role.", fromTable(err)
	}
	c.snapshot = seen.Observed
	_, held := c.snapshot.Edge(c.Grant)
	return refuseIf(!held, "The last snapshot before the removal does not show the policy on this role.")
}

func (c *candidate) anotherRole(ctx context.Context) (reason string, err error) {
	if c.live, err = c.iam.Holder(ctx, c.Holder); err != nil {
		return "", err
	}
	return refuseIf(c.live == nil || c.live.ID != c.snapshot.ID, "The role has been deleted, or created again, since the snapshot.")
}

func (c *candidate) notOptedIn(context.Context) (string, error) {
	optedIn := func(o *fact.Observation) bool {
		for key, value := range o.Tags {
			if strings.EqualFold(key, c.Settings.Restore.Tag) {
				return value == settings.OptIn
			}
		}
		return false
	}
	return refuseIf(!optedIn(c.snapshot) || !optedIn(&c.live.Observation),
		fmt.Sprintf("The role must have the tag %s=%s, both in the snapshot and now.", c.Settings.Restore.Tag, settings.OptIn))
}

func (c *candidate) trustChanged(context.Context) (string, error) {
	then, _ := c.snapshot.Edge(fact.Trust)
	now, _ := c.live.Edge(fact.Trust)
	return refuseIf(!policy.Same(policy.Read(then.Document), policy.Read(now.Document)), "The role's trust policy has changed since the snapshot.")
}

func (c *candidate) policyChanged(ctx context.Context) (string, error) {
	then, err := c.Store.SnapshotBefore(ctx, fact.DocumentSubject(c.account(), c.Grant), c.taken)
	if err != nil || then == nil {
		return "The snapshot does not have the policy's text.", fromTable(err)
	}
	now, err := c.iam.Policy(ctx, c.Grant, "")
	if err != nil {
		return "", err
	}
	return refuseIf(!policy.Same(policy.Read(then.Document), policy.Read(string(now.Document))), "The policy's text has changed since the snapshot.")
}

func (c *candidate) alreadyPresent(context.Context) (string, error) {
	return refuseIf(c.live.Has(c.Grant), "IAM says that the policy is attached.")
}

func (c *candidate) overCap(context.Context) (string, error) {
	spent := slices.DeleteFunc(slices.Clone(c.budget.Recent), func(s store.Spent) bool { return c.now.Sub(s.Time) > time.Hour })
	return refuseIf(!c.begun() && len(spent) >= c.Settings.Restore.HourlyCap,
		"The account has had "+finding.Count(len(spent), "restore")+" in the last hour, which is restore.hourly_cap.")
}

func (c *candidate) paused(ctx context.Context) (string, error) {
	paused, err := c.Switch.Paused(ctx)
	if err != nil {
		return "The pause switch could not be read, so it counts as on.", nil //nolint:nilerr // that is the rule
	}
	return refuseIf(paused, "Restore is paused.")
}
