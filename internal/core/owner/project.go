package owner

import (
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// projectOf finds the CI job's project behind a call.
func (s *Summarizer) projectOf(f *fact.Fact) string {
	if f.KeyHash == "" {
		return ""
	}
	return fact.ProjectIn(s.source.HistoryUntil(f.SignInSubject(), f.LatestSignIn()))
}

// ActorOf returns who made a call, with the project that it signed in from.
func (r *Registry) ActorOf(f *fact.Fact) fact.Actor {
	actor := f.Actor
	if f.KeyHash != "" && f.InRun() {
		actor.Project = r.runs.Summarize(Question{Change: f}).Stack.Project
	}
	return actor
}

// OtherProjects reports whether two calls are known to come from different projects. One project proves nothing,
// since a repository can hold many stacks.
func (r *Registry) OtherProjects(a, b *fact.Fact) bool {
	if a == nil || a.KeyHash == "" || b.KeyHash == "" || a.KeyHash == b.KeyHash {
		return false
	}
	first, second := r.ActorOf(a).Project, r.ActorOf(b).Project
	return first != "" && second != "" && !strings.EqualFold(first, second)
}

// weighProjects applies where one project's job granted the edge and another's removed it. The holder's own stack is
// then no guide to the granter's, if it is the remover's.
func (r *Registry) weighProjects(a *Assessment, removal *history.Step) {
	if !r.OtherProjects(removal.Granter, removal.Fact) {
		return
	}
	if a.Owner.Is(a.Remover) && !r.OfCall(removal.Granter).Known() {
		a.Owner = Name{}
	}
	if !a.Owner.Is(a.Remover) {
		a.GrantingProject, a.RemovingProject = r.ActorOf(removal.Granter).Project, r.ActorOf(removal.Fact).Project
	}
}

// weighHandover gives the confidence where two pipelines are involved. If the remover's run gave the holder something
// else, the stack may only have moved from one to the other.
func (a *Assessment) weighHandover(removing RunSummary) {
	a.Swapped = removing.Swaps
	if a.Swapped {
		a.raise(finding.Possible)
	} else {
		a.raise(finding.Likely)
	}
}
