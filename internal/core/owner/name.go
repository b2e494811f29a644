// Package owner decides, on the best evidence there is, whether an edge was removed by a stack that did not own it.
package owner

import (
	"cmp"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

// Name is a stack's name and where it came from. The zero value is "unknown".
type Name struct {
	Stack  string `json:"stack"`
	Source string `json:"source"`
}

// CrossplaneTag holds the name of the Kubernetes object behind a role.
const CrossplaneTag = "crossplane-name"

const eksctlTag = "alpha.eksctl.io/cluster-name"

// Registry names stacks and rules on removals. It is not safe for concurrent use.
type Registry struct {
	book *history.Book
	// Recorded holds, by event id, the stacks of grants whose runs may have expired.
	Recorded map[string]Name

	stacks map[*history.Run]Name
	sweeps map[sweepKey]*sweep
}

// New returns a registry that reads from a book.
func New(book *history.Book) *Registry {
	return &Registry{book, map[string]Name{}, map[*history.Run]Name{}, map[sweepKey]*sweep{}}
}

// OfHolder names the stack that a holder itself belongs to at a time.
func (r *Registry) OfHolder(life *history.Life, t time.Time) Name {
	if lookup := life.Lookup(); lookup != nil && lookup.Stack != "" {
		return Name{lookup.Stack, "CloudFormation"}
	}
	return r.ofTags(life.Tags(t))
}

func (r *Registry) ofTags(tags map[string]string) Name {
	for _, key := range r.book.Settings.OwnerTags {
		if value := tags[strings.ToLower(key)]; value != "" {
			return Name{value, "the tag " + key}
		}
	}
	for _, builtIn := range [][2]string{{eksctlTag, "eksctl/"}, {CrossplaneTag, "crossplane/"}} {
		if value := tags[builtIn[0]]; value != "" {
			return Name{builtIn[1] + value, "the tag " + builtIn[0]}
		}
	}
	return Name{}
}

// OfCall names the stack that made a call: its token, or else the one name that all the roles share that its run
// creates or deletes.
func (r *Registry) OfCall(f *fact.Fact) Name {
	if f.Actor.Stack != "" {
		return Name{f.Actor.Stack, "its user agent"}
	}
	run := r.book.Run(f)
	name, known := r.stacks[run]
	if !known {
		name = r.shared(run)
		r.stacks[run] = name
	}
	if name.Stack == "" && len(run.Facts) == 1 {
		return r.Recorded[f.ID]
	}
	return name
}

func (r *Registry) shared(run *history.Run) Name {
	var shared Name
	tagging := map[string][]*fact.Fact{}
	for _, f := range run.Facts {
		if f.Op == fact.OpTag || f.Op == fact.OpUntag {
			tagging[f.Holder.Key()] = append(tagging[f.Holder.Key()], f)
		}
	}
	for _, f := range run.Facts {
		if f.Op != fact.OpCreate && f.Op != fact.OpDelete || f.Holder.Kind() != fact.Role {
			continue
		}
		// A new role's tags are in its own run, so only CloudFormation's creates need the role's history.
		name := r.ofTags((&history.Life{Facts: append([]*fact.Fact{f}, tagging[f.Holder.Key()]...)}).Tags(run.End()))
		if f.Op == fact.OpDelete || f.Actor.Tool == fact.CloudFormation {
			if life := r.book.Timeline(f.Subject()).Of(f); life != nil {
				name = cmp.Or(r.OfHolder(life, f.Time), name)
			}
		}
		// Crossplane's name is one object's, and a controller's run spans many objects.
		if name.Stack == "" || strings.HasSuffix(name.Source, CrossplaneTag) || shared.Stack != "" && !strings.EqualFold(shared.Stack, name.Stack) {
			return Name{}
		}
		shared = Name{name.Stack, name.Source + " on " + string(f.Holder)}
	}
	return shared
}

// OfEdge names the stack that owned an edge at a step: the granter's, or else the holder's own. The holder's name
// is not used where another principal than its creator made the grant.
func (r *Registry) OfEdge(life *history.Life, step *history.Step) Name {
	if granter := step.Granter; granter != nil && granter.InRun() {
		if name := r.OfCall(granter); name.Stack != "" {
			return name
		}
		if life.Created != nil && !life.Created.Actor.SamePrincipal(granter.Actor) {
			return Name{}
		}
	}
	return r.OfHolder(life, step.Time())
}
