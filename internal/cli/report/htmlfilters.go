package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/service"
)

// menu is a filter that matches one data attribute of the cards and rows.
type menu struct {
	Name, Label string
	Choices     []choice
}

type choice struct{ Value, Label string }

// facet is what one card, or one row that is in no card, has for each menu. It is empty where it has nothing.
type facet struct {
	severity, kind, status, account choice
	isCard                          bool
}

func word[T ~string](s T) choice { return choice{string(s), string(s)} }

// changeKind is what the menu of kinds calls a change.
const changeKind = "change"

// menus lists the choices that the page has, with the number of cards for each. A change has only a kind and an
// account, and a row that is in no card only an account.
func menus(r *finding.Report, leftovers []table) []menu {
	var facets []facet
	for i := range r.Findings {
		f := &r.Findings[i]
		facets = append(facets, facet{word(f.Severity), word(f.Kind), word(f.Status), choice{f.Account, f.Where()}, true})
	}
	for i := range r.Changes {
		c := layOut(&r.Changes[i], 0)
		facets = append(facets, facet{kind: word(changeKind), account: choice{c.Account, c.Where()}, isCard: true})
	}
	for _, t := range leftovers {
		for _, row := range t.Rows {
			facets = append(facets, facet{account: word(row.Account)})
		}
	}
	return slices.DeleteFunc([]menu{
		newMenu("severity", "Severity", facets, func(f facet) choice { return f.severity }),
		newMenu("kind", "Kind", facets, func(f facet) choice { return f.kind }),
		newMenu("status", "Status", facets, func(f facet) choice { return f.status }),
		newMenu("account", "Account", facets, func(f facet) choice { return f.account }),
	}, func(m menu) bool { return len(m.Choices) == 0 })
}

func newMenu(name, label string, facets []facet, pick func(facet) choice) menu {
	counts, labels := map[string]int{}, map[string]string{}
	for _, f := range facets {
		c := pick(f)
		labels[c.Value] = cmp.Or(labels[c.Value], c.Label)
		if f.isCard {
			counts[c.Value]++
			labels[c.Value] = fmt.Sprintf("%s · %d", c.Label, counts[c.Value])
		}
	}
	delete(labels, "")
	values := slices.Sorted(maps.Keys(labels))
	slices.SortStableFunc(values, func(a, b string) int { // only severities have a rank
		return finding.Severity(b).Rank() - finding.Severity(a).Rank()
	})
	m := menu{Name: name, Label: label}
	for _, value := range values {
		m.Choices = append(m.Choices, choice{value, labels[value]})
	}
	return m
}

// holders lists everyone whom the page can be narrowed to.
func holders(r *finding.Report, leftovers []table) []string {
	var all []string
	for i := range r.Findings {
		for _, l := range r.Findings[i].Losses {
			all = append(all, namesOfLoss(l)...)
		}
	}
	for i := range r.Changes {
		for _, l := range r.Changes[i].Lost {
			all = append(all, namesOfRow(l)...)
		}
	}
	for _, t := range leftovers {
		for _, row := range t.Rows {
			all = append(all, row.Holder)
		}
	}
	slices.Sort(all)
	return distinct(all)
}

// holderNames are the holders by which the Holder filter finds a part of the page.
type holderNames []string

// String is the value of a data-of attribute: a name to a line.
func (names holderNames) String() string {
	var lines []string
	for _, name := range distinct(names) {
		lines = append(lines, finding.OneLine(name))
	}
	return strings.Join(lines, "\n")
}

// namesOfLoss lets a loss be found by its holder, and by the workloads that ran as the holder.
func namesOfLoss(l finding.Loss) holderNames {
	return append(holderNames{string(l.Holder)}, l.Workloads...)
}

// resourceKinds tells the page's script, in JSON, how the ARNs of each kind of resource begin.
func resourceKinds() (string, error) {
	type kind struct {
		Name    string `json:"name"`
		Service string `json:"service"`
		Prefix  string `json:"prefix"`
	}
	var kinds []kind
	for _, k := range service.Kinds() {
		kinds = append(kinds, kind{k.Name, k.Service.Name, k.Prefix})
	}
	text, err := json.Marshal(kinds)
	return string(text), err
}
