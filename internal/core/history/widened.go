package history

import (
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// maxNearMisses is how many later texts are compared with one that was replaced. The index knows nothing of conditions
// or of Deny statements, so it picks every text of a policy in which only those change.
const maxNearMisses = 25

// Widened returns the first later write on the changed edge that allows all that the replaced text did, or nil. The
// text is a policy or a Kubernetes role. If it is not known, any known text will do.
//
// A policy may be rewritten thousands of times and never widened, so only the writes that an index picks are compared.
// After too many of those have fallen short, only the latest write is: the loss may then be dated too long, but it
// still ends once the policy is put right.
func (r *Loss) Widened() *Step { return r.widenedTo(r.Step.Was) }

// IsWidenedBy reports whether a call is the write that Widened gives. It tries that write's own text first, which
// spares the search where the call gave too little.
func (r *Loss) IsWidenedBy(call *fact.Fact) bool {
	written := r.Step.firstLater(func(s *Step) bool { return s.Fact == call || s.Time().After(call.Time) })
	if written == nil || written.Fact != call || !allowsAll(written.Now, r.Step.Was) {
		return false
	}
	return r.Widened() == written
}

// WithAgain is Widened for just some of the replaced text's statements.
func (r *Loss) WithAgain(statements []policy.Statement) *Step {
	return r.widenedTo(contentOf(finding.DocumentOf(statements), ""))
}

func (r *Loss) widenedTo(was Content) *Step {
	edge := r.Step.edge
	next := r.Step.Next()
	if next == nil || allowsAll(next.Now, was) {
		return next // the usual cases need no index
	}
	if edge.texts == nil {
		edge.texts = newTextIndex(edge.Steps)
	}
	candidates := edge.texts.candidates(was)
	s := next
	for range maxNearMisses {
		s = edge.firstAfter(s, candidates...)
		if s == nil || allowsAll(s.Now, was) {
			return s
		}
	}
	if last := edge.Last(); allowsAll(last.Now, was) {
		return last
	}
	return nil
}

// allowsAll reports whether a text is known, and allows all that an earlier one is known to have allowed.
func allowsAll(now, was Content) bool {
	if now.RBAC != nil {
		return was.RBAC == nil || len(access.Withheld(was.RBAC, now.RBAC)) == 0
	}
	return now.Document != nil && !policy.Compare(was.Document, now.Document).Any()
}

// textIndex files an edge's steps, by their indexes, under what their texts allow.
type textIndex struct {
	policies policy.Series
	roles    []int // every step that has a Kubernetes object
	byTarget map[target][]int
}

// target is what a rule of a Kubernetes role is about. Each part is * where the rule does not narrow it.
type target struct{ resource, name string }

func targetsOf(role *fact.RBAC) []target {
	var targets []target
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			if strings.HasPrefix(resource, "*") { // such as */scale
				resource = "*"
			}
			if len(rule.ResourceNames) == 0 {
				targets = append(targets, target{resource, "*"})
			}
			for _, name := range rule.ResourceNames {
				targets = append(targets, target{resource, name})
			}
		}
	}
	return targets
}

func newTextIndex(steps []*Step) *textIndex {
	x := &textIndex{byTarget: map[target][]int{}}
	for i, s := range steps {
		if s.Now.Document != nil {
			x.policies.Add(i, s.Now.Document)
		}
		if s.Now.RBAC != nil {
			x.roles = append(x.roles, i)
			for _, t := range targetsOf(s.Now.RBAC) {
				x.byTarget[t] = append(x.byTarget[t], i)
			}
		}
	}
	return x
}

// candidates returns some sorted lists of steps. Every step that allows all that a text did is in one of them. For a
// role they are the steps that could reach its rarest target.
func (x *textIndex) candidates(was Content) [][]int {
	if len(x.roles) == 0 {
		return x.policies.Candidates(was.Document)
	}
	best, fewest := [][]int{x.roles}, len(x.roles)
	if was.RBAC == nil {
		return best
	}
	for _, t := range targetsOf(was.RBAC) {
		var lists [][]int
		count := 0
		for _, wider := range []target{t, {t.resource, "*"}, {"*", t.name}, {"*", "*"}} {
			lists = append(lists, x.byTarget[wider])
			count += len(x.byTarget[wider])
		}
		if count < fewest {
			best, fewest = lists, count
		}
	}
	return best
}
