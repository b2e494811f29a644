package explain

import (
	"cmp"
	"fmt"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Link is what one type of policy on a call's path says by itself. Its JSON is a public contract.
type Link struct {
	Type fact.Layer `json:"type"`
	// Name is how a sentence names the link.
	Name string `json:"name"`
	// Outcome goes by the texts that are known. It has no policy where nothing on the link limits the call.
	Outcome
	// Read means that all of the link's policies are known.
	Read bool `json:"read"`
	// Refused marks a link that stands in the call's way. Blamed means that only the error says so.
	Refused bool `json:"refused,omitempty"`
	Blamed  bool `json:"blamed,omitempty"`

	NearestMiss *finding.Miss `json:"nearest_miss,omitempty"`

	// isOptional marks a resource's policy where the caller's own are enough.
	isOptional bool
}

// pathOrder has the links in the order in which a path is shown.
var pathOrder = []fact.Layer{
	fact.SCPLayer, fact.IdentityLayer, fact.BoundaryLayer, fact.OtherLayer, fact.RCPLayer, fact.ResourceLayer,
}

// path gives the links of an answer. Its obstacles are marked only if the call is sure to be refused.
func (q question) path(a access.Answer, obstacles []advice.Obstacle, isRefused bool) []Link {
	var links []Link
	for _, layer := range pathOrder {
		at := slices.IndexFunc(obstacles, func(o advice.Obstacle) bool { return o.Layer == layer })
		if at < 0 && !q.isOnPath(a, layer) {
			continue
		}
		say := a.On(layer)
		link := Link{Type: layer, Name: q.nameOfLink(layer), Outcome: q.word(say.Outcome()), Read: say.IsRead()}
		link.isOptional = layer == fact.ResourceLayer && at < 0 && !q.request.NeedsTargetsPolicy()
		if at >= 0 {
			o := obstacles[at]
			link.Outcome, link.NearestMiss = q.word(o.Outcome), o.Miss
			link.Refused, link.Blamed = isRefused, o.IsUnexplained
			link.Read = link.Read && layer != fact.OtherLayer
		}
		links = append(links, link)
	}
	return links
}

// isOnPath leaves out the policy of a resource that cannot have one, and RCPs where they do not govern the service.
func (q question) isOnPath(a access.Answer, layer fact.Layer) bool {
	_, hasPolicy := q.request.Target()
	if layer == fact.ResourceLayer && !hasPolicy && !q.request.NeedsTargetsPolicy() {
		return false
	}
	return slices.ContainsFunc(a.Path, func(s access.Say) bool { return s.Layer == layer })
}

func (q question) nameOfLink(layer fact.Layer) string {
	return map[fact.Layer]string{
		fact.SCPLayer:      "SCPs",
		fact.IdentityLayer: "the policies of " + string(q.caller.Lifetime.Holder),
		fact.BoundaryLayer: "its permissions boundary",
		fact.OtherLayer:    "a session or endpoint policy",
		fact.RCPLayer:      "RCPs",
		fact.ResourceLayer: q.targetsPolicy(),
	}[layer]
}

// pathLines shows a path, one link to a line.
func pathLines(path []Link) []string {
	if len(path) == 0 {
		return nil
	}
	width := 0
	for _, link := range path {
		width = max(width, len(link.Name))
	}
	lines := []string{"Path:"}
	for _, link := range path {
		mark := ""
		if link.Refused {
			mark = "REFUSED"
		}
		lines = append(lines, fmt.Sprintf("  %-7s  %-*s  %s", mark, width, link.Name, link.says()))
	}
	return lines
}

func (l Link) says() string {
	by := ""
	if l.Policy != "" && l.Policy != l.Name {
		by = " (" + l.Policy + ")"
	}
	switch {
	case l.Blamed:
		return "blamed by the error" + by
	case l.Decision == access.Denied:
		return "a Deny applies" + by
	case l.Decision == access.Unknown:
		return "depends on what is not given" + by
	case l.Decision == access.Allowed && l.Statement != nil:
		return "an Allow applies" + by
	case !l.Read && l.Decision == access.Allowed:
		return "not known, and assumed to allow"
	case !l.Read:
		return "no Allow in what is known" + by
	case l.Decision == access.Allowed:
		return cmp.Or(l.Policy, "no limit")
	case l.isOptional:
		return "no Allow, which it needs only for another account's callers"
	default:
		return "no Allow" + by
	}
}
