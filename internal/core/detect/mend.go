package detect

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// mender remembers what one review has learned while working out mends, since one holder can have thousands.
type mender struct {
	inline   map[*history.Lifetime]*inlineRoom
	policies map[string]policyState
}

// inlineRoom is a holder's inline text as it would be after the mends offered so far, so that they fit together.
type inlineRoom struct {
	total  int
	byName map[string]int
}

// policyState is what has become of a managed policy.
type policyState struct {
	deleted      bool
	lastDeletion time.Time
	// The rest is about the policy since that deletion. LastVersion is 0 if no version is known.
	lastVersion     int
	deletedVersions map[string]bool
}

func (s policyState) mayBeFull() bool {
	return s.lastVersion == 0 || s.lastVersion >= policy.MaxVersions
}

// mendOf says what would end a loss that lasts. It is nil where the log does not show enough.
func (r *review) mendOf(l *loss) *finding.Mend {
	if r.domain == inCluster {
		return &finding.Mend{Entrant: r.entrant(l)}
	}
	if r.domain == inRBAC {
		return nil
	}
	if mend, isOfPath := r.pathMend(l); isOfPath {
		return mend
	}
	if undo := r.undoOf(l); undo != nil {
		return &finding.Mend{Undo: undo}
	}
	return nil
}

// undoOf describes how an IAM edge was before a change, and what stands in the way of putting it back.
func (r *review) undoOf(l *loss) *finding.Undo {
	step, grant := l.Step, l.Step.Grant()
	undo := &finding.Undo{Holder: step.Fact.Holder, Grant: grant, Lost: l.Time(), Text: step.Was.Text}
	holds := grant.Type().Holds
	if step.Action == history.Granted && l.Grant.Type().Effect == fact.Gives {
		undo.Text = r.mendedText(l)
	}
	if holds == fact.HoldsPolicy && step.Action == history.Granted {
		return r.undoVersion(l, undo)
	}

	changed := l.life
	if l.throughGroup() {
		changed = r.Histories.Timeline(step.Fact.Subject()).Of(step.Fact)
		if changed.Ended != nil {
			undo.Deleted = l.Through
			return undo
		}
	}
	switch holds {
	case fact.HoldsPolicy:
		r.checkPolicy(undo, string(grant))
	case fact.HoldsPolicyARN:
		r.checkPolicy(undo, step.Was.Policy)
	case fact.HoldsHolder:
		lives := r.Histories.Timeline(fact.HolderSubject(r.subject.Account, fact.Holder(grant)))
		if len(lives) > 0 && lives[len(lives)-1].Ended != nil {
			undo.Deleted = string(grant)
		}
	default:
		if step.Action != history.Removed && step.Was.Document == nil {
			return nil // a snapshot's text cannot be restored over a name that is in use
		}
		undo.Full = grant.IsInline() && !r.reserveInline(changed, grant, undo.Text)
	}
	return undo
}

// checkPolicy notes the managed policy that an edge stood for and, if it has been deleted, the text that it had.
func (r *review) checkPolicy(undo *finding.Undo, arn string) {
	undo.Policy = arn
	if !fact.Grant(arn).IsCustomerManaged() || !r.policyState(arn).deleted {
		return
	}
	undo.Deleted = arn
	_, content := r.document(arn).At(undo.Lost.Add(-time.Nanosecond), nil)
	undo.Text = content.Text
}

// undoVersion completes the undo of a change to a managed policy's text. The earlier version can be chosen again if
// it was not deleted, alone or with the policy. Five later versions show that some version was, and the usual one is
// the oldest.
func (r *review) undoVersion(l *loss, undo *finding.Undo) *finding.Undo {
	if !undo.Grant.IsCustomerManaged() {
		return nil // only AWS can write it
	}
	arn, earlier := string(undo.Grant), l.Step.Was.Version
	state := r.policyState(arn)
	undo.Holder = ""
	if state.deleted {
		undo.Deleted = arn
		return undo
	}
	createdAgain := !state.lastDeletion.Before(cmp.Or(l.Resumes, l.Loss).Time())
	crowdedOut := state.lastVersion-versionNumber(earlier) >= policy.MaxVersions
	// To choose a version needs no room. It is offered unless it would bring back what was moved, or removed since.
	bringsBackMore := len(policy.Dropped(l.Step.Was.Document, policy.Read(undo.Text))) > 0
	if earlier != "" && !bringsBackMore && !createdAgain && !crowdedOut && !state.deletedVersions[earlier] {
		undo.Version = earlier
		return undo
	}
	if l.Step.Was.Document == nil {
		return nil
	}
	undo.Full = state.mayBeFull()
	return undo
}

func (r *review) document(arn string) *history.Edge {
	return r.Histories.Document(fact.DocumentSubject(r.subject.Account, fact.Grant(arn)))
}

func (r *review) policyState(arn string) policyState {
	if state, known := r.mender.policies[arn]; known {
		return state
	}
	state := policyState{deletedVersions: map[string]bool{}}
	for _, f := range r.Histories.Source.History(fact.DocumentSubject(r.subject.Account, fact.Grant(arn))) {
		switch f.Op {
		case fact.OpDeletePolicy:
			state = policyState{lastDeletion: f.Time, deletedVersions: map[string]bool{}}
		case fact.OpDeleteVersion:
			state.deletedVersions[f.Version] = true
		default:
			state.lastVersion = max(state.lastVersion, versionNumber(f.Version))
		}
	}
	state.deleted = r.Histories.PolicyDeleted(r.subject.Account, fact.Grant(arn))
	if r.mender.policies == nil {
		r.mender.policies = map[string]policyState{}
	}
	r.mender.policies[arn] = state
	return state
}

// versionNumber reads the 4 in "v4". IAM counts upward and never uses a number twice. It is 0 for anything else.
func versionNumber(id string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(id, "v"))
	return n
}

// stopgap offers to add statements to the holder. Life is nil if the holder was never seen.
func (r *review) stopgap(life *history.Lifetime, statements []policy.Statement) *finding.Mend {
	text := finding.DocumentOf(statements)
	fits := r.reserveInline(life, fact.Inline(text), text) // a stopgap is named after its text
	return &finding.Mend{Stopgap: &finding.Stopgap{Holder: r.holder, Statements: statements, Full: !fits}}
}

// reserveInline reports whether a text fits under a name, beside the holder's other inline policies as far as they are
// known. If it does, it counts against the mends that follow.
func (r *review) reserveInline(life *history.Lifetime, name fact.Grant, text string) bool {
	holder := r.holder
	if life != nil {
		holder = life.Holder
	}
	room := r.roomOf(life)
	size := policy.Size(text)
	total := room.total - room.byName[name.Key()] + size
	if total > policy.MaxInlineSize(holder) {
		return false
	}
	room.total, room.byName[name.Key()] = total, size
	return true
}

func (r *review) roomOf(life *history.Lifetime) *inlineRoom {
	if room := r.mender.inline[life]; room != nil {
		return room
	}
	room := &inlineRoom{byName: map[string]int{}}
	if life != nil {
		for _, edge := range life.Edges {
			if last := edge.Last(); last != nil && edge.Grant.IsInline() {
				size := policy.Size(last.Now.Text)
				room.byName[edge.Grant.Key()] = size
				room.total += size
			}
		}
	}
	if r.mender.inline == nil {
		r.mender.inline = map[*history.Lifetime]*inlineRoom{}
	}
	r.mender.inline[life] = room
	return room
}
