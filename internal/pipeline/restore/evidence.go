package restore

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

// evidence is all that the guards may know about one removal. It is plain data, and is read before they run.
// What could not be found is nil or empty.
type evidence struct {
	settings *settings.Settings
	now      time.Time
	account  string
	holder   fact.Holder
	grant    fact.Grant
	// begun means that the attempt has already taken its share of the budget.
	begun bool

	// From the finding. The verdict is nil if the loss no longer lasts.
	kind    finding.Kind
	status  finding.Status
	muted   bool
	verdict *finding.Verdict

	// From the holder's history and the remover's run.
	removal         *fact.Fact
	removerLastCall time.Time
	ownership       ownership
	factsSince      []*fact.Fact // the holder's, from the removal on
	inferredSince   bool         // a later snapshot found a change that no event explains

	// From the last snapshot before the removal, and the account's recent restores.
	snapshot       *fact.Observation
	snapshotPolicy string
	budget         store.Budget

	// From IAM and the pause switch, and only for liveGuards.
	live             *inventory.Live
	livePolicy       string
	paused           bool
	switchUnreadable bool
}

// ownership holds the signs that the remover's stack did not own the edge.
type ownership struct {
	// namedStacks means that the owner and the remover both have names, and that they differ.
	namedStacks bool
	// listed means that the remover's principal had asked who holds the policy, as an account-wide attachment does.
	listed bool
	// listedInSession means that it did so in the session of the removal, and granterListed that the run which made
	// the grant had asked too.
	listedInSession, granterListed bool
	// tornDown means that the run also took the policy off a holder that it deleted and that another run had set up.
	tornDown bool
}

// removerAtWork reports whether the remover's run may still be going. Nothing is attached in mid-deploy, but a run
// that never pauses is waited for only up to the run limit.
func (e *evidence) removerAtWork() bool {
	w := e.settings.Windows
	calledLately := e.now.Sub(e.removerLastCall) <= w.RunPause.D()+w.Settle.D()
	return e.removal != nil && calledLately && e.now.Sub(e.removal.Time) < w.RunLimit.D()
}

// readTable loads the evidence that the table has on an attempt's removal.
func (d *delivery) readTable(ctx context.Context, a *store.Attempt) (*evidence, error) {
	e := &evidence{
		settings: d.Settings,
		now:      d.now,
		account:  d.account,
		holder:   a.Holder,
		grant:    a.Grant,
		begun:    a.Begun(),
	}
	d.readFinding(e, a)

	timeline := d.histories.Timeline(fact.HolderSubject(d.account, a.Holder))
	life, removal := findRemoval(timeline, a.Grant, a.Removal)
	if removal == nil {
		return e, d.source.Err()
	}
	d.readHistory(e, life, removal)
	if err := d.source.Err(); err != nil {
		return nil, err
	}
	if err := d.readSnapshot(ctx, e, d.lastUndisturbed(e, life)); err != nil {
		return nil, err
	}
	budget, err := d.Store.Budget(ctx, d.account)
	e.budget = budget
	return e, err
}

func (d *delivery) readFinding(e *evidence, a *store.Attempt) {
	e.kind, e.status = d.record.Finding.Kind, d.record.Finding.Status
	current := d.record.At(d.Settings, d.now)
	_, mutedNow := d.Settings.MuteFor(&current, d.now)
	e.muted = mutedNow || current.Muted != ""

	isLastingLoss := func(v finding.Verdict) bool { return isAbout(a, &v) && v.End.IsZero() }
	if i := slices.IndexFunc(d.record.Verdicts, isLastingLoss); i >= 0 {
		e.verdict = &d.record.Verdicts[i]
	}
}

func (d *delivery) readHistory(e *evidence, life *history.Lifetime, removal *history.Step) {
	e.removal, e.removerLastCall = removal.Fact, removal.Time()
	if run := owner.FindRun(d.source, removal.Fact, d.Settings.Windows); run != nil {
		e.removerLastCall = run.End()
	}
	if e.verdict != nil && e.verdict.Kind == finding.CrossStackDetach {
		e.ownership = d.ownershipOf(life, removal)
	}

	subject := removal.Fact.Subject()
	e.factsSince = fact.Between(d.source.History(subject), removal.Time(), d.now.Add(time.Hour))
	isLater := func(s *history.Step) bool { return s.Time().After(removal.Time()) }
	e.inferredSince = slices.ContainsFunc(d.histories.Inferred(subject), isLater)
}

func (d *delivery) ownershipOf(life *history.Lifetime, removal *history.Step) ownership {
	assessment := owner.New(d.runs, d.Settings).Assess(life, removal)
	var granting owner.RunSummary
	if removal.Granter != nil {
		granting = d.runs.Summarize(owner.Question{Change: removal.Granter})
	}
	removing := d.runs.Summarize(owner.Question{Change: removal.Fact, GrantingRun: granting.ID})
	return ownership{
		namedStacks:     assessment.NamedStacks,
		listed:          assessment.Listing != nil,
		listedInSession: removing.Sweep.ListedInSession,
		granterListed:   granting.Lists,
		tornDown:        assessment.Deleted != nil,
	}
}

// lastUndisturbed is the time before which a snapshot must show the edge. That is the removal or, where the remover
// had just granted the edge itself, that grant: a snapshot in between would show only the remover's own work.
func (d *delivery) lastUndisturbed(e *evidence, life *history.Lifetime) time.Time {
	before := e.removal.Time
	if e.verdict == nil || e.verdict.Kind != finding.SelfErase {
		return before
	}
	w := d.Settings.Windows
	earliest := before.Add(-max(w.SelfErase.D(), owner.RunSpan(w)))
	for _, step := range life.Edge(e.grant).Steps {
		grantedByRemover := step.Action == history.Granted && step.Fact.Actor.Same(e.removal.Actor)
		if grantedByRemover && !step.Time().Before(earliest) && step.Time().Before(before) {
			before = step.Time()
		}
	}
	return before
}

func (d *delivery) readSnapshot(ctx context.Context, e *evidence, before time.Time) error {
	holder, err := d.Store.SnapshotBefore(ctx, fact.HolderSubject(e.account, e.holder), before)
	if err != nil || holder == nil {
		return err
	}
	e.snapshot = holder.Observed
	policy, err := d.Store.SnapshotBefore(ctx, fact.DocumentSubject(e.account, e.grant), before)
	if err != nil || policy == nil {
		return err
	}
	e.snapshotPolicy = policy.Document
	return nil
}

// readLive adds the role and the policy as IAM has them now, and then the pause switch.
func (d *delivery) readLive(ctx context.Context, e *evidence) error {
	live, err := d.iam.Holder(ctx, e.holder)
	if err != nil {
		return iamError{err}
	}
	e.live = live
	if live != nil { // a role that is gone is a refusal, whatever has become of its policy
		version, err := d.iam.Policy(ctx, e.grant, "")
		if err != nil {
			return iamError{err}
		}
		e.livePolicy = string(version.Document)
	}
	e.paused, err = d.Switch.Paused(ctx)
	e.switchUnreadable = err != nil
	return nil
}
