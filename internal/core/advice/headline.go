package advice

import (
	"regexp"
	"slices"
	"strings"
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

// Summary says in one sentence what is broken: which calls are denied, who lost what, and for how long.
func Summary(f *finding.Finding) string {
	row, h := kindOf(f.Kind), newHeadline(f)
	text := h.fill(h.withDenial(row.headline)) + h.length(row.length)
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
	// actions are those that were denied.
	actions  []string
	removals int
	longest  time.Duration
}

func newHeadline(f *finding.Finding) headline {
	h := headline{Finding: f, actions: deniedActions(f.Impact)}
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

// namespacedCall matches the key of a Kubernetes call that has a namespace: "list deployments.apps shop".
var namespacedCall = regexp.MustCompile(`^([a-z]+ \S+) (\S+)$`)

// deniedActions words an impact's actions for a sentence that names the cluster by itself. A refused sign-in is left
// out, since "lost access to the cluster" says it better.
func deniedActions(impact finding.Impact) []string {
	var actions []string
	for _, action := range impact.Actions {
		action, _, _ = strings.Cut(action, " on ")
		if verb, requester, isAtTarget := strings.Cut(action, " by "); isAtTarget {
			action = verb + " by " + shortName(requester)
		}
		action = namespacedCall.ReplaceAllString(action, "$1 in $2")
		if !strings.HasPrefix(action, "authenticate as ") && !slices.Contains(actions, action) {
			actions = append(actions, action)
		}
	}
	return actions
}

// withDenial opens a headline with the denied actions, which are what its reader has seen fail. A headline that names
// them itself is left alone. Of several holders, not each need have been denied, so then none is said to be.
func (h headline) withDenial(text string) string {
	rest, startsWithHolder := strings.CutPrefix(text, "$who ")
	isOfRequesters := slices.ContainsFunc(h.Impact.Actions, func(a string) bool { return strings.Contains(a, " by ") })
	switch {
	case isOfRequesters && strings.Contains(text, "$actions"): // the holder is who refused them
		return strings.Replace(text, "$who began to be denied $actions", "Calls to $actions began to be denied", 1)
	case len(h.actions) == 0 || strings.Contains(text, "$actions"):
		return text
	case len(h.holders) == 1 && startsWithHolder && h.isPrincipal():
		return "$who $is denied $actions: it " + rest
	case h.isOver():
		return "Calls to $actions were denied: " + text
	default:
		return "Calls to $actions are denied: " + text
	}
}

// isPrincipal reports whether the first holder makes calls, where a bucket, or a role that is to be assumed, would
// receive them.
func (h headline) isPrincipal() bool {
	principals := []string{fact.Role, fact.User, fact.ServiceAccount, fact.KubeUser}
	loss := h.Losses[0]
	effect := loss.Grant.Type().Effect
	isAnothersCall := effect == fact.Admits || effect == fact.Assigns || loss.Grant.Type() == fact.Federation
	return slices.Contains(principals, loss.Holder.Kind()) && !isAnothersCall
}

// isOver reports whether the calls have stopped failing.
func (h headline) isOver() bool { return h.Status == finding.Resolved || !h.QuietSince.IsZero() }

// fill writes out a headline from the table of kinds.
func (h headline) fill(text string) string {
	values := map[string]string{
		"who":     finding.List(h.holders, namesShown),
		"grants":  finding.List(h.grants, namesShown),
		"them":    "it",
		"tool":    string(h.Tool),
		"cluster": h.Cluster.Name,
		"times":   finding.Count(h.removals, "time"),
		"actions": finding.List(h.actions, namesShown),
		"is":      "is",
		"cannot":  "cannot",
		"keeps":   h.keeps(),
		"lost":    "lost",
		"watched": "is watched",
	}
	if len(h.holders) > 1 {
		values["watched"] = "are watched"
	}
	onlyBoundary := len(h.grants) == 1 && h.Losses[0].Grant.Type().Effect == fact.Limits
	if onlyBoundary {
		values["grants"] = "rights to a permissions boundary"
	}
	values["what"], values["changed"] = values["grants"], h.named(values["grants"])
	if len(h.grants) == 1 && h.Losses[0].Grant.IsCustomerManaged() {
		values["what"] = values["changed"]
	}
	if !onlyBoundary && h.onlyNarrowed() {
		values["what"] = h.narrowed(values["grants"])
	}
	values["what"] += h.forRole()
	if onlyBoundary || len(h.grants) > 1 {
		values["them"] = "them"
	}
	if h.Tool == fact.UnknownTool || h.Tool == fact.SDK {
		values["tool"] = "automation"
	}
	if h.isOver() {
		values["is"], values["cannot"] = "was", "could not"
	}
	if len(h.actions) == 0 {
		values["actions"] = "permission"
	}
	if h.Confidence == finding.Possible {
		values["lost"] = "may have lost"
	}
	return fill(text, values)
}

// forRole names the role that a lone lost annotation had given. It starts with a space, or is empty.
func (h headline) forRole() string {
	if h.Origin.Role == "" || len(h.Losses) != 1 || h.Losses[0].Grant.Type() != fact.IRSA {
		return ""
	}
	return " for " + string(h.Origin.Role)
}

func (h headline) keeps() string {
	switch {
	case h.Status == finding.Resolved:
		return "kept"
	case len(h.holders) > 1:
		return "keep"
	default:
		return "keeps"
	}
}

// named says that a lone managed policy is one. Its name may be any word, and is often its role's.
func (h headline) named(grants string) string {
	if len(h.grants) == 1 && h.Losses[0].Grant.IsManaged() {
		return "the policy " + grants
	}
	return grants
}

// narrowed words the loss of a part of some grants. With no denial to show what that part is, it names the actions.
func (h headline) narrowed(grants string) string {
	text := "part of " + h.named(grants)
	if len(h.actions) == 0 && len(h.Origin.Actions) > 0 {
		text += " (" + finding.List(h.Origin.Actions, namesShown) + ")"
	}
	return text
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
