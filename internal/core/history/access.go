package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Form is the way in which a principal came to have no access to a cluster.
type Form string

// The forms of lockout.
const (
	Dropped   Form = "dropped"   // a write took its mapping or entry away
	Broken    Form = "broken"    // its list in aws-auth does not parse
	Ignored   Form = "ignored"   // its item in aws-auth has a flaw that loses that item alone
	Pathed    Form = "path"      // its only mapping has a path
	Recreated Form = "recreated" // its entry is bound to an earlier role of that name
	Renamed   Form = "renamed"   // it is an Identity Center role with a new suffix, and the cluster names the old one
	Unmapped  Form = "unmapped"  // it is refused, and the log does not show what it had
)

// Lockout is a time during which a principal had no working access, counting aws-auth and access entries together.
type Lockout struct {
	Loss
	Form Form
	// HadAccess is false where the principal is only known to have been meant to get in, by a mapping with a flaw.
	HadAccess bool
	Mapping   fact.Mapping        // what it had, or was meant to have
	Ignored   fact.IgnoredMapping // the item with the flaw, where the form is Ignored
	Entry     fact.Entry
	// EntryARN is the principal as its entry spelled it, and Policies are the access policies that the entry had.
	EntryARN string
	Policies []string
	// Scopes has the scope of each of those policies, by its ARN, where the log shows it.
	Scopes   map[string]fact.AccessScope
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
	byRemover := func(f *fact.Fact) bool { return f.Actor.SamePrincipal(l.Actor()) }
	return len(adders) > 0 && !slices.ContainsFunc(adders, byRemover)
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
	// Role is the principal's own history. It is read only if the principal is in the cluster's account, and has had
	// an access entry, a lockout or a refusal.
	Role Timeline
	// Doubts are the failed creates of aws-auth, and the writes over an aws-auth that was not known, in order. The
	// cluster's principals share the list.
	Doubts []*fact.Fact

	edge    *Edge // present while the principal can get in
	cluster *clusterState
}

// Works reports whether the principal is known to have had access at a time.
func (a *Access) Works(t time.Time) bool {
	state, _ := a.edge.At(t, nil)
	return state == finding.Present
}

// Regained returns the first step after a time that gave the principal access, or nil.
func (a *Access) Regained(t time.Time) *Step {
	for _, s := range a.edge.Steps[countUpTo(a.edge.Steps, t):] {
		if s.Action == Granted {
			return s
		}
	}
	return nil
}

// Suspect makes a lockout of a doubt that refusals followed, from the time refused on. It ends when the principal gets
// access, or the cluster is deleted.
func (a *Access) Suspect(doubt *fact.Fact, refused time.Time) *Lockout {
	step := &Step{Fact: doubt, Action: Removed, Before: finding.Unknown, After: finding.Unknown, edge: a.edge}
	back := a.Regained(refused)
	deletes := fact.Between(a.cluster.deletes, refused.Add(time.Nanosecond), endOfTime)
	if len(deletes) > 0 && (back == nil || deletes[0].Time.Before(back.Time())) {
		back = &Step{Fact: deletes[0], Action: Seen, Before: finding.Unknown, After: finding.Absent, edge: a.edge}
	}
	return &Lockout{
		Loss: Loss{Grant: a.edge.Grant, Step: step, Back: back},
		Form: Unmapped, Mode: a.cluster.mode, Cluster: a.cluster.name,
	}
}

// openLockout returns the lockout that has not ended, or nil.
func (a *Access) openLockout() *Lockout {
	if n := len(a.Lockouts); n > 0 && a.Lockouts[n-1].Back == nil {
		return a.Lockouts[n-1]
	}
	return nil
}
