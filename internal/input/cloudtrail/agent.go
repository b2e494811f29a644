package cloudtrail

import (
	"hash/maphash"
	"strings"
	"sync/atomic"

	"holdfast/internal/core/fact"
)

// agent is what a record says of the program that made its call.
type agent struct{ userAgent, invokedBy string }

// knownAgent is an agent that has been read.
type knownAgent struct {
	agent
	read fact.Actor
}

// A log has few agents, and to read one is to search it for the marks of every tool. So recentAgents keeps the last
// that was read for each value of a hash. Its size is fixed, so agents that never repeat cost nothing to remember.
var (
	recentAgents [1 << 10]atomic.Pointer[knownAgent]
	agentSeed    = maphash.MakeSeed()
)

// actor gives all of an actor but its principal and session. It is safe for concurrent use.
func (a agent) actor() fact.Actor {
	slot := &recentAgents[maphash.Comparable(agentSeed, a)%uint64(len(recentAgents))]
	if known := slot.Load(); known != nil && known.agent == a {
		return known.read
	}
	actor := fact.NewActor("", "", a.userAgent+" "+a.invokedBy)
	actor.NoAgent = a == agent{}
	kept := agent{strings.Clone(a.userAgent), strings.Clone(a.invokedBy)} // the record's may be in a reader's buffer
	slot.Store(&knownAgent{kept, actor})
	return actor
}
