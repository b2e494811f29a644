package predict

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// acceptedReason stands where a mute's reason would.
const acceptedReason = "accepted by its id"

// Judge applies the rules to the effects. It may be called once, since the calls that are refused become a part of
// them.
func (p *Prediction) Judge(j Judgement) *plan.Report {
	w := p.world
	w.weighUses(j.Uses)
	w.weighNeeds()

	report := &plan.Report{Schema: finding.Schema, Sources: append([]string{}, j.Sources...), Effects: []plan.Effect{}}
	var verdicts []plan.Verdict
	judged := map[*link]bool{}
	for _, c := range w.changes() {
		report.Effects = append(report.Effects, w.verdict("", c).Effect)
		found := w.judge(c)
		verdicts, judged[c.link] = append(verdicts, found...), len(found) > 0
	}
	verdicts = slices.Concat(w.deletions(), verdicts, w.hazards(judged))

	hide := newRedactor(w.Plans)
	report.Findings = w.findings(verdicts, j)
	report.Changes = w.runChanges(report.Findings, j)
	report.Plans, report.Unchecked = w.summaries(), append(w.allUnchecked(), j.Refused...)
	report.Notes, report.Verdict = w.allNotes(j, report), report.Rate()
	report.Labels = map[string]string{}
	for _, s := range w.stacks {
		maps.Copy(report.Labels, s.Labels)
	}
	report.Safe = len(report.Standing()) == 0 && report.Undecided() == 0
	hide.report(report)
	return report
}

// incident is what the verdicts of one finding share.
type incident struct {
	kind    finding.Kind
	account string
	plan    *plan.Plan
	// subject is a holder or a managed policy, for the kinds that have one finding for each.
	subject string
}

func incidentOf(v plan.Verdict) incident {
	key := incident{kind: v.Kind, account: v.Effect.Account, plan: v.Plan}
	switch {
	case v.Kind == finding.Hazard || v.Kind == finding.Replacement || advice.ScopeOf(v.Kind) == finding.RunScope:
	case v.Through != "" || v.Reason == plan.Stale: // one change, however many holders it hurts
		key.subject = v.By.Address
	default:
		key.subject = v.Effect.Holder.Key()
	}
	return key
}

func (w *world) findings(verdicts []plan.Verdict, j Judgement) []finding.Finding {
	slices.SortStableFunc(verdicts, func(a, b plan.Verdict) int {
		return cmp.Or(cmp.Compare(a.Effect.Holder, b.Effect.Holder), cmp.Compare(a.Effect.Grant, b.Effect.Grant))
	})
	var incidents []incident
	groups := map[incident][]plan.Verdict{}
	for _, v := range verdicts {
		key := incidentOf(v)
		if groups[key] == nil {
			incidents = append(incidents, key)
		}
		groups[key] = append(groups[key], v)
	}
	findings := []finding.Finding{}
	for _, key := range incidents {
		f := advice.Predicted(groups[key])
		f.ID, f.AccountName = idOf(groups[key]), w.Settings.AccountName(f.Account)
		if deployer := cmp.Or(w.Deployer, key.plan.Deployer); deployer != "" {
			f.Actor = (&holder{place: place{account: key.account}, name: deployer}).arnOrGuess()
		}
		if mute, isMuted := w.Settings.MuteFor(&f, j.Now); isMuted {
			f.Muted = mute.Reason
		} else if slices.Contains(j.Accepted, f.ID) {
			f.Muted = acceptedReason
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, finding.Worst)
	return findings
}

// idOf names a finding by its kind and by what it takes. So the id is the same from one plan of a change to the next,
// and accepting it does not accept a later plan that takes more.
func idOf(verdicts []plan.Verdict) string {
	var lines []string
	for _, v := range verdicts {
		e := v.Effect
		words := slices.Concat(
			[]string{string(v.Kind), e.Account, fact.EdgeKey(e.Holder, e.Grant), string(e.Fate), e.Resource},
			e.Lost.Actions, e.Lost.Resources, e.Lost.Principals, e.Lost.Rights)
		lines = append(lines, strings.Join(words, "\x00"))
	}
	return "p-" + shortHash(lines)
}

func shortHash(lines []string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n") + "\n"))
	return hex.EncodeToString(sum[:6])
}

func (w *world) summaries() []plan.Summary {
	summaries := []plan.Summary{}
	for _, s := range w.stacks {
		summary := plan.Summary{Name: s.Name, Tool: s.Tool}
		for _, r := range s.Resources {
			if r.Action != plan.Keep && (r.Before != nil || r.After != nil) {
				summary.Changes++
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

func (w *world) allUnchecked() []plan.Unchecked {
	all := append([]plan.Unchecked{}, w.unchecked...)
	for _, s := range w.stacks {
		for _, u := range s.Unchecked {
			all = append(all, plan.Unchecked{Resource: w.addressIn(s, u.Resource), Reason: u.Reason})
		}
	}
	slices.SortFunc(all, func(a, b plan.Unchecked) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Reason, b.Reason))
	})
	return slices.Compact(all)
}
