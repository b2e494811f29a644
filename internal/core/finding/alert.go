package finding

import (
	"encoding/json"
	"slices"
)

// An alert travels as JSON, and may be wrapped in JSON again, within SNS's 256 KiB.
const (
	maxAlertLosses = 50
	maxAlertBytes  = 64 << 10
)

// Alert is the finding as it is sent and stored: no timelines, and its losses capped, with a count of the rest.
// Losses that last come first, so that the cap keeps them. If it is still too large, the losses are halved down to
// one, and then the words are. A command is kept whole or not at all.
func (f Finding) Alert() Finding {
	lasting, mended := f.LastingLosses()
	f.Losses = append([]Loss{}, slices.Concat(lasting, mended)...) // never null in JSON
	for i := range f.Losses {
		f.Losses[i].Timeline = nil
	}
	f.keepLosses(maxAlertLosses)
	for keep := maxAlertLosses / 2; keep >= 1 && f.isTooLarge(); keep /= 2 {
		f.keepLosses(keep)
	}
	for limit := maxAlertBytes / 4; limit > 0 && f.isTooLarge(); limit /= 2 {
		f.shorten(limit)
	}
	return f
}

// LastingLosses separates the losses that have not been mended from those that have.
func (f *Finding) LastingLosses() (lasting, mended []Loss) {
	for _, l := range f.Losses {
		if l.Lasts() {
			lasting = append(lasting, l)
		} else {
			mended = append(mended, l)
		}
	}
	return lasting, mended
}

func (f *Finding) isTooLarge() bool {
	text, _ := json.Marshal(f) // plain data cannot fail
	return len(text) > maxAlertBytes
}

func (f *Finding) keepLosses(limit int) {
	if extra := len(f.Losses) - limit; extra > 0 {
		f.Losses = f.Losses[:limit]
		f.MoreLosses += extra
	}
	f.Restores = f.Restores[:min(limit, len(f.Restores))]
}

// shorten brings the cause, the fix and each mend within a number of bytes.
func (f *Finding) shorten(limit int) {
	f.SetCause(f.CauseAsSteps().Within(limit))
	f.SetFix(f.FixAsSteps().Within(limit))
	for i := range f.Losses {
		l := &f.Losses[i]
		if len(l.MendAsSteps().String()) > limit {
			l.Command = ""
			l.Steps = Steps{{Kind: ProseStep, Text: "The command is too long for an alert. `holdfast findings` has it."}}
		}
	}
}

// SetCause sets the cause in both its forms.
func (f *Finding) SetCause(steps Steps) { f.CauseSteps, f.Cause = steps, steps.String() }

// SetFix sets the fix in both its forms.
func (f *Finding) SetFix(steps Steps) { f.FixSteps, f.Fix = steps, steps.String() }
