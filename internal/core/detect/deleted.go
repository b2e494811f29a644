package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
)

// A deleted role or user has lost all that it had. That matters most if something which survives runs as it or names
// it, and this file lists both.

// listDeletion adds the holder's deletion, unless it was made again, or its run had made it or made another in its
// place.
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
	if row.State != "" && !r.Listing.Every || r.isRenamed(had) {
		return
	}
	row.Actions = actionsIn(had)
	if life.Created != nil {
		row.GrantedBy = r.actorOf(life.Created).String()
		row.ByHand = life.Created.Actor.Tool.IsManual() && !end.Actor.Tool.IsManual()
	}
	lost := finding.LostAccess{Access: row}
	r.addWorkloads(&lost)
	if uses := r.usesOf(r.subject, fact.UseReach, end.Time); len(uses) > 0 {
		noteUse(&lost, uses[0], end.Time)
	}
	change := changes.of(r, end)
	change.Lost = append(change.Lost, lost)
}

// actionsIn lists every action that a graph allows its principal, on any resource.
func actionsIn(g graph) []string {
	var actions []string
	for _, grid := range access.Grids(access.Lost(g, access.Links{}, g.principal())) {
		actions = append(actions, grid.Actions...)
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// teardownStart is when the holder's policies began to be removed on the way to its deletion.
func (r *review) teardownStart() time.Time {
	if i := slices.IndexFunc(r.losses, (*loss).untilDeletion); i >= 0 {
		return r.losses[i].Time()
	}
	return r.life.Ended.Time
}

// maxRenames is how many of the principals that a run created are compared with one that it deleted, the nearest in
// time. Past that, a deletion is listed though it may be a rename.
const maxRenames = 10

// isRenamed reports whether the run that deleted the holder created another that may do all that it might.
func (r *review) isRenamed(had graph) bool {
	end := r.life.Ended
	deleting := owner.FindRun(r.Listing.Runs, end, *r.windows)
	if deleting == nil {
		return false
	}
	created := slices.DeleteFunc(slices.Clone(deleting.Facts), func(f *fact.Fact) bool {
		return f.Op != fact.OpCreate || f.Holder.Kind() != r.holder.Kind() || f.Holder.Key() == r.holder.Key()
	})
	distance := func(f *fact.Fact) time.Duration { return f.Time.Sub(end.Time).Abs() }
	slices.SortStableFunc(created, func(a, b *fact.Fact) int { return int(distance(a) - distance(b)) })
	old := access.Links{Caller: had.Identity(had.principal().ARN)}
	after := history.Graph{Index: r.Histories, At: deleting.End()}
	return slices.ContainsFunc(created[:min(len(created), maxRenames)], func(f *fact.Fact) bool {
		renamed := access.PrincipalIn(had.target().Partition, f.Account, f.Holder)
		change := access.Diff(old, access.Links{Caller: after.Identity(renamed.ARN)}, renamed)
		return len(change.Lost)+len(change.LostUnread) == 0
	})
}

// listReferences lists the principals that a surviving holder's policy names.
func (r *review) listReferences() {
	if r.life.Ended != nil {
		return
	}
	for _, arn := range r.life.Named(r.now) {
		if subject, isHolder := subjectOf(arn); isHolder {
			r.result.References = append(r.result.References, finding.Reference{To: subject, By: r.holder})
		}
	}
}
