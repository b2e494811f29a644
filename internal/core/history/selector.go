package history

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// selector decides which objects a deletecollection took, from its label and field selectors. Kubernetes' own parser
// would bring its logging and validation packages into every function, so the small grammar is read here.
type selector struct {
	namespace      string
	labels, fields []requirement
	unreadable     bool
}

// requirement is one comma-separated term of a selector: "app", "!app", "app=web" or "app in (web, db)".
type requirement struct {
	key, operator string // the operator is empty for "app", and ! for "!app"
	values        []string
}

var (
	// selectorTerm matches up to the next comma that is outside brackets.
	selectorTerm   = regexp.MustCompile(`(?:\([^)]*\)|[^,])+`)
	existenceTerm  = regexp.MustCompile(`^(!?)\s*([\w./-]+)$`)
	comparisonTerm = regexp.MustCompile(`^([\w./-]+)\s*(==|=|!=|>|<)\s*([\w.:-]*)$`)
	membershipTerm = regexp.MustCompile(`^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$`)
)

func newSelector(call *fact.RBAC) selector {
	labels, labelsRead := parseSelector(call.Selection.Labels)
	fields, fieldsRead := parseSelector(call.Selection.Fields)
	return selector{call.Namespace, labels, fields, call.Unknown || !labelsRead || !fieldsRead}
}

// parseSelector reads the terms that it can, and reports whether that was all of them.
func parseSelector(text string) (all []requirement, complete bool) {
	complete = true
	for _, term := range selectorTerm.FindAllString(strings.TrimSpace(text), -1) {
		term = strings.TrimSpace(term)
		if m := existenceTerm.FindStringSubmatch(term); m != nil {
			all = append(all, requirement{key: m[2], operator: m[1]})
		} else if m := comparisonTerm.FindStringSubmatch(term); m != nil {
			all = append(all, requirement{m[1], m[2], []string{m[3]}})
		} else if m := membershipTerm.FindStringSubmatch(term); m != nil {
			values := strings.Split(strings.Join(strings.Fields(m[3]), ""), ",")
			all = append(all, requirement{m[1], m[2], values})
		} else {
			complete = false
		}
	}
	return all, complete
}

// stateAfter is the state in which the call leaves an object: Absent if it is selected, Present if it is not, and
// Unknown if that cannot be decided. The object is nil if only its name is known.
func (s selector) stateAfter(name string, object *fact.RBAC) finding.State {
	labelsKnown := object != nil && object.LabelsKnown
	switch {
	case !meetsAll(s.fields, []string{"metadata.name=" + name, "metadata.namespace=" + s.namespace}):
		return finding.Present
	case labelsKnown && !meetsAll(s.labels, object.Labels):
		return finding.Present
	case s.unreadable, len(s.labels) > 0 && !labelsKnown:
		return finding.Unknown
	default:
		return finding.Absent
	}
}

// meetsAll reports whether some KEY=VALUE pairs meet every requirement.
func meetsAll(requirements []requirement, pairs []string) bool {
	return !slices.ContainsFunc(requirements, func(r requirement) bool { return !r.isMetBy(pairs) })
}

func (r requirement) isMetBy(pairs []string) bool {
	value, has := valueOf(r.key, pairs)
	switch r.operator {
	case "":
		return has
	case "!":
		return !has
	case "!=", "notin":
		return !has || !slices.Contains(r.values, value)
	case ">":
		return isLess(r.values[0], value)
	case "<":
		return isLess(value, r.values[0])
	default:
		return has && slices.Contains(r.values, value)
	}
}

func valueOf(key string, pairs []string) (string, bool) {
	for _, pair := range pairs {
		if value, found := strings.CutPrefix(pair, key+"="); found {
			return value, true
		}
	}
	return "", false
}

// isLess reports whether two texts are whole numbers, and the first is the smaller.
func isLess(a, b string) bool {
	x, errA := strconv.Atoi(a)
	y, errB := strconv.Atoi(b)
	return errA == nil && errB == nil && x < y
}
