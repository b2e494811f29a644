package cases

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Differences lists the ways in which the standing findings are not the expected ones. With live set, losses are
// compared by holder and grant only: an alert is not sent again for a new count or edge state.
func (c Case) Differences(findings []finding.Finding, live bool) []string {
	if c.outcome != nil {
		return c.outcome.differences(findings)
	}
	var problems []string
	ids := map[string]bool{}
	for _, f := range findings {
		if ids[f.ID] {
			problems = append(problems, "two findings share the id "+f.ID)
		}
		ids[f.ID] = true
	}
	left := slices.Clone(findings)
	for _, want := range c.expected {
		i := slices.IndexFunc(left, func(f finding.Finding) bool {
			return f.Kind == want.Kind && slices.Equal(slices.Compact(edgesOf(&f)), want.edges())
		})
		if i < 0 {
			problems = append(problems, fmt.Sprintf("missing %s on %q", want.Kind, want.edges()))
			continue
		}
		found := want.differences(&left[i])
		if !live {
			found = append(found, want.lossDifferences(&left[i])...)
		}
		for _, problem := range found {
			problems = append(problems, string(want.Kind)+": "+problem)
		}
		left = slices.Delete(left, i, i+1)
	}
	for _, f := range left {
		problems = append(problems, fmt.Sprintf("unexpected %s on %q", f.Kind, edgesOf(&f)))
	}
	return problems
}

func edge(h fact.Holder, g fact.Grant) string { return h.Key() + " " + g.Key() }

func edgesOf(f *finding.Finding) []string {
	var edges []string
	for _, l := range f.Losses {
		edges = append(edges, edge(l.Holder, l.Grant))
	}
	slices.Sort(edges)
	return edges
}

func (e *expectation) edges() []string {
	var edges []string
	for _, l := range e.Losses {
		edges = append(edges, edge(l.Holder, l.Grant))
	}
	slices.Sort(edges)
	return edges
}

func (e *expectation) differences(f *finding.Finding) []string {
	var problems []string
	if f.ID == "" || f.Summary == "" || f.Fix == "" || len(f.Evidence) == 0 && f.Status != finding.Predicted {
		problems = append(problems, "no id, summary, fix or evidence")
	}
	if len(f.Losses) > len(e.Losses) {
		problems = append(problems, "a loss is listed twice")
	}
	for _, field := range []struct {
		name, got   string
		want, usual choice
	}{
		{"status", string(f.Status), e.Status, choice{"open", "resolved"}},
		{"confidence", string(f.Confidence), e.Confidence, choice{"confirmed", "likely", "possible"}},
		{"severity", string(f.Severity), e.Severity, choice{"high"}},
		{"account", f.Account, e.Account, choice{"123456789012"}},
		{"tool", string(f.Tool), e.Tool, nil},
	} {
		if field.want == nil {
			field.want = field.usual
		}
		if field.want != nil && !slices.Contains(field.want, field.got) {
			problems = append(problems, fmt.Sprintf("%s %s, want %s", field.name, field.got, strings.Join(field.want, " or ")))
		}
	}
	words := strings.ToLower(f.Summary + " " + f.Cause + " " + f.Fix)
	for _, word := range e.Mentions {
		if !strings.Contains(words, strings.ToLower(word)) {
			problems = append(problems, fmt.Sprintf("summary, cause and fix never say %q", word))
		}
	}
	return problems
}

// lossDifferences needs a finding that has every expected edge.
func (e *expectation) lossDifferences(f *finding.Finding) []string {
	var problems []string
	for _, want := range e.Losses {
		name := edge(want.Holder, want.Grant)
		i := slices.IndexFunc(f.Losses, func(l finding.Loss) bool { return edge(l.Holder, l.Grant) == name })
		got := f.Losses[i]
		if want.State != "" && got.State != want.State {
			problems = append(problems, fmt.Sprintf("%s: state %s, want %s", name, got.State, want.State))
		}
		if want.Removals != nil && got.Removals != *want.Removals {
			problems = append(problems, fmt.Sprintf("%s: %d removals, want %d", name, got.Removals, *want.Removals))
		}
		if want.SecondsWithout != nil && got.SecondsWithout != *want.SecondsWithout {
			problems = append(problems, fmt.Sprintf("%s: %d seconds without, want %d", name, got.SecondsWithout,
				*want.SecondsWithout))
		}
	}
	return problems
}
