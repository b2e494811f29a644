package access

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/policy"
)

// withoutNarrower drops each permission that a wider one stands for, and puts the rest in order.
func withoutNarrower(all []Permission) []Permission {
	order := func(a, b Permission) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Given, b.Given))
	}
	slices.SortStableFunc(all, order)
	all = slices.CompactFunc(all, func(a, b Permission) bool { return order(a, b) == 0 })

	var actions, resources []string
	filed := map[[2]string][]Permission{}
	for _, p := range all {
		actions, resources = append(actions, p.Action), append(resources, p.Resource)
		filed[[2]string{p.Action, p.Resource}] = append(filed[[2]string{p.Action, p.Resource}], p)
	}
	widerActions := including(actions, func(wide, narrow string) bool {
		return policy.Includes(strings.ToLower(wide), strings.ToLower(narrow))
	})
	widerResources := including(resources, matchARN)
	return slices.DeleteFunc(all, func(p Permission) bool {
		for _, action := range widerActions[p.Action] {
			for _, resource := range widerResources[p.Resource] {
				if slices.ContainsFunc(filed[[2]string{action, resource}], p.goesWith) {
					return true
				}
			}
		}
		return false
	})
}

// including gives, for each of some patterns, those among them that include it. Of two that include each other, as two
// spellings of an action do, only the first in order counts as the wider.
func including(patterns []string, includes func(wide, narrow string) bool) map[string][]string {
	set, wider := newPatternSet(patterns), map[string][]string{}
	for _, p := range patterns {
		if wider[p] == nil {
			wider[p] = slices.DeleteFunc(set.around(p), func(other string) bool {
				return !includes(other, p) || other > p && includes(p, other)
			})
		}
	}
	return wider
}

// goesWith reports whether another permission, whose action and resource include this one's, is lost at least as
// surely.
func (p Permission) goesWith(wider Permission) bool {
	isOther := wider.Action != p.Action || wider.Resource != p.Resource || wider.Given != p.Given
	isLostAsOften := wider.Given == "" || wider.Given == p.Given
	isLostAsSurely := wider.Has.Decision != Unknown || p.Has.Decision == Unknown
	return isOther && isLostAsOften && isLostAsSurely
}
