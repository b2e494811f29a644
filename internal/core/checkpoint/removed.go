package checkpoint

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/detect"
)

// The rounds of a slow flap can be a month apart. To keep the facts of all that went in a month would make every
// judgement of a busy holder slower, and nearly none of it comes back. So a checkpoint keeps only the time at which
// each edge last went, and the whole history is judged if one of those goes again. From then on its facts are kept.

// lastRemoved gives the next checkpoint's Removed.
func (p *pass) lastRemoved() map[string]time.Time {
	w := p.judge.Settings.Windows
	removed := map[string]time.Time{}
	maps.Copy(removed, p.from.Removed)
	for _, a := range p.absences {
		if key := digestOf(a.Edge); a.From.After(removed[key]) {
			removed[key] = a.From
		}
	}
	maps.DeleteFunc(removed, func(_ string, t time.Time) bool { return p.judge.Now.Sub(t) > w.LongestFlap()+lag(w) })
	if len(removed) == 0 {
		return nil
	}
	return removed
}

// repeatsForgottenRemoval reports whether an edge has gone again, and the pass has not seen the last time that it did.
func (p *pass) repeatsForgottenRemoval() bool {
	seen := map[string]bool{}
	for _, a := range p.absences {
		seen[a.Edge] = seen[a.Edge] || a.From.Equal(p.from.Removed[digestOf(a.Edge)])
	}
	return slices.ContainsFunc(p.absences, func(a detect.Absence) bool {
		last, wentBefore := p.from.Removed[digestOf(a.Edge)]
		return wentBefore && a.From.After(last) && !seen[a.Edge]
	})
}
