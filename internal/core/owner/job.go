package owner

import (
	"slices"

	"holdfast/internal/core/fact"
)

// jobs tells apart the CI jobs that use one role under one session name, as GitHub's do unless they are given another.
// Each signs in for an access key of its own. A key with no sign-in in the log shows nothing, since a tool that assumes
// a role gets a new key whenever the last one runs out.
type jobs struct {
	source   fact.RunSource
	signedIn map[string]bool // by the key's hash
}

func newJobs(source fact.RunSource) jobs { return jobs{source, map[string]bool{}} }

// of names the job that made a call, by its key. It is empty if the log has no sign-in for that.
func (j jobs) of(f *fact.Fact) string {
	if f.KeyHash == "" || f.Actor.Tool == fact.CloudFormation { // which calls with keys of its own
		return ""
	}
	signedIn, asked := j.signedIn[f.KeyHash]
	if !asked {
		signedIn = len(j.source.HistoryUntil(f.SignInSubject(), f.LatestSignIn())) > 0
		j.signedIn[f.KeyHash] = signedIn
	}
	if !signedIn {
		return ""
	}
	return f.KeyHash
}

// only returns those of a session's calls that one job made or, for the empty job, that none is known to have made.
func (j jobs) only(job string, calls []*fact.Fact) []*fact.Fact {
	isAnothers := func(f *fact.Fact) bool {
		if job != "" {
			return f.KeyHash != job
		}
		return j.of(f) != ""
	}
	if !slices.ContainsFunc(calls, isAnothers) {
		return calls
	}
	return slices.DeleteFunc(slices.Clone(calls), isAnothers)
}

// SameSession reports whether two calls come from one principal, session and tool, and not from two CI jobs that share
// the session's name.
func (r *Registry) SameSession(a, b *fact.Fact) bool {
	if !a.Actor.Same(b.Actor) {
		return false
	}
	return a.KeyHash == b.KeyHash || r.ActorOf(a).Project == "" || r.ActorOf(b).Project == ""
}
