// Package predict says what some plans will take away, and which of those losses are not meant.
//
// It works in four passes. The world is every edge that the plans, a snapshot or the history show (world.go,
// account.go). Each resource's steps become calls on those edges (calls.go). The calls on one edge, in the order that
// the tool guarantees (order.go), give that edge's effect (effects.go). The rules then judge each effect (rules.go)
// and each deleted principal (deleted.go), and package advice words what they return.
//
// Whether a call is refused is for package access to say. It gets the world as two graphs (graph.go), one before the
// apply and one after, and refusal.go finds the effect behind its answer. The same two graphs give the net change
// (net.go), on which the report's verdict rests.
//
// Several plans are run as one, with no order between them.
package predict

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/settings"
)

// Input is the plans, and whatever else is known. All but Plans and Settings may be left out.
type Input struct {
	Plans    []*plan.Plan
	Settings *settings.Settings
	// Account stands in for the account of a plan that does not show its own.
	Account string
	// Deployer is the principal that will apply the plans. It overrides a plan's own.
	Deployer fact.Holder
	// Snapshot is the observations of an account's holders and managed policies.
	Snapshot []*fact.Fact
	// Resources is the observations of resources, workloads and clusters. One that it lacks is not known.
	Resources []*fact.Fact
	// History is the changes of the past.
	History History
	// Subjects lists the history's subjects, where it can. Without it, only what the plans name is read.
	Subjects []fact.Subject
	// HistoryIsWhole means that the history has snapshots of its own, and so every holder.
	HistoryIsWhole bool
}

// History is a source of facts and of runs: a scan's set, or the deployed table.
type History interface {
	fact.Source
	fact.RunSource
}

// Judgement is what the rules need apart from the effects.
type Judgement struct {
	// Uses are the calls seen lately. UseKnown says that some source was asked, even if it showed none.
	Uses     []plan.Use
	UseKnown bool
	// Accepted are the ids of the findings that are meant.
	Accepted []string
	// Now decides which mutes are in force.
	Now time.Time
	// Sources name what was read beside the plans, and Notes say what could not be. Both go into the report.
	Sources, Notes []string
	// Refused lists the sources that were asked for and could not be read. Each counts as something unchecked.
	Refused []plan.Unchecked
}

// Prediction is the effects of some plans. It is a step of its own so that use, which is slow to fetch, is asked for
// only about the holders that lose something.
type Prediction struct{ world *world }

// Simulate works out the effects.
func Simulate(in Input) *Prediction {
	w := newWorld(in)
	w.readAccount()
	w.makeCalls()
	w.effects()
	w.findLosses()
	w.checkUnseen()
	return &Prediction{w}
}

// Graphs gives who may do what before the apply and after it, as access.Diff takes them.
func (p *Prediction) Graphs() (before, after access.Graph) { return p.world.graphs() }

// Check is Simulate and then Judge, for a caller that has the uses already.
func Check(in Input, j Judgement) *plan.Report { return Simulate(in).Judge(j) }

// Losers lists the roles and users whose use bears on a finding: those that lose something or are deleted, and the role
// of a workload that loses its link.
func (p *Prediction) Losers() []plan.Principal {
	var losers []plan.Principal
	seen := map[*holder]bool{}
	add := func(h *holder) {
		if h != nil && h.isPrincipal() && !seen[h] {
			seen[h] = true
			losers = append(losers, plan.Principal{Account: h.account, Holder: h.name, ARN: h.arnOrGuess()})
		}
	}
	for _, l := range p.world.losses {
		add(l.holder)
		if l.change != nil && l.change.link.grant.Type().Effect == fact.Assigns {
			add(p.world.roleOf(l.change.link, l.change.part.was))
		}
	}
	for _, h := range p.world.touchedHolders() {
		if h.isGone() { // one that only gets a new name has no row
			add(h)
		}
	}
	return losers
}

// UnreadPolicies lists AWS's managed policies whose text is not known and bears on an effect: those of the holders that
// lose something or get a new policy or boundary.
func (p *Prediction) UnreadPolicies() []fact.Grant {
	w := p.world
	// The net change has asked for those texts, which has left their policies in the world.
	var unread []fact.Grant
	for _, managed := range w.policies {
		isAWSs := managed.arn.IsManaged() && !managed.arn.IsCustomerManaged() && !plan.HasSymbol(string(managed.arn))
		if isAWSs && managed.before == "" {
			unread = append(unread, managed.arn)
		}
	}
	slices.Sort(unread)
	return unread
}
