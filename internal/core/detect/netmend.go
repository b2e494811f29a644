package detect

import (
	"cmp"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Where nothing is known of a loss but that it happened, any other change to the holder may have been meant. So its
// mend must not give back what a later run removed.

// mendOfNet is the mend of such a loss.
func (r *review) mendOfNet(l *loss) *finding.Mend {
	mend := r.mendOf(l)
	if mend == nil || mend.Undo == nil || l.life == nil || l.Replaced != nil || l.Imposed != nil || l.isLink() {
		return mend
	}
	if l.Step.Action != history.Removed {
		mend.Undo.BringsBack = r.bringsBack(l, r.neededOf(l))
		return mend
	}
	text := cmp.Or(l.Detached, l.Step.Was.Document)
	if text == nil || !r.bringsBack(l, text.Statements) {
		return mend
	}
	needed := access.Needed(text.Statements, r.netOf(l).permissions())
	if l.Step.Grant().IsInline() && !r.bringsBack(l, needed) {
		mend.Undo.Text = finding.DocumentOf(needed)
	} else {
		mend.Undo.BringsBack = true
	}
	return mend
}

// mendOfChange is mendOfNet for a loss that is in no finding. Its deploy is likely to stand, so a managed policy gets a
// new version where the earlier one would take away what has been added.
func (r *review) mendOfChange(l *loss) *finding.Mend {
	mend := r.mendOfNet(l)
	if mend == nil || mend.Undo == nil || mend.Undo.Version == "" {
		return mend
	}
	if undo := mend.Undo; len(policy.Dropped(policy.Read(undo.Text), l.Step.Was.Document)) > 0 {
		undo.Version, undo.Full = "", r.policyState(string(undo.Grant)).mayBeFull()
	}
	return mend
}

// bringsBack reports whether some statements allow any of what was still allowed after a loss's run, and has been
// removed since. What a Deny or a boundary has taken stays away whatever is allowed.
func (r *review) bringsBack(l *loss, statements []policy.Statement) bool {
	found := r.runOf(l.Step)
	if !r.losses[len(r.losses)-1].Time().After(found.after.ownAt) {
		return false
	}
	allows := access.Allows(statements)
	isOfNamed := l.Grant.Type().Effect == fact.Admits
	since := &run{before: found.after, after: r.graphAt(r.now, nil), within: access.ReachOf(allows)}
	return slices.ContainsFunc(r.takings(since, !isOfNamed, isOfNamed), func(t taking) bool {
		removed := slices.DeleteFunc(t.permissions, func(p access.Permission) bool {
			return p.Deny() != nil || p.Has.Layer == fact.BoundaryLayer
		})
		theirs := allows
		if isOfNamed {
			theirs = access.Naming(allows, t.principal)
		}
		return len(removed) > 0 && len(access.Needed(theirs, removed)) > 0
	})
}

// neededOf lists the statements that a rewrite dropped, cut down to its net loss. A trust or resource policy's stay
// whole while the rewrite is the latest, so that its mend is the old text.
func (r *review) neededOf(l *loss) []policy.Statement {
	dropped, effect := l.dropped(), l.Grant.Type().Effect
	switch {
	case l.life == nil:
		return dropped
	case effect == fact.Gives:
		return append(access.Needed(dropped, r.netOf(l).permissions()), deniesWithin(l, r.netOf(l))...)
	case effect != fact.Admits || l.Step.Latest() == l.Step || len(r.netOf(l).takings) == 0:
		return dropped
	}
	var needed []policy.Statement
	for _, t := range r.netOf(l).takings {
		needed = append(needed, access.Needed(access.Naming(dropped, t.principal), t.permissions)...)
	}
	return needed
}

// deniesWithin lists the Deny statements that went with a rewrite, and had limited what it took. To put back s3:*
// without its Deny of s3:Delete* would give more than there ever was.
func deniesWithin(l *loss, n net) []policy.Statement {
	was, present := l.Step.Was.Document, l.Step.Latest().Now.Document
	if was == nil || present == nil || len(n.takings) == 0 {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(was.Statements), func(s policy.Statement) bool {
		return !policy.IsAddedDeny(s, present, was)
	})
	return access.Needed(gone, n.permissions())
}
