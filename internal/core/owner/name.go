// Package owner decides, on the best evidence there is, whether an edge was removed by a stack that did not own it.
//
// No log names a stack, so the evidence is indirect. Some of it is on the holder: its tags, and who granted the edge.
// The rest is in the runs of the granter and the remover, and reaches the rules as a RunSummary.
package owner

import (
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/settings"
)

// Name is a stack's name and where it came from. The zero value is "unknown".
type Name struct {
	Stack  string `json:"stack"`
	Source string `json:"source"`
	// OfRun means that it was taken from a role that a run created or deleted.
	OfRun bool `json:"of_run,omitempty"`
	// Project is where the CI job that made a call signed in from. It can hold many stacks, so it names none.
	Project string `json:"project,omitempty"`
}

// Known reports whether the stack has a name.
func (n Name) Known() bool { return n.Stack != "" }

// Is reports whether both names are known and are one stack's.
func (n Name) Is(other Name) bool { return n.Known() && strings.EqualFold(n.Stack, other.Stack) }

// CrossplaneTag holds the name of the Kubernetes object behind a role.
const CrossplaneTag = "crossplane-name"

// toolTags are the tags that a tool sets by itself, and the prefix that each gives to a stack's name.
var toolTags = []struct{ key, prefix string }{
	{"alpha.eksctl.io/cluster-name", "eksctl/"},
	{CrossplaneTag, "crossplane/"},
}

// Registry names stacks and assesses removals.
type Registry struct {
	runs     Runs
	settings *settings.Settings
}

// New returns a registry that learns about runs from one place.
func New(runs Runs, s *settings.Settings) *Registry { return &Registry{runs, s} }

// OfHolder names the stack that a holder itself belongs to at a time.
func (r *Registry) OfHolder(life *history.Lifetime, t time.Time) Name {
	return stackOfHolder(life, t, r.settings)
}

// OfCall names the stack that made a call: by its user agent's token, or else by the roles that its run creates or
// deletes.
func (r *Registry) OfCall(f *fact.Fact) Name {
	if f.Actor.Stack != "" {
		return Name{Stack: f.Actor.Stack, Source: "its user agent"}
	}
	return r.runs.Summarize(Question{Change: f}).Stack
}

// OfEdge names the stack that owned an edge at a step: the granter's, or else the holder's own. The holder's name
// is not used where another pipeline than its creator made the grant.
func (r *Registry) OfEdge(life *history.Lifetime, step *history.Step) Name {
	granter := step.Granter
	if granter == nil || !granter.InRun() {
		return r.OfHolder(life, step.Time())
	}
	if name := r.OfCall(granter); name.Known() {
		return name
	}
	grantedByAnother := life.Created != nil && !r.settings.SamePipeline(life.Account, life.Created.Actor, granter.Actor)
	if grantedByAnother {
		return Name{}
	}
	return r.OfHolder(life, step.Time())
}

// RunID names the run that a fact is part of.
func (r *Registry) RunID(f *fact.Fact) string { return r.runs.Summarize(Question{Change: f}).ID }

// SameRun reports whether two facts are part of one run.
func (r *Registry) SameRun(a, b *fact.Fact) bool {
	near := a.Time.Sub(b.Time).Abs() <= RunSpan(r.settings.Windows)
	return near && a.Caller() == b.Caller() && r.RunID(a) == r.RunID(b)
}

func stackOfHolder(life *history.Lifetime, t time.Time, s *settings.Settings) Name {
	if lookup := life.Lookup(); lookup != nil && lookup.Stack != "" {
		return Name{Stack: lookup.Stack, Source: "CloudFormation"}
	}
	return stackOfTags(life.Tags(t), s)
}

// stackOfTags reads a name from tags whose keys are in lower case. The settings' own tags come before a tool's.
func stackOfTags(tags map[string]string, s *settings.Settings) Name {
	for _, key := range s.OwnerTags {
		if value := tags[strings.ToLower(key)]; value != "" {
			return Name{Stack: value, Source: "the tag " + key}
		}
	}
	for _, tag := range toolTags {
		if value := tags[tag.key]; value != "" {
			return Name{Stack: tag.prefix + value, Source: "the tag " + tag.key}
		}
	}
	return Name{}
}
