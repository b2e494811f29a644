package detect

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/policy"
)

// Listing asks a detector for the runs' net changes as well as its verdicts. Nothing is stored of them: whoever wants
// some works them out from the histories of the holders that were changed.
type Listing struct {
	// Since and Until bound the changes' times. Either may be zero.
	Since, Until time.Time
	// Every adds the runs that only gave, and the losses that are over, meant or in a finding.
	Every bool
	// Runs gives the other calls of a run that deleted a principal.
	Runs fact.RunSource
}

func (l *Listing) includes(t time.Time) bool {
	return l != nil && !t.Before(l.Since) && (l.Until.IsZero() || !t.After(l.Until))
}

// listChanges lists what each run did to one lifetime, which the rules have judged in another review.
func (j *judgement) listChanges(judged *review) {
	judged.listReferences() // with no listing too, since a checkpoint records them
	life := judged.life
	// A group makes no calls. If the log has its creation, it has all its members too, and their losses say it all.
	hasKnownMembers := life.Holder.Kind() == fact.Group && life.Created != nil
	if j.Listing == nil || len(life.Facts) == 0 || hasKnownMembers {
		return
	}
	r := j.reviewOf(life, everyLoss)
	isClaimed := map[lossKey]bool{}
	for _, l := range judged.losses {
		isClaimed[keyOf(l)] = judged.isFinding(l) || judged.claims[l] != nil && judged.claims[l].isSpokenFor
	}
	for _, c := range r.inheritFromGroups() {
		isClaimed[keyOf(c.loss)] = true
	}
	var changes changeList
	for _, l := range r.losses {
		if l.Through != "" {
			j.result.Held = append(j.result.Held, l.Step.Fact.ID)
		}
		if j.Listing.includes(l.Time()) && !l.Step.IsDated() && !l.untilDeletion() {
			r.listLoss(&changes, l, isClaimed[keyOf(l)])
		}
	}
	r.listGains(&changes)
	r.listDeletion(&changes)
	j.result.Changes = append(j.result.Changes, changes.all...)
}

// lossKey tells a loss from the others of its holder, in any review.
type lossKey struct {
	call    *fact.Fact
	grant   fact.Grant
	resumes bool
}

func keyOf(l *loss) lossKey { return lossKey{l.Step.Fact, l.Grant, l.Resumes != nil} }

// changeList gathers one holder's changes by run.
type changeList struct {
	all   []finding.HolderChange
	byRun map[string]int
}

// of returns the change of the run that made a call, and adds the call to it.
func (list *changeList) of(r *review, call *fact.Fact) *finding.HolderChange {
	id := r.runIDOf(call)
	at, isKnown := list.byRun[id]
	if !isKnown {
		if list.byRun == nil {
			list.byRun = map[string]int{}
		}
		at, list.byRun[id] = len(list.all), len(list.all)
		change := finding.HolderChange{Account: r.subject.Account, Run: id, Actor: r.actorOf(call)}
		change.Deploys = owner.DeploysOf(r.Histories.Source, call)
		if call.InRun() && call.Account == r.subject.Account {
			change.Stack = r.Owners.OfCall(call).Stack
		}
		list.all = append(list.all, change)
	}
	change := &list.all[at]
	change.Calls = append(change.Calls, call)
	return change
}

// listLoss adds what a loss took, unless nothing of it is wanted.
func (r *review) listLoss(changes *changeList, l *loss, isClaimed bool) {
	isPutBack := l.Back != nil && l.Resumes == nil && l.IsRemoval()
	isSettled := isClaimed || l.intended || l.outlivedHolder() || isPutBack
	if isSettled && !r.Listing.Every {
		return
	}
	r.noteUnread(l)
	taken := r.netOf(l)
	if !taken.any() || l.isLink() && (l.intended || r.isFleeting(l)) {
		return
	}
	state, listed := r.stateOfLoss(l, taken, isClaimed)
	if state == "" || r.Listing.Every {
		change := changes.of(r, l.Step.Fact)
		change.Lost = append(change.Lost, r.describeLoss(l, listed, state)...)
	}
}

// stateOfLoss says why a loss needs no attention, and gives all that it took. For one that lasts, the state is empty,
// and only the part that is still missing is given.
func (r *review) stateOfLoss(l *loss, taken net, isClaimed bool) (finding.LossState, net) {
	if isClaimed {
		return finding.InFinding, taken
	}
	if l.intended || isPersonsDeny(l, taken) {
		return finding.Meant, taken
	}
	left := r.remainder(l, taken, r.now)
	if l.outlivedHolder() || !left.any() || r.cameBack(l, taken) {
		return finding.Over, taken
	}
	return "", left
}

// maxReturns is how many of the holder's next steps are tried for the end of a loss. Past that, a loss that came back
// and went again is listed under both runs.
const maxReturns = 5

// cameBack reports whether all that a loss took was soon given back. If it is gone again, that is a later run's loss.
func (r *review) cameBack(l *loss, taken net) bool {
	next := stepsAfter(r.links.Steps(), l.Time())
	return slices.ContainsFunc(next[:min(len(next), maxReturns)], func(s *history.Step) bool {
		return r.runs[s.Fact] != r.runs[l.Step.Fact] && !r.remainder(l, taken, s.Time()).any()
	})
}

// outlivedHolder reports whether the holder was deleted later, with no replacement to carry the loss on.
func (l *loss) outlivedHolder() bool {
	return l.holderEnd != nil && (l.life.Next == nil || l.Replaced == nil)
}

// noteUnread counts a write over a text that the log does not show, which may have taken anything.
func (r *review) noteUnread(l *loss) {
	if l.Unread && l.isRewrite() && l.Step.Before == finding.Unknown && !l.isLink() {
		r.result.Unread = append(r.result.Unread, l.Step.Fact.ID)
	}
}

// isPersonsDeny reports whether all that a loss took is taken by a Deny that no deploy tool wrote, or by one that ends
// a role's older sessions.
func isPersonsDeny(l *loss, n net) bool {
	isOther := func(p access.Permission) bool {
		deny := p.Deny()
		return deny == nil || l.Actor().Tool.IsDeploy() && !deny.Tests("aws:tokenissuetime")
	}
	hasOther := func(t taking) bool { return slices.ContainsFunc(t.permissions, isOther) }
	return !n.whole && !slices.ContainsFunc(n.takings, hasOther)
}

// describeLoss gives a loss's rows. The first has the mend.
func (r *review) describeLoss(l *loss, n net, state finding.LossState) []finding.LostAccess {
	var rows []finding.Access
	for _, t := range n.takings {
		rows = append(rows, r.rowsOf(l.isLink(), t)...)
	}
	if n.whole {
		rows = append(rows, r.wholeRow(l))
	}
	granter := r.granterOf(l)
	lost := make([]finding.LostAccess, len(rows))
	for i, row := range rows {
		row.Grant, row.State, row.EventID = l.Grant, state, l.Step.Fact.ID
		row.Possible, row.Unread = row.Possible || n.possible, n.unread
		if l.throughGroup() {
			row.Grant, row.Of = l.Step.Grant(), fact.Holder(l.Through)
		}
		if granter != nil && granter.Actor.Principal != "" {
			row.GrantedBy = r.actorOf(granter).String()
			row.ByHand = granter.Actor.Tool.IsManual() && l.isAutomated()
		}
		lost[i].Access = row
		r.addWorkloads(&lost[i])
	}
	r.addUses(l, lost)
	lost[0].Basis = r.basisOf(l)
	if state == "" {
		lost[0].Mend = r.mendOfChange(l)
	}
	return lost
}

// rowsOf puts the actions that a principal lost on the same resources, and on the same terms, in one row.
func (r *review) rowsOf(isWorkloads bool, t taking) []finding.Access {
	who := finding.Access{Holder: r.holder}
	subject, isHolder := subjectOf(t.principal.ARN)
	if !isWorkloads && subject != r.subject {
		who.Holder, who.Of = fact.Holder(access.Spelling(t.principal)), r.holder
		if isHolder && subject.Account == r.subject.Account {
			who.Holder, _ = fact.HolderOfARN(t.principal.ARN)
		}
	}
	var rows []finding.Access
	for _, grid := range access.Grids(t.permissions) {
		row := who
		row.Actions, row.Resources = grid.Actions, grid.Resources
		row.Given, row.OnlyIf, row.Unless, row.Possible = grid.Given, grid.OnlyIf, grid.Unless, grid.Untried
		for _, part := range grid.Except {
			row.Except = append(row.Except, finding.Permissions{Actions: part.Actions, Resources: part.Resources})
		}
		rows = append(rows, row)
	}
	return rows
}

// listGains adds what the holder gained in the runs that are listed or, if every change is wanted, in all of them.
func (r *review) listGains(changes *changeList) {
	if !r.Listing.Every && len(changes.all) == 0 {
		return
	}
	done := map[*run]bool{}
	for _, s := range stepsAfter(r.links.Steps(), justBefore(r.Listing.Since)) {
		isWanted := r.Listing.Every || r.runs[s.Fact] != nil
		isWrite := s.Action != history.Seen && s.Action != history.Rejected && !s.IsDated()
		if !isWanted || !isWrite || !r.Listing.includes(s.Time()) {
			continue
		}
		found := r.runOf(s)
		if done[found] {
			continue
		}
		done[found] = true
		gained := r.gainsOf(found)
		_, isListed := changes.byRun[r.runIDOf(s.Fact)]
		if len(gained) > 0 && (r.Listing.Every || isListed) {
			change := changes.of(r, s.Fact)
			change.Gained = append(change.Gained, gained...)
		}
	}
}

func (r *review) runIDOf(call *fact.Fact) string {
	if call.InRun() && call.Account == r.subject.Account {
		return r.Owners.RunID(call)
	}
	return call.ID
}

// gainsOf is what a run's steps gave: what would be lost if they were undone, and the grants that are known only by
// name.
func (r *review) gainsOf(found *run) []finding.Access {
	var rows []finding.Access
	back := &run{before: found.after, after: found.before}
	for _, t := range r.takings(back, true, true) {
		rows = append(rows, r.rowsOf(false, t)...)
	}
	had, has := unreadIn(found.before), unreadIn(found.after)
	for _, s := range found.steps {
		edge := s.Grant().Type()
		isNew := s.Action == history.Granted && s.Before != finding.Present && s.Next() == nil
		isLinked := !edge.DecidesCalls() && edge.Effect != fact.Admits && edge != fact.AccountObject
		isUnread := slices.Contains(has, string(s.Grant()))
		isAttached := s.Action == history.Granted && s.Before != finding.Present && isUnread
		if isNew && isLinked || isAttached || isUnread && !slices.Contains(had, string(s.Grant())) {
			rows = append(rows, finding.Access{Holder: r.holder, Grant: s.Grant()})
		}
	}
	return slices.CompactFunc(rows, func(a, b finding.Access) bool { return a.Grant != "" && a.Grant == b.Grant })
}

// listVersions lists the versions of a managed policy that took something from whoever holds it. If the log has the
// policy's creation, it has its holders too.
func (j *judgement) listVersions(steps []*history.Step) {
	r := j.newReview(inIAM, finding.AnyHolder)
	var changes changeList
	for _, s := range steps {
		if s.Fact.Event == "CreatePolicy" {
			break
		}
		if !j.Listing.includes(s.Time()) || s.Action != history.Granted || s.IsDated() || !s.Grant().IsCustomerManaged() {
			continue
		}
		if s.Was.Document == nil || s.Now.Document == nil {
			j.result.Unread = append(j.result.Unread, s.Fact.ID)
			continue
		}
		holder := access.PrincipalIn("", j.subject.Account, "role/*")
		lost := access.Lost(holding(s.Was.Document), holding(s.Now.Document), holder)
		latest := cmp.Or(steps[len(steps)-1].Now.Document, s.Was.Document) // one that is deleted has no holder
		lost = access.StillLost(holding(latest), holder, lost)
		for _, row := range r.rowsOf(true, taking{holder, lost}) {
			row.Grant, row.EventID = s.Grant(), s.Fact.ID
			change := changes.of(r, s.Fact)
			change.Lost = append(change.Lost, finding.LostAccess{Access: row})
			if len(change.Lost) == 1 {
				l := &loss{Loss: &history.Loss{Grant: s.Grant(), Step: s}}
				change.Lost[0].Basis, change.Lost[0].Mend = r.basisOf(l), r.mendOfChange(l)
			}
		}
	}
	j.result.Changes = append(j.result.Changes, changes.all...)
}

// holding is the graph of a principal that has just one policy.
func holding(text *policy.Document) access.Graph {
	return access.Links{Caller: access.Identity{Policies: access.Whole(access.Policy{Document: text})}}
}

// Difference is what a holder could do at one time and not at another, and the reverse.
func (d *Detector) Difference(subject fact.Subject, from, to time.Time) (lost, gained []finding.Access) {
	timeline := d.Histories.Timeline(subject)
	if len(timeline) == 0 {
		return nil, nil
	}
	j := &judgement{Detector: d, subject: subject}
	at := func(t time.Time) graph {
		life := cmp.Or(timeline.At(t), timeline[0])
		return j.reviewOf(life, noLosses).graphAt(t, nil)
	}
	r := j.reviewOf(timeline[len(timeline)-1], noLosses)
	between := func(before, after graph) []finding.Access {
		var rows []finding.Access
		for _, t := range r.takings(&run{before: before, after: after}, true, true) {
			rows = append(rows, r.rowsOf(false, t)...)
		}
		kept := unreadIn(after)
		for _, name := range unreadIn(before) {
			state, _ := stateOf(before, fact.Grant(name))
			if !slices.Contains(kept, name) && state != finding.Unknown {
				rows = append(rows, finding.Access{Holder: r.holder, Grant: fact.Grant(name)})
			}
		}
		return rows
	}
	return between(at(from), at(to)), between(at(to), at(from))
}

func noLosses(*history.Holdings) []*history.Loss { return nil }

func stateOf(g graph, grant fact.Grant) (finding.State, history.Content) {
	if e := g.own.Lifetime.Edge(grant); e != nil {
		return e.At(g.ownAt, nil)
	}
	return finding.Present, history.Content{} // a group's
}
