package detect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/policy"
)

// A step can remove a policy and take nothing away, because its run put the same statements somewhere else. This file
// works out what a run really took, by comparing the graph before its first step on the holder with the graph after its
// last.

// net is what one loss took that its run did not give back. The zero value is nothing.
type net struct {
	takings []taking
	// whole means that the grant is lost by its name, since its text is not known or it has none.
	whole bool
	// possible means that a text which is not known may make up for it. Unread names the new ones.
	possible bool
	unread   []string
}

// taking is what one principal lost: the holder itself, or one that the holder's policy named.
type taking struct {
	principal   fact.Requester
	permissions []access.Permission
}

func (n net) any() bool { return n.whole || len(n.takings) > 0 }

func (n net) permissions() []access.Permission {
	var all []access.Permission
	for _, t := range n.takings {
		all = append(all, t.permissions...)
	}
	return all
}

// graph is the links at a time, with the holder's own at another. What a run does to other holders may come a little
// later.
type graph struct {
	history.Graph
	own   *history.Holdings
	ownAt time.Time
}

func (r *review) graphAt(t time.Time, undo *history.Step) graph {
	return graph{history.Graph{Index: r.Histories, At: t, Undo: undo}, r.Histories.Holdings(r.life), t}
}

// Identity implements access.Graph.
func (g graph) Identity(principal string) access.Identity {
	holder, _ := fact.HolderOfARN(principal)
	arn, _ := fact.ParseARN(principal)
	if g.isOwn(arn.Account, holder) {
		return g.own.Identity(g.ownAt, g.Undo)
	}
	return g.Graph.Identity(principal)
}

// Resource implements access.Graph.
func (g graph) Resource(target fact.Resource) access.Resource {
	if g.isOwn(target.Account, target.Holder) && (!target.Holder.IsResource() || target == g.target()) {
		return g.own.Resource(g.ownAt, g.Undo)
	}
	return g.Graph.Resource(target)
}

func (g graph) isOwn(account string, h fact.Holder) bool {
	return account == g.own.Lifetime.Account && h.Key() == g.own.Lifetime.Holder.Key()
}

// principal and target are the holder, as a request names it.
func (g graph) principal() fact.Requester {
	life := g.own.Lifetime
	return access.PrincipalIn(g.target().Partition, life.Account, life.Holder)
}

func (g graph) target() fact.Resource {
	life, first := g.own.Lifetime, g.own.Lifetime.Facts[0]
	if life.Holder.IsResource() {
		return first.Resource()
	}
	partition := cmp.Or(fact.PartitionOfARNs(life.ARN, first.Actor.Principal), "aws")
	return fact.Resource{Holder: life.Holder, Partition: partition, Account: life.Account}
}

// run is one run's steps on the holder's links, in order, with the graphs on both sides of them.
type run struct {
	steps         []*history.Step
	before, after graph
	// nets has what each of its losses took. It is worked out for all of them at once.
	nets map[*loss]net
	// within, if it is set, has the only statements whose part of the holder's own loss is wanted.
	within *access.Reach
}

// runOf finds the steps that belong with one. A snapshot's are a run by themselves.
func (r *review) runOf(step *history.Step) *run {
	if known := r.runs[step.Fact]; known != nil {
		return known
	}
	reach := owner.RunSpan(*r.windows)
	var steps []*history.Step
	for _, s := range stepsAfter(r.links.Steps(), step.Time().Add(-reach)) {
		if s.Time().Sub(step.Time()) > reach {
			break
		}
		if s.Action != history.Rejected && (s.Fact == step.Fact || s.Fact.InRun() && r.inOneRun(s.Fact, step.Fact)) {
			steps = append(steps, s)
		}
	}
	if len(steps) == 0 {
		steps = append(steps, step)
	}
	found := &run{steps: steps, before: r.graphAt(justBefore(steps[0].Time()), nil)}
	found.after = r.graphAt(steps[len(steps)-1].Time(), nil)
	found.after.At = found.after.ownAt.Add(r.windows.RunPause.D())
	for _, s := range steps {
		r.runs[s.Fact] = found
	}
	return found
}

// inOneRun asks about the runs only where a pause leaves it open, since the deployment keeps each answer.
func (r *review) inOneRun(a, b *fact.Fact) bool {
	if !r.Owners.SameSession(a, b) {
		return false
	}
	return a.Time.Sub(b.Time).Abs() <= r.windows.RunPause.D() || r.Owners.SameRun(a, b)
}

// netOf works out what a loss on a holder's edges took.
func (r *review) netOf(l *loss) net {
	switch edge := l.Grant.Type(); {
	case l.Step.After == finding.Unknown:
		return net{whole: true, possible: true}
	case l.isLink() && l.Step.Action == history.Granted:
		return r.netOfMove(l)
	case !edge.DecidesCalls() && edge.Effect != fact.Admits:
		return net{whole: !r.mendedInRun(l)}
	case l.Replaced != nil: // the predecessor's last steps are its teardown, so this one is compared by itself
		at := l.Time().Add(r.windows.RunPause.D())
		return r.nets(&run{before: r.graphAt(at, l.Step), after: r.graphAt(at, nil)}, []*loss{l})[l]
	}
	found := r.runOf(l.Step)
	if found.nets == nil {
		found.nets = r.nets(found, r.lossesIn(found))
	}
	return found.nets[l]
}

// lossesIn lists the losses of a run's steps.
func (r *review) lossesIn(found *run) []*loss {
	first, _ := slices.BinarySearchFunc(r.losses, found.steps[0].Time(), func(l *loss, t time.Time) int {
		return l.Time().Compare(t)
	})
	var losses []*loss
	for _, l := range r.losses[first:] {
		if l.Time().After(found.after.ownAt) {
			break
		}
		if r.runs[l.Step.Fact] == found && l.Replaced == nil {
			losses = append(losses, l)
		}
	}
	return losses
}

// nets compares a run's two graphs, and gives each permission that is lost to one of its losses.
func (r *review) nets(found *run, losses []*loss) map[*loss]net {
	nets := map[*loss]net{}
	ofOwn := slices.ContainsFunc(losses, func(l *loss) bool { return l.Grant.Type().DecidesCalls() })
	ofNamed := slices.ContainsFunc(losses, func(l *loss) bool { return l.Grant.Type().Effect == fact.Admits })
	blame := &blamer{losses: losses, before: found.before, byPolicy: map[string][]*loss{}}
	for _, t := range r.takings(found, ofOwn, ofNamed) {
		for _, p := range t.permissions {
			if l := blame.lossOf(t.principal, p); l != nil {
				n := nets[l]
				n.add(t.principal, p)
				nets[l] = n
			}
		}
	}
	var gained []string
	for _, name := range onlyIn(unreadIn(found.after), unreadIn(found.before)) {
		gained = append(gained, fact.Grant(name).Short())
	}
	gainsAny := slices.ContainsFunc(found.steps, func(s *history.Step) bool { return s.Action == history.Granted })
	for _, l := range losses {
		n := nets[l]
		if l.Grant.Type().Effect == fact.Gives {
			n.unread = gained
		}
		n.whole = r.isLostUnread(l, found)
		n.possible = len(n.unread) > 0 || n.whole && gainsAny
		nets[l] = n
	}
	return nets
}

// blamer finds which of a run's losses took a permission.
type blamer struct {
	losses   []*loss
	before   graph
	byPolicy map[string][]*loss
}

// lossOf picks a loss on the policy that now refuses a permission, or else on the one that had allowed it. If the run
// wrote that policy more than once, it is the last write whose earlier text allowed it.
func (b *blamer) lossOf(principal fact.Requester, p access.Permission) *loss {
	isIdentity := principal == b.before.principal() && !isAboutHolder(p, b.before)
	for _, name := range []string{p.Has.Policy, p.Had.Policy, anyPolicyOf(isIdentity)} {
		candidates := b.on(name)
		if len(candidates) == 0 {
			continue
		}
		for _, l := range slices.Backward(candidates[1:]) {
			if name == p.Had.Policy && p.IsAllowedBy(l.Step.Was.Document) {
				return l
			}
		}
		return candidates[0]
	}
	return nil
}

func (b *blamer) on(name string) []*loss {
	found, isKnown := b.byPolicy[name]
	if !isKnown {
		found = slices.DeleteFunc(slices.Clone(b.losses), func(l *loss) bool { return !isOnPolicy(l, name) })
		b.byPolicy[name] = found
	}
	return found
}

// The names that stand for any policy of the holder's own, and for any that says who may use it.
const (
	anyIdentityPolicy = "any identity policy"
	anyResourcePolicy = "any resource policy"
)

func anyPolicyOf(isIdentity bool) string {
	if isIdentity {
		return anyIdentityPolicy
	}
	return anyResourcePolicy
}

func isAboutHolder(p access.Permission, g graph) bool {
	target, _ := access.Request{Action: p.Action, Resource: p.Resource}.Target()
	return target.Holder.Key() == g.own.Lifetime.Holder.Key()
}

// isOnPolicy reports whether a loss is of the policy that a graph gives some name: a grant, which may be followed by
// the group that has it, or by the policy that a boundary is set to.
func isOnPolicy(l *loss, name string) bool {
	grant, group, _ := strings.Cut(name, " of ")
	grant, _, _ = strings.Cut(grant, " ")
	switch name {
	case anyIdentityPolicy:
		return l.Grant.Type().DecidesCalls()
	case anyResourcePolicy:
		return l.Grant.Type().Effect == fact.Admits
	default:
		isThroughIt := strings.EqualFold(group, l.Through) || group == "" && !l.throughGroup()
		return strings.EqualFold(grant, string(l.Grant)) && isThroughIt || strings.EqualFold(group, string(l.Grant))
	}
}

func (n *net) add(principal fact.Requester, p access.Permission) {
	if last := len(n.takings) - 1; last < 0 || n.takings[last].principal != principal {
		n.takings = append(n.takings, taking{principal: principal})
	}
	last := &n.takings[len(n.takings)-1]
	last.permissions = append(last.permissions, p)
}

// takings asks what the holder lost of its own, and what was lost by each principal that its policy named.
func (r *review) takings(found *run, ofOwn, ofNamed bool) []taking {
	var all []taking
	if ofOwn && r.subject.Kind == fact.OfHolder {
		holder := found.before.principal()
		all = append(all, taking{holder, access.LostWithin(found.within, found.before, found.after, holder)})
	}
	if !ofNamed {
		return all
	}
	target := found.before.target()
	for _, principal := range access.MayLose(found.before.Resource(target), found.after.Resource(target)) {
		if !r.isGoneBy(principal, found.after.At.Add(r.windows.Survive.D())) {
			lost := access.LostOn(target, found.before, found.after, principal)
			all = append(all, r.withoutMigrated(taking{principal, lost}, found.after))
		}
	}
	return all
}

// isGoneBy reports whether a principal is known to have been deleted by some time, and not made again.
func (r *review) isGoneBy(principal fact.Requester, t time.Time) bool {
	subject, isHolder := subjectOf(principal.ARN)
	if !isHolder {
		return false
	}
	life := r.Histories.Timeline(subject).At(t)
	return life != nil && !life.Survives(t, 0) && r.Histories.Successor(life) == nil
}

// subjectOf gives the history of the role or user that an ARN names.
func subjectOf(principal string) (fact.Subject, bool) {
	holder, isHolder := fact.HolderOfARN(principal)
	arn, _ := fact.ParseARN(principal)
	return fact.HolderSubject(arn.Account, holder), isHolder && holder.Name() != "*"
}

func unreadIn(g graph) []string { return g.own.Identity(g.ownAt, g.Undo).Policies.Unread() }

// isLostUnread reports whether a loss took a text that is not known, and that the holder had before the run and not
// after. A write that may be its edge's first is taken to lose nothing.
func (r *review) isLostUnread(l *loss, found *run) bool {
	if !l.Unread || l.Back != nil && !l.Back.Time().After(found.after.ownAt) {
		return false
	}
	first := l.Step
	for first.Previous() != nil && r.runs[first.Previous().Fact] == found {
		first = first.Previous()
	}
	if l.Step.Action == history.Removed {
		return first.Before == finding.Present
	}
	isLimit := l.Grant.Type().Effect == fact.Limits
	return first == l.Step && (isLimit || first.Before == finding.Present && l.Resumes == nil)
}

// netOfMove is what a workload's old role had and its new one lacks.
func (r *review) netOfMove(l *loss) net {
	before := history.Graph{Index: r.Histories, At: justBefore(l.Time().Add(-r.windows.RunPause.D()))}
	after := history.Graph{Index: r.Histories, At: l.Time().Add(r.windows.RunPause.D())}
	had, has := before.Identity(l.Step.Was.Policy), after.Identity(l.Step.Now.Policy)
	role := fact.Requester{ARN: fact.PlainARN(l.Step.Now.Policy)}
	change := access.Diff(access.Links{Caller: had}, access.Links{Caller: has}, role)
	n := net{whole: len(change.LostUnread) > 0 || !had.Policies.Complete}
	for _, p := range change.Lost {
		n.add(role, p)
	}
	n.possible = len(change.GainedUnread) > 0 || !has.Policies.Complete || !had.Policies.Complete
	return n
}

// remainder is what is still lost of a net at a later time.
func (r *review) remainder(l *loss, n net, t time.Time) net {
	left := net{whole: n.whole && l.Covers(t), possible: n.possible, unread: n.unread}
	if l.isLink() && !l.Covers(t) {
		return left
	}
	for _, taken := range n.takings {
		for _, p := range r.laterAt(t, taken.principal).StillLost(taken.permissions) {
			left.add(taken.principal, p)
		}
	}
	return left
}

// laterAt reads the graph at a time as a principal sees it. The present one is kept, since every loss is held to it.
func (r *review) laterAt(t time.Time, principal fact.Requester) *access.Later {
	isPresent := t.Equal(r.now)
	if known := r.present[principal]; known != nil && isPresent {
		return known
	}
	g := r.graphAt(t, nil)
	later := access.NewLater(g, principal, g.target())
	if isPresent {
		if r.present == nil {
			r.present = map[fact.Requester]*access.Later{}
		}
		r.present[principal] = later
	}
	return later
}

// endOf finds the step after which nothing of a net is still lost, or nil.
func (r *review) endOf(l *loss, n net) *history.Step {
	if len(n.takings) == 0 || l.isLink() {
		return l.Back
	}
	var terms []string
	for _, taken := range n.takings {
		terms = append(terms, access.ScopedTerms(taken.principal, taken.permissions)...)
	}
	return r.firstStep(l.Time(), terms, l.Back, func(t time.Time) bool { return !r.remainder(l, n, t).any() })
}

// narrowing sums up for a sentence what a principal's own policies no longer allow. It is nil if that is nothing.
func (n net) narrowing() *finding.Narrowing {
	var actions, resources []string
	for _, p := range n.permissions() {
		actions, resources = append(actions, p.Action), append(resources, p.Resource)
	}
	slices.Sort(actions)
	slices.Sort(resources)
	return narrowingOf(policy.Lost{Actions: slices.Compact(actions), Resources: slices.Compact(resources)})
}
