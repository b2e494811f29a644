package policy

import (
	"slices"
	"strings"
)

// Difference is one line of a diff of two documents: actions that have the same resources, principal and condition.
// Each of its actions goes with each of its resources. The JSON tags are the stored format.
type Difference struct {
	// Added is true for what only the new text says, and false for what only the old one said.
	Added     bool     `json:"added,omitempty"`
	Effect    string   `json:"effect"`
	Actions   []string `json:"actions"`
	Resources []string `json:"resources,omitempty"`
	Principal string   `json:"principal,omitempty"`
	Condition string   `json:"condition,omitempty"`
}

// Takes reports whether the line takes something away: it is an Allow that has gone, or a Deny that is new.
func (d Difference) Takes() bool { return d.Added == (d.Effect == effectDeny) }

// Covers reports whether the line speaks of an action.
func (d Difference) Covers(action string) bool {
	return slices.ContainsFunc(d.Actions, func(pattern string) bool { return MatchFold(pattern, action) })
}

// Diff compares two lists of statements by meaning, so that what was only moved or reworded makes no line. The lines
// that take something away come first. An Allow that is narrowed makes two: the old one goes, and the new one is added.
func Diff(before, after []Statement) []Difference {
	oldText, newText := &Document{Statements: before}, &Document{Statements: after}
	lost := lostPermissions(oldText, newText)
	isLost := map[permission]bool{}
	for _, p := range lost {
		isLost[p] = true
	}
	notLost := func(d *Document) []permission {
		return slices.DeleteFunc(d.permissions(), func(p permission) bool { return isLost[p] })
	}
	old, current := notLost(oldText), notLost(newText)
	return slices.Concat(
		differences(withEffect(effectAllow, lost), false),
		differences(withEffect(effectDeny, lost), true),
		differences(uncovered(effectAllow, current, old), true),
		differences(uncovered(effectDeny, old, current), false),
	)
}

// differences gathers each action's resources, and then gives one line to the actions whose resources are the same.
func differences(permissions []permission, added bool) []Difference {
	var actions []permission // each without its resource
	resources := map[permission][]string{}
	for _, p := range permissions {
		resource := p.resource
		p.resource = ""
		if _, seen := resources[p]; !seen {
			actions = append(actions, p)
		}
		resources[p] = append(resources[p], spell(resource)...)
	}
	var lines []Difference
	lineOf := map[permission]int{} // by all but the action
	for _, p := range actions {
		on := sortedSet(resources[p])
		key := permission{p.effect, "", strings.Join(on, "\n"), p.principal, p.condition}
		if _, seen := lineOf[key]; !seen {
			lineOf[key] = len(lines)
			lines = append(lines, Difference{
				Added: added, Effect: p.effect, Resources: on,
				Principal: strings.Join(spell(p.principal), ""), Condition: p.condition,
			})
		}
		line := &lines[lineOf[key]]
		line.Actions = append(line.Actions, spell(p.action)...)
	}
	return lines
}
