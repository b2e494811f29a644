package history

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Form is the way in which a principal came to have no access to a cluster.
type Form string

// The forms of lockout.
const (
	Dropped   Form = "dropped"   // a write took its mapping or entry away
	Broken    Form = "broken"    // aws-auth does not parse
	Pathed    Form = "path"      // its only mapping has a path
	Recreated Form = "recreated" // its entry is bound to an earlier role of that name
	Unmapped  Form = "unmapped"  // it is refused, and the log does not show what it had
)

// Lockout is a time during which a principal had no working access, counting aws-auth and access entries together.
type Lockout struct {
	Reduction
	Form    Form
	Mapping fact.Mapping // what it had, or was meant to have
	Entry   fact.Entry
	// EntryARN is the principal as its entry spelled it, and Policies are the access policies that the entry had.
	EntryARN string
	Policies []string
	HasEntry bool // an entry that does not work is still there
	Cluster  fact.Cluster
	Mode     fact.AuthMode
	// AuthUnknown means that aws-auth was never seen, so a mapping there cannot be ruled out.
	AuthUnknown bool

	adders []*fact.Fact // where the granter is not known, the writes of which one must have added the mapping
}

// AddedByAnother reports whether the access is known to have been given by some other principal than its remover.
func (l *Lockout) AddedByAnother() bool {
	adders := l.adders
	if l.Step.Granter != nil {
		adders = []*fact.Fact{l.Step.Granter}
	}
	return len(adders) > 0 && !slices.ContainsFunc(adders, func(f *fact.Fact) bool { return f.Actor.SamePrincipal(l.Actor()) })
}

// IsNode reports whether the principal is a node role.
func (l *Lockout) IsNode() bool {
	return l.Entry.IsNode() || slices.Contains(l.Mapping.Groups, "system:nodes")
}

// Access is one principal's history with one cluster.
type Access struct {
	Holder   fact.Holder
	ARN      string // with no path
	Lockouts []*Lockout
	// Role is the principal's own history, where it is in the cluster's account.
	Role Timeline
	// Doubts are the failed creates of aws-auth, and the writes over an aws-auth that was not known.
	Doubts []*fact.Fact

	edge    *Edge
	mapped  finding.State
	mapping fact.Mapping
	mode    fact.AuthMode
	entry   *entryState
	last    fact.Entry
	lastARN string
	cluster fact.Cluster
	ends    []*fact.Fact // deletes of the cluster
	// unread is aws-auth's create, which EKS logs with no body, and the writes since, until one shows the contents.
	unread []*fact.Fact
	adders []*fact.Fact
}

type entryState struct {
	stale    bool
	bare     bool            // it was seen to be made with no groups
	policies map[string]bool // false for one that was taken off
}

func (e *entryState) works() bool {
	emptied := e != nil && e.bare && len(e.policies) > 0 && !slices.Contains(slices.Collect(maps.Values(e.policies)), true)
	return e != nil && !e.stale && !emptied
}

// Accesses follows every principal that a cluster's facts or refusals name, in order of ARN.
func (b *Index) Accesses(cluster fact.Subject, refusals []*fact.Fact) []*Access {
	facts := b.Source.History(cluster)
	arns := map[string]string{}
	named := slices.Concat(refusals, facts)
	for _, f := range named {
		arns[strings.ToLower(fact.PlainARN(f.HolderARN))] = fact.PlainARN(f.HolderARN)
		if f.Auth != nil {
			for _, m := range f.Auth.Mappings {
				arns[strings.ToLower(fact.PlainARN(m.ARN))] = fact.PlainARN(m.ARN)
			}
		}
	}
	var all []*Access
	for _, key := range slices.Sorted(maps.Keys(arns)) {
		holder, isHolder := fact.HolderOfARN(arns[key])
		if !isHolder {
			continue
		}
		a := &Access{Holder: holder, ARN: arns[key], mapped: finding.Unknown, cluster: named[0].Cluster, edge: newEdge(named[0].Cluster.Grant())}
		own := slices.Clone(facts)
		if arn, _ := fact.ParseARN(a.ARN); arn.Account == cluster.Account || cluster.Account == "" {
			a.Role = b.Timeline(fact.HolderSubject(arn.Account, holder))
		}
		for _, life := range a.Role {
			if life.Created != nil {
				own = append(own, life.Created)
			}
		}
		rank := map[fact.Op]int{fact.OpCreateCluster: -4, fact.OpCreate: -3, fact.OpDeleteEntry: -2, fact.OpCreateEntry: -1, fact.OpDeleteCluster: 1}
		slices.SortStableFunc(own, func(x, y *fact.Fact) int {
			if x.Time.Equal(y.Time) {
				return rank[x.Op] - rank[y.Op]
			}
			return x.Time.Compare(y.Time)
		})
		for _, f := range own {
			if f.HolderARN == "" || f.Op == fact.OpCreate || strings.EqualFold(fact.PlainARN(f.HolderARN), a.ARN) {
				a.step(f)
			}
		}
		all = append(all, a)
	}
	return all
}

func (a *Access) works() bool {
	return a.mapped == finding.Present && a.mode != fact.ModeAPI || a.entry.works()
}

// Works reports whether the principal is known to have had access at a time.
func (a *Access) Works(t time.Time) bool {
	state, _ := a.edge.At(t, nil)
	return state == finding.Present
}

// Regained returns the first step after a time that gave the principal access, or nil.
func (a *Access) Regained(t time.Time) *Step {
	for _, s := range a.edge.Steps {
		if s.Action == Granted && s.Time().After(t) {
			return s
		}
	}
	return nil
}

// step applies one fact, and opens or closes a lockout if it changed whether the principal can get in.
func (a *Access) step(f *fact.Fact) {
	if a.entry == nil && f.HolderARN != "" && f.Op != fact.OpCreate && f.Op != fact.OpCreateEntry {
		a.entry = &entryState{policies: map[string]bool{}} // a call on an entry succeeded, so it was there
	}
	worked, unseen := a.works(), a.mapped == finding.Unknown
	var policies []string
	if a.entry != nil {
		policies = slices.DeleteFunc(slices.Sorted(maps.Keys(a.entry.policies)), func(p string) bool { return !a.entry.policies[p] })
	}
	unread := a.unread
	form := a.apply(f)
	var open *Lockout
	if n := len(a.Lockouts); n > 0 && a.Lockouts[n-1].Back == nil {
		open = a.Lockouts[n-1]
	}
	switch {
	case a.works() && a.edge.state != finding.Present:
		a.edge.grant(f, Content{}, false)
		a.adders = nil
		if s := a.edge.Last(); open != nil {
			open.Back = s
		} else if worked || f.Op == fact.OpAuthWrite && unseen && !f.Auth.Created {
			a.edge.granter, s.Granter = nil, nil // it may have been there before
			if !worked && len(unread) > 0 {
				a.adders = append(slices.Clip(unread), f)
			}
		}
	case a.works():
		if f.Op == fact.OpCreateEntry || f.Op == fact.OpAssociate {
			a.edge.granter = f
		}
	case form == "":
		if open != nil && f.Op == fact.OpDeleteCluster {
			open.Back = a.edge.add(f, Seen, finding.Absent, Content{})
		} else if worked {
			a.edge.add(f, Seen, finding.Unknown, Content{})
		}
	case worked, open == nil && a.mode != fact.ModeAPI && (form == Pathed || form == Broken && unseen && a.mapping.ARN != ""):
		if open != nil {
			return
		}
		a.Lockouts = append(a.Lockouts, &Lockout{
			Reduction: Reduction{Grant: a.edge.Grant, Step: a.edge.add(f, Removed, finding.Absent, Content{})},
			Form:      form, Mapping: a.mapping, Entry: a.last, Mode: a.mode, Cluster: a.cluster,
			EntryARN: a.lastARN, Policies: policies, HasEntry: a.entry != nil, adders: a.adders,
			AuthUnknown: a.mapped == finding.Unknown && a.mode != fact.ModeAPI,
		})
	}
}

// apply changes the state, and returns the form that a loss of access would have. It is empty where none is known.
func (a *Access) apply(f *fact.Fact) Form {
	switch f.Op {
	case fact.OpCreateCluster, fact.OpDeleteCluster:
		if a.mapped, a.entry, a.mode = finding.Unknown, nil, f.Mode; f.Op == fact.OpDeleteCluster {
			a.ends = append(a.ends, f)
		}
		return ""
	case fact.OpAuthRejected:
		a.Doubts = append(a.Doubts, f)
		return ""
	case fact.OpAuthWrite:
		return a.applyAuth(f)
	case fact.OpAuthMode:
		a.mode = f.Mode
	case fact.OpCreate:
		if a.entry != nil {
			a.entry.stale = true
		}
		return Recreated
	case fact.OpCreateEntry:
		a.last, a.lastARN = *f.Entry, f.HolderARN
		a.entry = &entryState{bare: len(f.Entry.Groups) == 0 && !f.Entry.IsNode(), policies: map[string]bool{}}
	case fact.OpUpdateEntry:
		if f.Entry != nil {
			a.last.Groups, a.entry.bare = f.Entry.Groups, a.entry.bare && len(f.Entry.Groups) == 0
		}
	case fact.OpAssociate, fact.OpDisassociate:
		a.entry.policies[f.Policy] = f.Op == fact.OpAssociate
	case fact.OpDeleteEntry:
		a.entry = nil
	}
	if a.mode == "" && f.HolderARN != "" || a.mode == fact.ModeConfigMap && f.Op == fact.OpCreateEntry {
		a.mode = fact.ModeBoth // or API; either way entries are on
	}
	return Dropped
}

func (a *Access) applyAuth(f *fact.Fact) Form {
	if (a.mapped == finding.Unknown || f.Auth.Unknown) && !f.Auth.Created {
		a.Doubts = append(a.Doubts, f)
	}
	switch {
	case !f.Auth.Unknown:
		a.unread = nil
	case f.Auth.Created:
		a.unread = []*fact.Fact{f}
	case a.unread != nil:
		a.unread = append(a.unread, f)
	}
	if f.Auth.Unknown {
		a.mapped = finding.Unknown
		return ""
	}
	broken := strings.HasPrefix(f.Auth.Broken, "mapRoles") || f.Auth.Broken != "" && a.Holder.Kind() == fact.User
	pathed := false
	a.mapped = finding.Absent
	for _, m := range f.Auth.Mappings {
		switch {
		case !strings.EqualFold(fact.PlainARN(m.ARN), a.ARN):
		case broken:
			if a.mapping.ARN == "" {
				a.mapping = m
			}
		case strings.Count(m.ARN, "/") == 1 || a.Holder.Kind() == fact.User: // a user's ARN keeps its path
			a.mapped, a.mapping = finding.Present, m
		case a.mapped != finding.Present:
			pathed, a.mapping = true, m
		}
	}
	switch {
	case broken:
		return Broken
	case pathed && a.mapped != finding.Present:
		return Pathed
	default:
		return Dropped
	}
}

// Suspect makes a lockout of a doubt that refusals followed.
func (a *Access) Suspect(doubt *fact.Fact, refused time.Time) *Lockout {
	step := &Step{Fact: doubt, Action: Removed, Before: finding.Unknown, After: finding.Unknown, edge: a.edge}
	back := a.Regained(refused)
	for _, end := range a.ends {
		if end.Time.After(refused) && (back == nil || end.Time.Before(back.Time())) {
			back = &Step{Fact: end, Action: Seen, Before: finding.Unknown, After: finding.Absent, edge: a.edge}
		}
	}
	return &Lockout{Reduction: Reduction{Grant: a.edge.Grant, Step: step, Back: back}, Form: Unmapped, Mode: a.mode, Cluster: a.cluster}
}
