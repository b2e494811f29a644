package predict

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// world is every holder, edge and managed policy that is known, with what the plans do to each.
type world struct {
	Input
	stacks   []*stack
	holders  map[holderKey]*holder
	links    []*link // in the order in which they were found
	linkOf   map[linkKey]*link
	byGrant  map[grantKey][]*link
	policies map[string]*managedPolicy
	clusters map[grantKey]*cluster
	// observed has the accounts that a snapshot lists whole.
	observed map[string]bool
	past     *past
	// unknownTargets has the resources whose policies were asked for, and that no source shows.
	unknownTargets map[fact.Resource]bool
	// compared remembers what one text loses against another, since a managed policy has many holders.
	compared map[[2]*policy.Document]textLoss
	// hasStale means that some holder goes stale. Without one, no unchanged policy needs parsing.
	hasStale bool

	// losses and gains are the net change.
	losses, gains []*loss
	// These are built when they are first needed: the links by which workloads ran as each role, the holders whose
	// policies name each principal, and the new holders that may each take a deleted one's place.
	runAs     map[*holder][]*link
	namedBy   map[*holder][]string
	newcomers map[likeness][]*holder
	// latest has each holder's latest use, and serviceUses those of its uses that are known only by their service.
	latest      map[*holder]plan.Use
	serviceUses map[*holder][]plan.Use

	unchecked []plan.Unchecked
	notes     []string
}

// place is where a resource makes its calls. Only a holder inside a cluster has a cluster.
type place struct{ account, region, cluster string }

// holderKey has a region only for a holder that is regional.
type holderKey struct {
	place
	name string
}

// grantKey has a region only for a cluster.
type grantKey struct {
	place
	name string
}

type linkKey struct {
	holder *holder
	grant  grantKey
}

// holder is a role, a bucket or the like.
type holder struct {
	place
	name  fact.Holder
	arn   string
	tags  map[string]string
	links []*link
	// complete means that all of its policies are known.
	complete bool
	// managers are the stacks that have it as a resource.
	managers []*stack
	// deleted and created are the resources that delete and create it. A holder that is made again has both.
	deleted, created *resource
	// successor is the principal that takes a deleted one's place under another name, or nil.
	successor *holder
	// replaced lists the principals that the history shows its policy to name in vain, as access.Resource does.
	replaced []string
}

// link is one edge. Most have one part, whose name is empty.
type link struct {
	holder *holder
	grant  fact.Grant
	key    grantKey
	parts  []*part
	change *change
}

// part is the unit that calls write and remove.
type part struct {
	link *link
	name string
	// exists and was say how it is before the apply.
	exists bool
	was    plan.Edge
	// before and after are the resources that have it in their states.
	before, after []claim
	calls         []call
	outcome       outcome
}

// claim is a resource's own description of an edge.
type claim struct {
	by   *resource
	edge plan.Edge
}

// managedPolicy is the text of a managed policy, before and after.
type managedPolicy struct {
	arn              fact.Grant
	before, after    string
	secret, adopted  bool
	attachments      int
	managers         []*stack
	deleted, written *resource
	// blocked means that IAM will refuse the delete.
	blocked bool
}

// cluster is an EKS cluster that a plan manages.
type cluster struct {
	modeBefore, modeAfter fact.AuthMode
	deleted, written      *resource
	// mapped means that the content of aws-auth is known.
	mapped bool
}

func newWorld(in Input) *world {
	w := &world{
		Input: in, holders: map[holderKey]*holder{}, linkOf: map[linkKey]*link{}, byGrant: map[grantKey][]*link{},
		policies: map[string]*managedPolicy{}, clusters: map[grantKey]*cluster{}, observed: map[string]bool{},
		compared: map[[2]*policy.Document]textLoss{},

		unknownTargets: map[fact.Resource]bool{},
	}
	fallback := cmp.Or(in.Account, soleAccount(in))
	for _, p := range in.Plans {
		w.stacks = append(w.stacks, newStack(p, cmp.Or(p.Account, fallback)))
	}
	// What a resource manages is read before what it only sees, so that the manager's description is the one kept.
	w.eachResource(w.readStates)
	w.eachResource(w.readSeen)
	for _, s := range w.stacks {
		for _, e := range s.Seen {
			w.partOf(place{account: s.account}, e).see(e)
		}
		for _, p := range s.Texts {
			w.policy(p.ARN).see(p.Text, p.Secret)
		}
	}
	return w
}

// soleAccount is the one account that the plans or, failing them, the other sources are of. It is empty if there are
// several.
func soleAccount(in Input) string {
	var ofPlans, ofSnapshot, ofHistory []string
	for _, p := range in.Plans {
		ofPlans = append(ofPlans, p.Account)
	}
	for _, f := range in.Snapshot {
		ofSnapshot = append(ofSnapshot, f.Account)
	}
	for _, s := range in.Subjects {
		ofHistory = append(ofHistory, s.Account)
	}
	for _, accounts := range [][]string{ofPlans, ofSnapshot, ofHistory} {
		accounts = slices.Compact(slices.DeleteFunc(accounts, func(a string) bool { return a == "" }))
		if len(accounts) == 1 {
			return accounts[0]
		}
	}
	return ""
}

func (w *world) eachResource(do func(*resource)) {
	for _, s := range w.stacks {
		for _, r := range s.resources {
			do(r)
		}
	}
}

// holder finds a holder, or adds it.
func (w *world) holder(at place, name fact.Holder) *holder {
	switch name.Kind() {
	case fact.Role, fact.User, fact.Group, fact.Bucket, fact.OIDCProvider:
		at = place{account: at.account}
	}
	key := holderKey{at, name.Key()}
	h := w.holders[key]
	if h == nil {
		h = &holder{place: at, name: name}
		w.holders[key] = h
	}
	return h
}

func keyOfGrant(at place, g fact.Grant) grantKey {
	if g.Type() != fact.ClusterAccess {
		at.region = ""
	}
	return grantKey{at, g.Key()}
}

// partOf finds the part that an edge describes, or adds it.
func (w *world) partOf(at place, e plan.Edge) *part {
	h := w.holder(place{cmp.Or(e.Account, at.account), at.region, e.Cluster}, e.Holder)
	key := linkKey{h, keyOfGrant(at, e.Grant)}
	l := w.linkOf[key]
	if l == nil {
		l = &link{holder: h, grant: e.Grant, key: key.grant}
		w.linkOf[key] = l
		w.links = append(w.links, l)
		w.byGrant[key.grant] = append(w.byGrant[key.grant], l)
		h.links = append(h.links, l)
	}
	for _, p := range l.parts {
		if p.name == e.Part {
			return p
		}
	}
	p := &part{link: l, name: e.Part, was: plan.Edge{Holder: e.Holder, Grant: e.Grant, Part: e.Part}}
	l.parts = append(l.parts, p)
	return p
}

// see records that the part is there before the apply. The first description stays, and later ones only fill it in.
func (p *part) see(e plan.Edge) {
	if !p.exists {
		p.exists, p.was = true, e
	}
	p.was.Text = cmp.Or(p.was.Text, e.Text)
	p.was.Secret = p.was.Secret || e.Secret
}

func (w *world) policy(arn fact.Grant) *managedPolicy {
	p := w.policies[arn.Key()]
	if p == nil {
		p = &managedPolicy{arn: arn}
		w.policies[arn.Key()] = p
	}
	return p
}

func (p *managedPolicy) see(text string, secret bool) {
	p.before = cmp.Or(p.before, text)
	p.secret = p.secret || secret
}

func (w *world) cluster(key grantKey) *cluster {
	if w.clusters[key] == nil {
		w.clusters[key] = &cluster{}
	}
	return w.clusters[key]
}

// isGone reports whether the holder is not there after the apply.
func (h *holder) isGone() bool { return h.deleted != nil && h.created == nil }

// isNew reports whether the holder is not there before the apply.
func (h *holder) isNew() bool { return h.created != nil && h.deleted == nil }

func (h *holder) managedBy(s *stack) bool { return slices.Contains(h.managers, s) }

func (h *holder) isPrincipal() bool { return h.name.Kind() == fact.Role || h.name.Kind() == fact.User }

func (h *holder) isIAM() bool { return h.isPrincipal() || h.name.Kind() == fact.Group }

// arnOrGuess is the holder's ARN. Where no source gives it, an IAM holder's is made with no path.
func (h *holder) arnOrGuess() string {
	if h.arn != "" || !h.isIAM() {
		return h.arn
	}
	return h.principal().ARN
}

func (h *holder) principal() fact.Requester {
	return access.PrincipalIn(fact.PartitionOfARNs(h.arn), h.accountInARNs(), h.name)
}

// accountInARNs is the holder's account as a template's policies spell it, and accountOf is the reverse.
func (h *holder) accountInARNs() string { return cmp.Or(h.account, policy.UnknownAccount) }

func accountOf(inARN string) string { return strings.TrimPrefix(inARN, policy.UnknownAccount) }

func compareHolders(a, b *holder) int {
	return cmp.Or(cmp.Compare(a.account, b.account), cmp.Compare(a.name, b.name), cmp.Compare(a.region, b.region),
		cmp.Compare(a.cluster, b.cluster))
}

func compareLinks(a, b *link) int {
	return cmp.Or(
		strings.Compare(a.key.account, b.key.account), strings.Compare(string(a.holder.name), string(b.holder.name)),
		strings.Compare(a.key.name, b.key.name), strings.Compare(a.holder.region, b.holder.region))
}
