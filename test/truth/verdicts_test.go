//go:build truth

package truth

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// One apply has many scenes, which share nothing. To judge the first line of each, its part of the plan is checked by
// itself, and held to what its own holders lost in the account.

var sceneID = regexp.MustCompile(`s\d+n\d+`)

func (sc *scene) has(name string) bool { return sceneID.FindString(name) == sc.id }

// partOf writes a plan with only one scene's resources, and returns its path.
func (s *stack) partOf(whole string, sc *scene) string {
	data, err := os.ReadFile(whole)
	var file map[string]any
	if err != nil || json.Unmarshal(data, &file) != nil {
		s.t.Fatalf("the plan cannot be read: %v", err)
	}
	keep := func(object any, lists ...string) {
		fields, _ := object.(map[string]any)
		for _, key := range lists {
			items, _ := fields[key].([]any)
			fields[key] = slices.DeleteFunc(items, func(item any) bool {
				return !sc.has(item.(map[string]any)["address"].(string))
			})
		}
	}
	keep(file, "resource_changes", "resource_drift")
	state := file["prior_state"].(map[string]any)["values"].(map[string]any)
	keep(state["root_module"], "resources", "child_modules")
	file["planned_values"] = struct{}{}
	data, _ = json.Marshal(file) // it has just been JSON
	return s.save(sc.id+".json", data)
}

// subjects are the tokens that are tried on each trust policy.
var subjects = []string{"repo:a:main", "repo:a:dev", "repo:a:other", "repo:b:main"}

// subjectsIn lists those that a trust policy of the scenes' sort lets in.
func subjectsIn(text string) []string {
	var trust struct {
		Statement []struct {
			Condition map[string]map[string]any
		}
	}
	if json.Unmarshal([]byte(text), &trust) != nil {
		return nil
	}
	var admitted []string
	for operator, keys := range trust.Statement[0].Condition {
		values := strings.Fields(strings.Trim(fmt.Sprint(keys[issuer+":sub"]), "[]"))
		for _, subject := range subjects {
			fits := func(value string) bool {
				isLike, _ := path.Match(value, subject)
				return value == subject || operator == "StringLike" && isLike
			}
			if slices.ContainsFunc(values, fits) {
				admitted = append(admitted, subject)
			}
		}
	}
	return admitted
}

// rightsOf lists what a holder's own edges and its groups' name. A role's has its callers only if they are asked for.
func (p picture) rightsOf(holder string, withCallers bool) []string {
	var all []string
	for e, names := range p.edges {
		if e.holder != holder || e.grant == "trust" && !withCallers {
			continue
		}
		all = append(all, names...)
		if strings.HasPrefix(e.grant, "group/") {
			all = append(all, p.rightsOf(e.grant, false)...)
		}
	}
	return all
}

// find gives the holder of some edge that fits, or "".
func (p picture) find(fits func(edge) bool) string {
	for e := range p.edges {
		if fits(e) {
			return e.holder
		}
	}
	return ""
}

// lostAccess reports whether anyone in the scene may do less after the apply. A renamed role goes on as its new self,
// and an instance profile has the rights of whichever role is in it.
func (sc *scene) lostAccess(before, after picture) bool {
	loses := func(was, is string, withCallers bool) bool {
		left := after.rightsOf(is, withCallers)
		isGone := func(name string) bool { return !slices.Contains(left, name) }
		return !after.holders[is] || slices.ContainsFunc(before.rightsOf(was, withCallers), isGone)
	}
	for holder := range before.holders {
		next := holder
		if sc.nameAfter != "" && holder == "role/"+sc.name() {
			next = after.find(func(e edge) bool { return strings.HasPrefix(e.holder, "role/new") && sc.has(e.holder) })
		}
		if sc.has(holder) && !strings.HasPrefix(holder, "group/") && loses(holder, next, true) {
			return true
		}
	}
	isProfile := func(e edge) bool { return strings.HasPrefix(e.grant, "instance-profile/") && sc.has(e.grant) }
	inProfile := before.find(isProfile)
	return inProfile != "" && loses(inProfile, after.find(isProfile), false)
}

// judge holds one scene's verdict to the truth. A plan that lost nothing may have been a race, of which check says that
// it may lose, but never that it does.
func (s *stack) judge(sc *scene, report *plan.Report, isLost bool, tally map[string]int) {
	isSure := slices.ContainsFunc(report.Lost(), func(row finding.Access) bool { return !row.Possible })
	said, truth := "no loss", "lost nothing"
	if isSure {
		said = "a loss"
	} else if len(report.Changes) > 0 {
		said = "a possible loss"
	}
	if isLost {
		truth = "lost access"
	}
	tally[fmt.Sprintf("changes %s, and were called %s, with %s", truth, report.Verdict, said)]++
	isMissed := isLost && len(report.Changes) == 0 && report.Undecided() == 0
	isAccused := !isLost && (isSure || report.Verdict == plan.TakesAccessAway)
	if isMissed || isAccused {
		s.t.Errorf("%s (%s): it %s, and was called %s: %+v\n--- before\n%s--- after\n%s",
			sc.change, sc.id, truth, report.Verdict, report.Lost(), sc.code(false), sc.code(true))
	}
}
