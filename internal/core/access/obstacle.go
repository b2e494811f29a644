package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Obstacle is a link that refuses a request. Its Outcome has the Deny that applies, if one does. Otherwise it names
// the boundary, or the SCPs of the level, that has no Allow.
type Obstacle struct {
	Outcome
	// Miss would allow the request but for one thing. It may be nil.
	Miss *finding.Miss
	// Allow is the least that the link lacks. It is nil where no statement should be added, as against a Deny or a guard.
	Allow *policy.Statement
	// IsUnexplained means that AWS blamed the link, and that its known texts do not show why.
	IsUnexplained bool
}

// Obstacles lists the links that refuse a request by the texts that are known, in the order of the path. Refusal is
// what AWS said of the call, or nil if it is not known to have been made. It settles what the texts leave undecided,
// and the link that it blames is listed whatever they say.
//
// IsMendable means that Decide allows the request, by those texts, once each obstacle has its Allow.
func Obstacles(g Graph, r Request, refusal *fact.Denial) (all []Obstacle, isMendable bool) {
	e := newEvaluation(g, r, nil)
	if _, isFixed := e.fixedByAWS(); isFixed {
		return nil, false
	}
	path := e.settled(e.path(), refusal)
	lacking := e.lacking(path, refusal)
	for _, link := range path {
		isUnallowed := link.allow.truth == no && link.Layer == fact.SCPLayer || slices.Contains(lacking, link.Layer)
		switch {
		case link.deny.truth == yes:
			all = append(all, Obstacle{Outcome: link.Outcome()})
		case isUnallowed:
			all = append(all, e.obstacleAt(link))
		}
	}
	if blamed, isListed := e.blamed(path, all, refusal); !isListed {
		all = append(all, blamed)
	}
	return all, e.isAllowedWith(all, refusal)
}

// settled decides the statements whose conditions are undecided, by what AWS said. A Deny is reported before a missing
// Allow, so a message that blames the latter shows that no Deny applied.
func (e *evaluation) settled(path []Say, refusal *fact.Denial) []Say {
	if refusal == nil {
		return path
	}
	isExplicit, blamed := refusal.Reason == fact.ReasonExplicit, refusal.Blames()
	hangsOnAllow := !isExplicit && e.Resource != "" && e.permission(path, false).truth == maybe
	for i := range path {
		link := &path[i]
		mayBeBlamed := blamed == "" || blamed == link.Layer
		switch {
		case link.deny.truth != maybe:
		case isExplicit && mayBeBlamed:
			link.deny.truth = yes
		case refusal.Reason != "" && !isExplicit:
			link.deny.truth = no
		}
		if hangsOnAllow && mayBeBlamed && link.allow.truth == maybe {
			link.allow.truth, link.named.truth, link.unbounded.truth = no, no, no
		}
	}
	return path
}

// lacking lists which of the caller's policies, its boundary and the resource's policy need an Allow.
func (e *evaluation) lacking(path []Say, refusal *fact.Denial) []fact.Layer {
	if e.permission(path, false).truth != no {
		return nil
	}
	identity, boundary, target := on(path, fact.IdentityLayer), on(path, fact.BoundaryLayer), on(path, fact.ResourceLayer)
	var layers []fact.Layer
	if boundary.allow.truth == no && boundary.IsRead() {
		layers = append(layers, fact.BoundaryLayer)
	}
	isOwnAccount := e.Principal.ARN != "" && e.ResourceAccount() == e.account()
	lacksOwn := identity.allow.truth == no && (!isOwnAccount || target.named.truth == no)
	lacksTargets := e.needsTarget && target.allow.truth == no && target.IsRead()
	if lacksOwn && !e.needsTarget { // either side would do
		lacksTargets = e.isMeantToAdmit(identity, target, refusal)
	}
	if lacksTargets {
		layers = append(layers, fact.ResourceLayer)
	}
	// Within one account, a resource's policy that names the caller is enough.
	if lacksOwn && (!isOwnAccount || !lacksTargets) {
		layers = append(layers, fact.IdentityLayer)
	}
	return layers
}

// isMeantToAdmit reports whether the resource's policy is the one to mend: AWS blamed it, or it nearly allows the
// caller and the caller's own policies do not.
func (e *evaluation) isMeantToAdmit(identity, target Say, refusal *fact.Denial) bool {
	if refusal != nil && refusal.Blames() == fact.ResourceLayer {
		return true
	}
	near := e.nearestMiss(target)
	if near == nil || e.nearestMiss(identity) != nil {
		return false
	}
	return near.But != finding.ButPrincipal || near.NamesPredecessor()
}

// obstacleAt describes a link that has no Allow for the request.
func (e *evaluation) obstacleAt(link Say) Obstacle {
	o := Obstacle{Outcome: Outcome{Decision: NotAllowed, Layer: link.Layer}}
	if link.Layer == fact.SCPLayer || link.Layer == fact.BoundaryLayer {
		var names []string
		for _, p := range link.policies {
			names = append(names, p.Name)
		}
		o.Policy = strings.Join(names, ", ")
	}
	if link.Layer == fact.SCPLayer {
		return o
	}
	near := e.nearestMiss(link)
	if near != nil {
		o.Miss = &near.Miss
	}
	o.Allow = e.narrowestAllow(link.Layer, near)
	return o
}

// blamed describes the link that a refusal blames, and reports whether some obstacles account for that already.
func (e *evaluation) blamed(path []Say, obstacles []Obstacle, refusal *fact.Denial) (o Obstacle, isListed bool) {
	if refusal == nil || refusal.Reason == "" {
		return o, true
	}
	o = Obstacle{Outcome: Outcome{Decision: DecisionOf(refusal), Layer: refusal.Blames()}, IsUnexplained: true}
	if o.Decision == NotAllowed && o.Layer == fact.ResourceLayer && !on(path, o.Layer).IsRead() {
		o.Allow = e.narrowestAllow(o.Layer, nil)
	}
	o.Policy = refusal.Policy
	return o, slices.ContainsFunc(obstacles, func(other Obstacle) bool { return other.Explains(refusal) })
}

// Explains reports whether the obstacle is on the link, and refuses in the way, that AWS's message says.
func (o Obstacle) Explains(refusal *fact.Denial) bool {
	return o.Decision == DecisionOf(refusal) && (refusal.Blames() == "" || o.Layer == refusal.Blames())
}

// DecisionOf is the decision that AWS's own message reports.
func DecisionOf(refusal *fact.Denial) Decision {
	if refusal.Reason == fact.ReasonExplicit {
		return Denied
	}
	return NotAllowed
}

// isAllowedWith decides the request again, with each obstacle's Allow added to its link.
func (e *evaluation) isAllowedWith(obstacles []Obstacle, refusal *fact.Denial) bool {
	mended := *e
	links := map[fact.Layer]*Link{
		fact.IdentityLayer: &mended.identity.Policies,
		fact.BoundaryLayer: &mended.identity.Boundary,
		fact.ResourceLayer: &mended.target.Policy,
	}
	for _, o := range obstacles {
		if o.Allow == nil {
			return false
		}
		link := links[o.Layer]
		link.Policies = append(slices.Clip(link.Policies), Policy{Document: policy.Read(o.Allow.Text())})
		if o.Layer == fact.ResourceLayer && e.Principal.ARN != "" {
			mended.target.Replaced = nil // AWS looks up each principal again when a policy is written
		}
	}
	return len(obstacles) > 0 && mended.combine(mended.settled(mended.path(), refusal), false).Decision == Allowed
}

// Scope lists the resources on which the caller's own policies allow a request's action, as they spell them.
func Scope(g Graph, r Request) []string {
	var scope []string
	for _, p := range newEvaluation(g, r, nil).identity.Policies.Policies {
		for s := range p.Document.About(r.Action) {
			if !s.IsDeny() {
				scope = append(scope, scopeOf(s)...)
			}
		}
	}
	slices.Sort(scope)
	return slices.Compact(scope)
}

func scopeOf(s *policy.Statement) []string {
	resources := slices.Clone(s.Resource)
	if len(s.NotResource) > 0 {
		resources = []string{"all but " + strings.Join(s.NotResource, ", ")}
	}
	for i := range resources {
		for _, t := range s.Condition.Tests() {
			resources[i] += " (if " + t.String() + ")"
		}
	}
	return resources
}
