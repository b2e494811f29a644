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
	Policy  string       `json:"policy"`
	Reason  string       `json:"reason"`
	Expires Date         `json:"expires"`
}

// MuteFor finds the mute in force on a finding.
func (s *Settings) MuteFor(f *finding.Finding, now time.Time) (Mute, bool) {
	for _, m := range s.Mutes {
		if now.Before(m.Expires.Time) && m.Covers(f) {
			return m, true
		}
	}
	return Mute{}, false
}

// Covers reports whether a finding matches every field that the mute gives.
func (m Mute) Covers(f *finding.Finding) bool {
	kindFits := m.Kind == "" || m.Kind == f.Kind
	accountFits := m.Account == "" || m.Account == f.Account
	return kindFits && accountFits && m.coversHolders(f.Losses) && m.coversPolicies(f.Losses) && m.coversActor(f.Actor)
}

// coversHolders demands every holder, so that a mute for one role never hides a loss on another.
func (m Mute) coversHolders(losses []finding.Loss) bool {
	uncovered := func(l finding.Loss) bool { return !policy.MatchFold(m.Holder, string(l.Holder)) }
	return m.Holder == "" || !slices.ContainsFunc(losses, uncovered)
}

// coversPolicies likewise demands every lost policy. It matches one as the finding spells it, or by its name alone.
func (m Mute) coversPolicies(losses []finding.Loss) bool {
	uncovered := func(l finding.Loss) bool {
		return !policy.MatchFold(m.Policy, string(l.Grant)) && !policy.MatchFold(m.Policy, l.Grant.Name())
	}
	return m.Policy == "" || !slices.ContainsFunc(losses, uncovered)
}

// coversActor matches an actor by its ARN, or as role/NAME.
func (m Mute) coversActor(arn string) bool {
	holder, _ := fact.HolderOfARN(arn)
	return m.Actor == "" || policy.MatchFold(m.Actor, arn) || policy.MatchFold(m.Actor, string(holder))
}
