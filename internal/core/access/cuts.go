package access

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// cuts splits the actions and resources of a difference wherever an answer may change within them. A request can be
// lost, though those around it are not, inside a pattern that it must match to be allowed on the first side or to be
// refused on the second. So when s3:* stays and a Deny of s3:Put* is added, s3:* is cut at s3:Put*.
type cuts struct {
	texts   []text
	actions *patternSet
	// targets has the ARNs of the resources whose policies may differ.
	targets []string
	// byAction has what resources has returned.
	byAction map[string]*patternSet
	// statements counts those of the texts, and lookups how often one has been asked about an action.
	statements, lookups int
}

// text is a policy on either side.
type text struct {
	*policy.Document
	// isLater means that it is on the second side. With skipsAllows, its Allow statements cut nothing. With
	// cutsAll, each of its patterns cuts.
	isLater, skipsAllows, cutsAll bool
}

// newCuts reads the links of both sides. One Allow of the principal's own needs no other, so where the difference is
// such an Allow, the others do not cut it.
func newCuts(from, to *side, targets []fact.Resource, ofOwnAllow bool) *cuts {
	var texts []text
	for _, s := range []*side{from, to} {
		for _, link := range s.links(targets) {
			skipsAllows := ofOwnAllow && s == from && link.layer == fact.IdentityLayer
			for _, p := range link.Policies {
				texts = append(texts, text{Document: p.Document, isLater: s == to, skipsAllows: skipsAllows})
			}
		}
	}
	return cutsBy(texts, from, targets)
}

// everyCut also cuts wherever a request can be kept, though those around it are lost.
func everyCut(between *sides) *cuts {
	from := between.from
	targets := from.withTargetsOf(differences(from, between.to))
	var texts []text
	for _, s := range []*side{from, between.to, cmp.Or(between.later, between.to)} {
		for _, link := range s.links(targets) {
			for _, p := range link.Policies {
				texts = append(texts, text{Document: p.Document, cutsAll: true})
			}
		}
	}
	return cutsBy(texts, from, targets)
}

func cutsBy(texts []text, from *side, targets []fact.Resource) *cuts {
	c := &cuts{texts: texts, byAction: map[string]*patternSet{}}
	var actions []string
	for _, t := range c.texts {
		for _, s := range statementsOf(t.Document) {
			cutting, _ := t.cutsOf(&s)
			actions = append(actions, cutting...)
			c.statements++
		}
	}
	// A resource's policy has a say only in its own service's actions, so * is cut at each of those services.
	for _, target := range targets {
		actions = append(actions, serviceOf(target)+":*")
	}
	c.actions = newPatternSet(actions)
	for _, target := range from.targets {
		c.targets = append(c.targets, arnsOf(target)...)
	}
	return c
}

// cutsOf gives the patterns of a statement inside which a request can be lost.
func (t text) cutsOf(s *policy.Statement) (actions, resources []string) {
	switch {
	case t.cutsAll:
		return slices.Concat(s.Action, s.NotAction), slices.Concat(s.Resource, s.NotResource)
	case t.skipsAllows && !s.IsDeny():
		return nil, nil
	case s.IsDeny() == t.isLater:
		return s.Action, s.Resource
	default:
		return s.NotAction, s.NotResource
	}
}

// alike divides actions into groups that get the same answers on any resource: those of one service of which the same
// statements speak. A statement with a hundred actions then costs little more than one with a single action.
func (c *cuts) alike(actions []string) [][]string {
	if len(actions) == 1 {
		return [][]string{actions}
	}
	var groups [][]string
	groupOf := map[string]int{}
	numbers := map[*policy.Statement]int{}
	for _, action := range actions {
		key := []byte(Request{Action: action}.service())
		if hasRuleOfItsOwn(action) {
			key = []byte(strings.ToLower(action))
		}
		for _, t := range c.texts {
			for s := range t.About(action) {
				if numbers[s] == 0 {
					numbers[s] = len(numbers) + 1
				}
				key = strconv.AppendInt(append(key, ' '), int64(numbers[s]), 10)
			}
		}
		i, isKnown := groupOf[string(key)]
		if !isKnown {
			i, groupOf[string(key)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], action)
	}
	return groups
}

// resources gives the patterns that cut the resources of one action.
func (c *cuts) resources(action string) *patternSet {
	if known := c.byAction[action]; known != nil {
		return known
	}
	patterns := slices.Clone(c.targets)
	for _, t := range c.texts {
		for s := range t.About(action) {
			_, resources := t.cutsOf(s)
			for _, resource := range resources {
				patterns = append(patterns, padded(resource), padded(withWildcards(resource)))
			}
		}
	}
	c.byAction[action] = newPatternSet(patterns)
	return c.byAction[action]
}

// withWildcards puts a * in place of each of a pattern's variables.
func withWildcards(pattern string) string {
	if !strings.Contains(pattern, "${") {
		return pattern
	}
	return variable.ReplaceAllString(pattern, "*")
}
