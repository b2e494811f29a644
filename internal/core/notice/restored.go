package notice

import (
	"slices"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// afterRestores returns the finding as it stands in IAM, and the losses, as they were, that a restore has ended.
//
// A finding follows the log, which shows a restore only minutes later. The alert that tells of the restore goes out
// before that, and must not send its reader to mend what is whole.
func afterRestores(f *finding.Finding) (*finding.Finding, []finding.Loss) {
	if len(f.Restores) == 0 {
		return f, nil
	}
	current := *f
	current.Losses = slices.Clone(f.Losses)
	var restored []finding.Loss
	for i, loss := range f.Losses {
		if at := restoredAt(f, loss); !at.IsZero() {
			restored = append(restored, loss)
			current.Losses[i] = endedAt(loss, at)
		}
	}
	isWhole := f.MoreLosses == 0 && !slices.ContainsFunc(current.Losses, finding.Loss.Lasts)
	if len(restored) > 0 && isWhole {
		over := current
		over.Status = finding.Resolved
		current.Summary = advice.Summary(&over)
	}
	return &current, restored
}

// restoredAt is when a restore ended a loss that the log still shows as lasting, and zero if none has. An edge that was
// removed more than once may have been removed again since, so there the restore must be later than every event.
func restoredAt(f *finding.Finding, loss finding.Loss) time.Time {
	var latest finding.Restore
	for _, r := range f.Restores {
		isOnEdge := fact.EdgeKey(r.Holder, r.Grant) == fact.EdgeKey(loss.Holder, loss.Grant)
		if isOnEdge && !r.Time.Before(latest.Time) {
			latest = r
		}
	}
	stillHolds := loss.Removals <= 1 || latest.Time.After(f.LastSeen)
	if latest.Outcome != finding.Restored || !loss.Lasts() || !stillHolds {
		return time.Time{}
	}
	return latest.Time
}

func endedAt(loss finding.Loss, at time.Time) finding.Loss {
	loss.State, loss.Command, loss.Steps = finding.Present, "", nil
	loss.Timeline = slices.Clone(loss.Timeline)
	for i := range loss.Timeline {
		if span := &loss.Timeline[i]; span.To.IsZero() {
			span.To, span.RestoredBy = at, "Holdfast"
		}
	}
	return loss
}
