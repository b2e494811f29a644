package advice

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// lengthForm is how a summary gives the longest time that an edge was without its grant.
type lengthForm int

const (
	soFar  lengthForm = iota // one absence, which may still last
	inAll                    // many absences, added up
	unsaid                   // the time is beside the point
)

// namesShown is how many holders, and how many grants, a summary names.
const namesShown = 3

// Summary says in one sentence who lost what, and for how long.
func Summary(f *finding.Finding) string {
	row, h := kindOf(f.Kind), newHeadline(f)
	text := h.fill(row.headline) + h.length(row.length)
	if f.Impact.Denied > 0 {
		text += " (" + f.Impact.String() + ")"
	}
	if !f.QuietSince.IsZero() {
		text += "; quiet since " + finding.Stamp(f.QuietSince)
	}
	return text + "."
}

// headline is a finding with its losses added up.
type headline struct {
	*finding.Finding
	holders, grants []string
	removals        int
	longest         time.Duration
}

func newHeadline(f *finding.Finding) headline {
	h := headline{Finding: f}
	seenHolders, seenGrants := map[fact.Holder]bool{}, map[string]bool{}
	for _, l := range f.Losses {
		if !seenHolders[l.Holder] {
			seenHolders[l.Holder] = true
			h.holders = append(h.holders, string(l.Holder))
		}
		if grant := l.Grant.Short(); !seenGrants[grant] {
			seenGrants[grant] = true
			h.grants = append(h.grants, grant)
		}
		h.removals = max(h.removals, l.Removals)
		h.longest = max(h.longest, time.Duration(l.SecondsWithout)*time.Second)
	}
	return h
}

// fill writes out a headline from the table of kinds.
func (h headline) fill(text string) string {
	values := map[string]string{
		"who":     finding.List(h.holders, namesShown),
		"grants":  finding.List(h.grants, namesShown),
		"them":    "it",
		"tool":    string(h.Tool),
		"cluster": h.Cluster.Name,
		"times":   finding.Count(h.removals, "time"),
		"keeps":   "keeps",
		"lost":    "lost",
	}
	onlyBoundary := len(h.grants) == 1 && h.Losses[0].Grant.Type().Effect == fact.Limits
	if onlyBoundary {
		values["grants"] = "rights to a permissions boundary"
	}
	values["what"] = values["grants"]
	if !onlyBoundary && h.onlyNarrowed() {
		values["what"] = "part of " + values["grants"]
	}
	if onlyBoundary || len(h.grants) > 1 {
		values["them"] = "them"
	}
	if h.Tool == fact.UnknownTool || h.Tool == fact.SDK {
		values["tool"] = "automation"
	}
	if h.Status == finding.Resolved {
		values["keeps"] = "kept"
	}
	if h.Confidence == finding.Possible {
		values["lost"] = "may have lost"
	}
	return fill(text, values)
}

// onlyNarrowed reports whether every edge is still there while its loss lasts.
func (h headline) onlyNarrowed() bool {
	return !slices.ContainsFunc(h.Losses, func(l finding.Loss) bool { return l.State != finding.Present || !l.Lasts() })
}

func (h headline) length(form lengthForm) string {
	text := ", for " + finding.Duration(h.longest)
	switch {
	case h.longest == 0 || form == unsaid:
		return ""
	case form == inAll:
		return text + " in all"
	case h.Status == finding.Open:
		return text + " so far"
	default:
		return text
	}
}
