package access

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Miss is an Allow statement that would apply to a request but for one thing. Its JSON is a public contract.
type Miss struct {
	Policy    string            `json:"policy"`
	Statement *policy.Statement `json:"statement"`
	// But is that thing: a condition key as the statement spells it, "Principal" or "Resource".
	But string `json:"but"`
	// Wants is what the statement has there, and Has is what the request has. That is empty for a key that is absent.
	Wants []string `json:"wants"`
	Has   []string `json:"has"`
}

// NearestMiss finds the statement that comes closest to allowing a request, on a link that does not allow it. One that
// fails a condition is closer than one that is for another principal or resource. It is nil if there is none.
func NearestMiss(g Graph, r Request) *Miss {
	e := newEvaluation(g, r, nil)
	links := []placedLink{
		{e.identity.Policies, place{layer: fact.IdentityLayer}},
		{e.identity.Boundary, place{layer: fact.BoundaryLayer}},
		{e.target.Policy, place{layer: fact.ResourceLayer}},
	}
	var misses []*Miss
	for _, link := range links {
		if e.say(link.layer, link.Link).allow.truth != no {
			continue
		}
		for _, p := range link.Policies {
			for s := range p.Document.About(r.Action) {
				if failed := e.failures(s, p.Document, link.layer); !s.IsDeny() && len(failed) == 1 {
					failed[0].Policy, failed[0].Statement = p.Name, s
					misses = append(misses, &failed[0])
				}
			}
		}
	}
	if len(misses) == 0 {
		return nil
	}
	failsCondition := func(m *Miss) bool { return m.But != "Principal" && m.But != "Resource" }
	return misses[max(0, slices.IndexFunc(misses, failsCondition))]
}

// failures lists the parts of a statement that surely do not fit the request.
func (e *evaluation) failures(s *policy.Statement, d *policy.Document, layer fact.Layer) []Miss {
	var failed []Miss
	if e.fitsResource(s, d, layer) == no {
		failed = append(failed, Miss{But: "Resource", Wants: slices.Concat(s.Resource, s.NotResource), Has: []string{e.Resource}})
	}
	if e.naming(s, layer).any == no {
		named := slices.Concat(s.Principal["AWS"], s.Principal["Service"], s.Principal["Federated"])
		failed = append(failed, Miss{But: "Principal", Wants: named, Has: []string{e.Principal.Name()}})
	}
	for _, t := range s.Condition.Tests() {
		if e.passes(t, d.HasVariables()) == no {
			values, _ := e.valuesOf(t.Key)
			failed = append(failed, Miss{But: s.Condition.Spelling(t.Key), Wants: t.Values, Has: values})
		}
	}
	return failed
}
