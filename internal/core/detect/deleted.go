package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// A deleted role or user has lost all that it had. That matters most if something which survives runs as it or names
// it, and this file lists both.

// listDeletion adds the holder's deletion, unless it was made again or its run had made it. If the run made another
// in its place, the row is kept only where something was not pointed at the new one.
func (r *review) listDeletion(changes *changeList) {
	life, end := r.life, r.life.Ended
	isPrincipal := r.holder.Kind() == fact.Role || r.holder.Kind() == fact.User
	if !isPrincipal || end == nil || end.Op != fact.OpDelete || !r.Listing.includes(end.Time) {
		return
	}
	if r.Histories.Successor(life) != nil || life.Created != nil && r.inOneRun(life.Created, end) {
		return
	}
	row := finding.Access{Holder: r.holder, Deleted: true, EventID: end.ID}
	if life.Next != nil {
		row.State = finding.Over
	}
	had := r.graphAt(justBefore(r.teardownStart()), nil)
	if row.State != "" && !r.Listing.Every {
		return
	}
	row.Actions, row.RenamedTo = actionsIn(had), r.renamedTo(had)
	if life.Created != nil {
		row.GrantedBy = r.actorOf(life.Created).String()
		row.ByHand = life.Created.Actor.Tool.IsManual() && !end.Actor.Tool.IsManual()
	}
	change := changes.of(r, end)
	change.Lost = append(change.Lost, finding.LostAccess{Access: row})
}

// actionsIn lists every action that a graph allows its principal, on any resource.
func actionsIn(g graph) []string {
	var actions []string
	for _, p := range access.Lost(g, access.Links{}, g.principal()) {
		actions = append(actions, p.Action)
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// wholeRow is the row of a grant that is lost by its name. A service account whose object goes is a deleted principal.
func (r *review) wholeRow(l *loss) finding.Access {
	row := finding.Access{Holder: r.holder, Deleted: l.Grant.Type() == fact.AccountObject}
	if !row.Deleted {
		return row
	}
	if binding := r.bindingLeft(l); binding != nil {
		row.NamedBy = []string{binding.Grant.Short()}
	}
	return row
}

// isFleeting reports whether the loss of a service account, or of its link to a role, needs no row: its own run had
// created the account, as Helm does for a hook, or the account is deleted too and that row speaks for both.
func (r *review) isFleeting(l *loss) bool {
	if r.holder.Kind() != fact.ServiceAccount {
		return false
	}
	if l.Grant.Type() != fact.AccountObject {
		return r.Histories.IsDeleted(r.subject, l.Time().Add(r.windows.RunPause.D()))
	}
	for made := l.Step.Previous(); made != nil && r.inOneRun(made.Fact, l.Step.Fact); made = made.Previous() {
		isCreation := made.Action == history.Granted && made.Fact.Call != nil && made.Fact.Call.Verb == "create"
		if isCreation && (made.Previous() == nil || !r.inOneRun(made.Previous().Fact, made.Fact)) {
			return true
		}
	}
	return false
}

// teardownStart is when the holder's policies began to be removed on the way to its deletion.
func (r *review) teardownStart() time.Time {
	if i := slices.IndexFunc(r.losses, (*loss).untilDeletion); i >= 0 {
		return r.losses[i].Time()
	}
	return r.life.Ended.Time
}

// maxRenames is how many of the principals that a session created are compared with one that it deleted, on each side
// of the deletion. Past that, a deletion is listed though it may be a rename.
const maxRenames = 10

// sessionHour is one caller's calls in one hour of the clock.
type sessionHour struct {
	caller fact.Caller
	hour   time.Time
}

// createdAround lists the creations that a caller made nearest to one of its calls, within the hours on either side. A
// deploy can wait for minutes between a new role and the old one's deletion, so this reaches beyond one run.
func (d *Detector) createdAround(call *fact.Fact) []*fact.Fact {
	var near []*fact.Fact
	for _, offset := range []time.Duration{-time.Hour, 0, time.Hour} {
		key := sessionHour{call.Caller(), call.Time.Truncate(time.Hour).Add(offset).UTC()}
		created, isKnown := d.creations[key]
		if !isKnown {
			calls := d.Listing.Runs.Activity(key.caller, key.hour, key.hour.Add(time.Hour-time.Nanosecond))
			created = slices.DeleteFunc(slices.Clone(calls), func(f *fact.Fact) bool {
				return f.Op != fact.OpCreate || f.Holder.Kind() != fact.Role && f.Holder.Kind() != fact.User
			})
			d.creations[key] = created
		}
		at, _ := slices.BinarySearchFunc(created, call, fact.Compare)
		near = append(near, created[max(0, at-maxRenames):min(len(created), at+maxRenames)]...)
	}
	return near
}

// renamedTo finds a principal that the session which deleted the holder created, whose own policies allow all that the
// holder's did, and that trusts whoever the holder did. It is empty if there is none.
func (r *review) renamedTo(had graph) fact.Holder {
	end := r.life.Ended
	if !end.InRun() {
		return ""
	}
	created := slices.DeleteFunc(r.createdAround(end), func(f *fact.Fact) bool {
		isNear := f.Time.Sub(end.Time).Abs() <= r.windows.Survive.D() && r.Owners.SameSession(f, end)
		return !isNear || f.Holder.Kind() != r.holder.Kind() || f.Holder.Key() == r.holder.Key()
	})
	old := access.Links{Caller: had.Identity(had.principal().ARN)}
	for _, f := range created {
		after := history.Graph{Index: r.Histories, At: finding.Later(f.Time, end.Time).Add(r.windows.RunPause.D())}
		trust := after.Resource(fact.Resource{Holder: f.Holder, Account: f.Account})
		if len(policy.Dropped(trustIn(had.Resource(had.target())), trustIn(trust))) > 0 {
			continue
		}
		renamed := access.PrincipalIn(had.target().Partition, f.Account, f.Holder)
		links := access.Links{Caller: after.Identity(renamed.ARN)}
		if len(access.Lost(old, links, renamed)) == 0 && len(access.Diff(old, links, renamed).LostUnread) == 0 {
			return f.Holder
		}
	}
	return ""
}

// trustIn gives a role's trust policy. It is nil if that is not known, and for a user.
func trustIn(role access.Resource) *policy.Document {
	if len(role.Policy.Policies) == 0 {
		return nil
	}
	return role.Policy.Policies[0].Document
}

// listReferences lists the roles that a surviving holder runs as, the principals that its policy names, and those that
// a write dropped while it named nobody new.
func (r *review) listReferences() {
	if r.life.Ended != nil {
		return
	}
	add := func(arn string, reference finding.Reference) {
		if subject, isHolder := subjectOf(arn); isHolder {
			reference.To = subject
			r.result.References = append(r.result.References, reference)
		}
	}
	for _, l := range r.losses {
		if !r.Listing.includes(l.Time()) {
			continue
		}
		for _, arn := range droppedOutright(l) {
			add(arn, finding.Reference{By: r.holder, DroppedBy: l.Step.Fact})
		}
	}
	for _, e := range r.life.Edges {
		state, content := e.At(r.now, nil)
		switch edge := e.Grant.Type(); {
		case state != finding.Present:
		case edge.Holds == fact.HoldsRole:
			add(content.Policy, finding.Reference{By: r.holder, IsWorkload: true})
		case edge == fact.InstanceProfile:
			role := access.PrincipalIn("", r.life.Account, r.holder)
			add(role.ARN, finding.Reference{By: fact.Holder(e.Grant), IsWorkload: true})
		case edge.Effect == fact.Admits:
			for _, arn := range content.Document.Named() {
				add(arn, finding.Reference{By: r.holder})
			}
		}
	}
}

// droppedOutright lists the principals that a policy named before a rewrite and not after, unless it names another now.
func droppedOutright(l *loss) []string {
	if l.Grant.Type().Effect != fact.Admits || !l.isRewrite() {
		return nil
	}
	had, has := l.Step.Was.Document.Named(), l.Step.Now.Document.Named()
	if len(onlyIn(has, had)) > 0 {
		return nil
	}
	return onlyIn(had, has)
}

func onlyIn(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
