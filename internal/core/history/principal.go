package history

import (
	"maps"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// principal is an Access while the cluster's facts are being replayed.
type principal struct {
	Access

	mapped bool         // aws-auth is known to have a mapping for it that the authenticator can use
	entry  *accessEntry // nil while it has none
	// What it last had, which a lockout shows so that it can be put back.
	mapping   fact.Mapping
	lastEntry fact.Entry
	entryARN  string
	scopes    map[string]fact.AccessScope
	// adders are the writes of which one must have added its mapping, where the log does not show which.
	adders []*fact.Fact
}

// accessEntry is the state of an EKS access entry.
type accessEntry struct {
	stale    bool            // its role was created again, and it is bound to the old one's id
	noGroups bool            // it was seen to be made with no Kubernetes groups, so only its policies give rights
	policies map[string]bool // false for one that was taken off
}

// associated lists the access policies that the entry, which may be nil, has now.
func (e *accessEntry) associated() []string {
	if e == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.policies)), func(arn string) bool { return !e.policies[arn] })
}

// canGetIn gives a new entry the benefit of the doubt, since its policies come in later calls.
func (p *principal) canGetIn() bool {
	entrance := access.Entrance{Mode: p.cluster.mode, Mapped: p.mapped}
	if e := p.entry; e != nil {
		lostLastPolicy := len(e.policies) > 0 && len(e.associated()) == 0
		entrance.HasEntry, entrance.Stale, entrance.Empty = true, e.stale, e.noGroups && lostLastPolicy
	}
	return entrance.LetsIn()
}

// change is one fact as it bears on one principal.
type change struct {
	fact *fact.Fact
	// form is the form that a loss of access would have. It is empty if the fact only makes access unknown.
	form    Form
	ignored fact.IgnoredMapping
	// revealsEntry means that the fact is a call on an entry that the log had not shown. The call succeeded, so the
	// principal had access until then.
	revealsEntry bool
	policies     []string // those that its entry had until then

	overUnknownAuth bool         // the fact writes an aws-auth whose contents were not known
	adders          []*fact.Fact // the writes since aws-auth was created, if this is the first to show its contents
}

// applyOwn applies a call on the principal's access entry, a snapshot of it, or the creation of its role.
func (p *principal) applyOwn(f *fact.Fact) {
	c := change{fact: f, form: Dropped, policies: p.entry.associated()}
	if f.Op == fact.OpCreate {
		c.form = Recreated
		if p.entry != nil {
			p.entry.stale = true
		}
		p.record(c)
		return
	}
	if isGone := f.Op == fact.OpObserve && f.Observed == nil; isGone && p.entry == nil {
		return
	}
	if p.entry == nil && f.Op != fact.OpCreateEntry {
		p.entry = &accessEntry{policies: map[string]bool{}}
		c.revealsEntry = true
	}
	p.changeEntry(f)
	entriesWereOff := p.cluster.mode == fact.ModeConfigMap && f.Op == fact.OpCreateEntry
	if p.cluster.mode == "" || entriesWereOff {
		p.cluster.mode = fact.ModeBoth // or API; either way the call shows that entries are on
	}
	p.record(c)
}

func (p *principal) changeEntry(f *fact.Fact) {
	switch f.Op {
	case fact.OpCreateEntry:
		p.lastEntry, p.entryARN = *f.Entry, f.HolderARN
		p.entry = &accessEntry{noGroups: len(f.Entry.Groups) == 0 && !f.Entry.IsNode(), policies: map[string]bool{}}
	case fact.OpUpdateEntry:
		if f.Entry != nil {
			p.lastEntry.Groups = f.Entry.Groups
			p.entry.noGroups = p.entry.noGroups && len(f.Entry.Groups) == 0
		}
	case fact.OpAssociate:
		p.entry.policies[f.Policy] = true
		delete(p.scopes, f.Policy)
		if f.Entry != nil {
			p.scopes[f.Policy] = f.Entry.Scope
		}
	case fact.OpDisassociate:
		p.entry.policies[f.Policy] = false
	case fact.OpDeleteEntry:
		p.entry = nil
	case fact.OpObserve:
		p.seeEntry(f)
	default:
	}
}

// seeEntry applies a snapshot, which shows all of an entry but which role's id it is bound to.
func (p *principal) seeEntry(f *fact.Fact) {
	if f.Observed == nil {
		p.entry = nil
		return
	}
	p.lastEntry, p.entryARN = fact.Entry{Type: f.Entry.Type, Groups: f.Entry.Groups}, f.HolderARN
	p.entry.noGroups = len(f.Entry.Groups) == 0 && !f.Entry.IsNode()
	for arn := range p.entry.policies {
		p.entry.policies[arn] = false
	}
	for arn, scope := range f.Entry.Policies {
		p.entry.policies[arn], p.scopes[arn] = true, scope
	}
}

// record adds a step, and opens or ends a lockout, if a change that has been applied altered whether the principal
// can get in.
func (p *principal) record(c change) {
	hadAccess := p.edge.state == finding.Present || c.revealsEntry
	open := p.openLockout()
	switch {
	case p.canGetIn():
		p.recordAccess(c)
	case c.fact.Op == fact.OpDeleteCluster && open != nil:
		open.Back = p.edge.add(c.fact, Seen, finding.Absent, Content{})
	case c.form == "":
		if hadAccess {
			p.edge.add(c.fact, Seen, finding.Unknown, Content{})
		}
	case open == nil && (hadAccess || p.isMeantToGetIn(c)):
		p.lockOut(c, hadAccess)
	}
}

// recordAccess records a change after which the principal can get in.
func (p *principal) recordAccess(c change) {
	f := c.fact
	if p.edge.state == finding.Present {
		if f.Op == fact.OpCreateEntry || f.Op == fact.OpAssociate {
			p.edge.granter = f // an entry outranks a mapping
		}
		return
	}
	step := p.edge.grant(f, Content{})
	p.adders = nil
	if open := p.openLockout(); open != nil {
		open.Back = step
		return
	}
	mayBeOlder := c.revealsEntry || c.overUnknownAuth && !f.Auth.Created
	if mayBeOlder {
		p.edge.granter, step.Granter = nil, nil
		p.adders = c.adders
	}
}

// isMeantToGetIn reports whether a write of aws-auth tries and fails to map a principal that was not known to have
// access. After a syntax error that counts only if the earlier text is not known, since it may have been mapped there.
func (p *principal) isMeantToGetIn(c change) bool {
	if p.cluster.mode == fact.ModeAPI {
		return false
	}
	return c.form == Pathed || c.form == Ignored || c.form == Broken && c.overUnknownAuth
}

func (p *principal) lockOut(c change, hadAccess bool) {
	policies := c.policies
	if policies == nil {
		policies = p.entry.associated()
	}
	p.Lockouts = append(p.Lockouts, &Lockout{
		Loss:        Loss{Grant: p.edge.Grant, Step: p.edge.remove(c.fact)},
		Form:        c.form,
		HadAccess:   hadAccess,
		Mapping:     p.mapping,
		Ignored:     c.ignored,
		Entry:       p.lastEntry,
		EntryARN:    p.entryARN,
		Policies:    policies,
		Scopes:      maps.Clone(p.scopes),
		HasEntry:    p.entry != nil,
		Cluster:     p.cluster.name,
		Mode:        p.cluster.mode,
		AuthUnknown: !p.cluster.authKnown && p.cluster.mode != fact.ModeAPI,
		adders:      p.adders,
	})
}
