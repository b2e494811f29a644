package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"holdfast/internal/core/finding"
)

// menu is a filter that matches one data attribute of the cards and rows.
type menu struct {
	Name, Label string
	Choices     []choice
}

type choice struct{ Value, Label string }

// menus lists the choices that the page has, with the number of findings for each. Rows that are in no finding have
// only an account.
func menus(findings []finding.Finding, leftovers []table) []menu {
	of := func(name, label string, pick func(*finding.Finding) choice, others ...string) menu {
		counts, labels := map[string]int{}, map[string]string{}
		for _, value := range others {
			counts[value] = 0
		}
		for i := range findings {
			c := pick(&findings[i])
			counts[c.Value]++
			labels[c.Value] = fmt.Sprintf("%s · %d", c.Label, counts[c.Value])
		}
		delete(counts, "")
		values := slices.Sorted(maps.Keys(counts))
		slices.SortStableFunc(values, func(a, b string) int { // only severities have a rank
			return finding.Severity(b).Rank() - finding.Severity(a).Rank()
		})
		m := menu{Name: name, Label: label}
		for _, value := range values {
			m.Choices = append(m.Choices, choice{value, cmp.Or(labels[value], value)})
		}
		return m
	}
	var accounts []string
	for _, t := range leftovers {
		for _, r := range t.Rows {
			accounts = append(accounts, r.Account)
		}
	}
	word := func(s string) choice { return choice{s, s} }
	return slices.DeleteFunc([]menu{
		of("severity", "Severity", func(f *finding.Finding) choice { return word(string(f.Severity)) }),
		of("kind", "Kind", func(f *finding.Finding) choice { return word(string(f.Kind)) }),
		of("status", "Status", func(f *finding.Finding) choice { return word(string(f.Status)) }),
		of("account", "Account", func(f *finding.Finding) choice { return choice{f.Account, f.Where()} }, accounts...),
	}, func(m menu) bool { return len(m.Choices) == 0 })
}

// holders lists everyone whom the page can be narrowed to.
func holders(findings []finding.Finding, leftovers []table) []string {
	var all []string
	for i := range findings {
		for _, l := range findings[i].Losses {
			all = append(all, string(l.Holder))
		}
	}
	for _, t := range leftovers {
		for _, r := range t.Rows {
			all = append(all, r.Holder)
		}
	}
	slices.Sort(all)
	return distinct(all)
}
