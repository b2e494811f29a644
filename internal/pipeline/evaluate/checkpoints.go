package evaluate

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/store"
)

// membership is a subject's part in the findings that this evaluation has read or made.
type membership struct {
	// ends gives, by finding, when the subject's verdicts in it end; zero if one has not.
	ends map[string]time.Time
	// wake is the next time at which one of the findings changes with no new fact, or zero.
	wake time.Time
}

func (m *membership) add(id string, end time.Time) {
	last, known := m.ends[id]
	lasts := known && last.IsZero()
	if !lasts && (end.IsZero() || end.After(last)) {
		m.ends[id] = end
	}
}

func (m *membership) wakeBy(t time.Time) {
	if m.wake.IsZero() || t.Before(m.wake) {
		m.wake = t
	}
}

// memberships works out each judged subject's part in the findings. An open finding changes by itself when a
// verdict's end, which may lie ahead, comes, and when its mute expires.
func (ev *evaluation) memberships(changes []reconcile.Change) map[fact.Subject]*membership {
	all := map[fact.Subject]*membership{}
	for subject := range ev.triggers {
		all[subject] = &membership{ends: map[string]time.Time{}, wake: ev.outcomes[subject].Wake}
	}
	for _, change := range changes {
		f := &change.Record.Finding
		mute, _ := ev.withStoredMutes().MuteFor(f, ev.now)
		for _, v := range change.Record.Verdicts {
			m := all[v.Subject]
			if m == nil {
				continue
			}
			m.add(f.ID, v.End)
			for _, t := range []time.Time{v.End, mute.Expires.Time} {
				if t.After(ev.now) && v.OpenAt(ev.now) {
					m.wakeBy(t)
				}
			}
		}
	}
	return all
}

// writeCheckpoints completes each judged subject's checkpoint with its findings and timer, and adds it to the commit.
func (ev *evaluation) writeCheckpoints(commit *store.Commit, changes []reconcile.Change) {
	memberships := ev.memberships(changes)
	for _, subject := range ev.subjects() {
		stored, outcome, now := ev.source.Partition(subject), ev.outcomes[subject], memberships[subject]
		if joined := joinedFindings(stored.Checkpoint.Findings, now.ends, outcome.Next); len(joined) > 0 {
			commit.Join(stored, joined)
		}
		outcome.Checkpoint.Findings = ev.unread(stored.Checkpoint.Findings)
		maps.Copy(outcome.Checkpoint.Findings, now.ends)

		// A timer that is already set will set the next one, so a flap does not make one for each cycle.
		if pending := stored.Checkpoint.Wake; pending.After(ev.now) {
			now.wakeBy(pending)
		}
		outcome.Checkpoint.Wake = now.wake
		commit.Checkpoint(stored, outcome)
	}
}

// joinedFindings lists the findings that the subject's stored checkpoint would not lead the next evaluation to: those
// that it does not list, and those that it lists as over before the watermark and that have changed.
func joinedFindings(listed, ends map[string]time.Time, watermark time.Time) []string {
	var ids []string
	for _, id := range slices.Sorted(maps.Keys(ends)) {
		was, isListed := listed[id]
		longOver := !was.IsZero() && was.Before(watermark)
		if !isListed || longOver && !ends[id].Equal(was) {
			ids = append(ids, id)
		}
	}
	return ids
}

// unread returns the listed findings that this evaluation had no need to read, but for those that have expired.
func (ev *evaluation) unread(listed map[string]time.Time) map[string]time.Time {
	kept := map[string]time.Time{}
	for id, end := range listed {
		_, read := ev.records[id]
		if !read && ev.now.Sub(end) < ev.Settings.Retention.History.D() {
			kept[id] = end
		}
	}
	return kept
}
