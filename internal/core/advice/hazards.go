package advice

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/hazard"
)

// hazardText is how one type of hazard is reported.
type hazardText struct {
	severity finding.Severity
	// explain writes the cause and the fix, and returns the summary.
	explain func(h *hazard.Hazard, cause, fix *writer) string
	// unsure is the note on those that have no victim to name. Its one verb stands for the list of them.
	unsure string
}

var hazardTexts = map[hazard.Type]hazardText{
	hazard.AccountWide: {
		severity: finding.Medium, explain: explainAccountWide,
		unsure: "An account-wide attachment manages %s, and nothing shows whose the other holders are. Older logs, " +
			"or a stack tag on each role, would tell.",
	},
	hazard.ExclusiveWriter: {
		severity: finding.Medium, explain: explainExclusiveWriter,
		unsure: "Several writers grant to %s, and none is known to be about to remove another's policy. Only the " +
			"code shows a list of policies that has not been enforced yet: run `holdfast check` on each stack's plan.",
	},
	hazard.SharedDeployRole: {
		severity: finding.Low, explain: explainSharedDeployRole,
		unsure: "Several repositories can detach policies as %s. No log shows such a run, so whether their stacks " +
			"can be told apart is not known.",
	},
	hazard.DeletedPrincipal: {severity: finding.Medium, explain: explainDeletedPrincipal},
	hazard.LeftoverMend: {
		severity: finding.Low, explain: explainLeftoverMend,
		unsure: "No holder is seen to have %s, left over from a mend. `aws iam delete-policy` removes such a policy, " +
			"and refuses if it is attached.",
	},
	hazard.ControllerFight: {
		severity: finding.Medium, explain: explainControllerFight,
		unsure: "No fight is seen yet for %s. A Role that lists its policies, and has attachments too, will strip " +
			"the first one that it does not list.",
	},
}

// namesInSentence is how many names a sentence lists before it counts the rest.
const namesInSentence = 3

// OfHazard words a hazard as a finding. Its losses are the edges at risk, which are all still there.
func OfHazard(h *hazard.Hazard) finding.Finding {
	text := hazardTexts[h.Type]
	var cause, fix writer
	summary := text.explain(h, &cause, &fix)
	id := sha256.Sum256(fmt.Appendf(nil, "%s %s %s", h.Account, h.Type, h.Subject))
	f := finding.Finding{
		Schema: finding.Schema, ID: hex.EncodeToString(id[:6]), Revision: 1,
		Kind: finding.Hazard, Hazard: string(h.Type), Status: finding.Open,
		Severity: text.severity, Confidence: h.Confidence,
		Account: h.Account, Tool: cmp.Or(h.Actor.Tool, fact.UnknownTool), Actor: h.Actor.Principal, Remover: h.Stack,
		Summary: summary, Evidence: []finding.Evidence{},
		Cause: cause.steps.String(), CauseSteps: cause.steps, Fix: fix.steps.String(), FixSteps: fix.steps,
	}
	for _, v := range h.Victims {
		f.Losses = append(f.Losses, finding.Loss{Holder: v.Holder, Grant: v.Grant, State: finding.Present, AtRisk: true})
	}
	if stacks := ofVictims(h, func(v hazard.Victim) string { return v.Stack }); len(stacks) == 1 {
		f.Owner = stacks[0]
	}
	for _, call := range fact.Merge(h.Evidence) {
		f.Evidence = append(f.Evidence, finding.Cite(call))
		f.FirstSeen, f.LastSeen = cmp.Or(f.FirstSeen, call.Time), call.Time
	}
	f.Evidence, f.MoreEvidence = finding.Trim(f.Evidence, 0)
	return f
}

// HazardNotes says what may be armed but has no victim to name, in one note for each reason.
func HazardNotes(unsure []hazard.Hazard) []string {
	var formats []string
	names := map[string][]string{}
	for _, h := range unsure {
		format, name := hazardTexts[h.Type].unsure, h.Subject
		if h.Type == hazard.AccountWide {
			name = h.Listing.Grant.Name()
		}
		if h.Fight != nil && h.Fight.Unresolved {
			format = "The selectors of %s could not be followed, so that was not checked. Give the output of " +
				"`kubectl get -o yaml`, where they are resolved."
		}
		if names[format] == nil {
			formats = append(formats, format)
		}
		if !slices.Contains(names[format], name) {
			names[format] = append(names[format], name)
		}
	}
	var notes []string
	for _, format := range formats {
		notes = append(notes, sentence(format, finding.List(names[format], 20)))
	}
	return notes
}

// ofVictims lists one thing about each victim, in order, without repeats or empty ones.
func ofVictims(h *hazard.Hazard, get func(hazard.Victim) string) []string {
	var all []string
	seen := map[string]bool{"": true}
	for _, v := range h.Victims {
		if text := get(v); !seen[strings.ToLower(text)] {
			seen[strings.ToLower(text)] = true
			all = append(all, text)
		}
	}
	return all
}

func victimHolders(h *hazard.Hazard) string {
	return finding.List(ofVictims(h, func(v hazard.Victim) string { return string(v.Holder) }), namesInSentence)
}

func victimGrants(h *hazard.Hazard) string {
	return finding.List(ofVictims(h, func(v hazard.Victim) string { return v.Grant.Short() }), namesInSentence)
}

// threat names who would do the damage.
func threat(h *hazard.Hazard) string {
	switch {
	case h.Stack != "":
		return "the stack " + h.Stack + " (" + h.Actor.String() + ")"
	case h.Actor.Principal == "":
		return string(h.Actor.Tool)
	default:
		return h.Actor.String()
	}
}

// sayWhoseVictims says where the first few victims' edges came from.
func (w *writer) sayWhoseVictims(h *hazard.Hazard) {
	for _, v := range h.Victims[:min(namesInSentence, len(h.Victims))] {
		switch {
		case v.Object != "":
			w.also("%s declares %s.", v.Object, v.Grant.Short())
		case v.Granter != nil && v.Stack != "":
			w.also("%s has %s from the stack %s (%s).", v.Holder, v.Grant.Short(), v.Stack, v.Granter.Actor)
		case v.Granter != nil:
			w.also("%s has %s from a run of %s at %s.",
				v.Holder, v.Grant.Short(), v.Granter.Actor, finding.Stamp(v.Granter.Time))
		case v.Stack != "" && h.Type == hazard.AccountWide:
			w.also("%s belongs to the stack %s.", v.Holder, v.Stack)
		default:
			w.also("%s has %s, and no log shows who granted it.", v.Holder, v.Grant.Short())
		}
	}
}
