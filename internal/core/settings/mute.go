package settings

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Mute silences the findings that match all of its fields, until it expires.
type Mute struct {
	Kind    finding.Kind `json:"kind"`
	Account string       `json:"account"`
	Holder  string       `json:"holder"`
	Actor   string       `json:"actor"`
	Reason  string       `json:"reason"`
	Expires Date         `json:"expires"`
}

// MuteFor finds the mute in force on a finding. A mute for a holder must cover every holder in it.
func (s *Settings) MuteFor(f *finding.Finding, now time.Time) (Mute, bool) {
	actor, _ := fact.HolderOfARN(f.Actor)
	for _, m := range s.Mutes {
		uncovered := func(l finding.Loss) bool { return !policy.MatchFold(m.Holder, string(l.Holder)) }
		if now.Before(m.Expires.Time) &&
			(m.Kind == "" || m.Kind == f.Kind) &&
			(m.Account == "" || m.Account == f.Account) &&
			(m.Holder == "" || !slices.ContainsFunc(f.Losses, uncovered)) &&
			(m.Actor == "" || policy.MatchFold(m.Actor, f.Actor) || policy.MatchFold(m.Actor, string(actor))) {
			return m, true
		}
	}
	return Mute{}, false
}
