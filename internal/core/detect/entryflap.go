package detect

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// discountReplacedEntries makes medium the turns in which one run deleted an access entry and made it again. Some edits
// can only be made that way, so a few a day may all be meant. An entry that is replaced at every apply stays high.
func (r *review) discountReplacedEntries(chain []*loss) {
	start := 0 // of the turns within one flap window of the loss in hand
	for i, l := range chain {
		for l.Time().Sub(chain[start].Time()) > r.windows.Flap.D() {
			start++
		}
		isFrequent := i-start+1 >= 2*r.windows.FlapCount
		if !isFrequent && l.Severity == finding.High && r.isReplacedEntry(l) {
			l.Severity = finding.Medium
		}
	}
}

func (r *review) isReplacedEntry(l *loss) bool {
	if l.Step.Fact.Op != fact.OpDeleteEntry || l.Back == nil {
		return false
	}
	return l.Back.Fact.Actor.Same(l.Actor()) && l.Back.Time().Sub(l.Time()) <= r.windows.RunPause.D()
}
