package fact

import "time"

// Caller is the identity that the facts of one run share: a principal, session and tool in one account.
// It is comparable, so it can be a map's key.
type Caller struct {
	Account   string
	Principal string // in lower case
	Session   string
	Tool      Tool
	Stack     string
	// Kubernetes keeps a cluster's facts out of CloudTrail's runs. Anyone in an account can relay the first, and
	// restore depends on the second.
	Kubernetes bool
}

// Caller returns the identity whose run the fact is part of.
func (f *Fact) Caller() Caller {
	return Caller{
		Account:    f.Account,
		Principal:  f.Actor.Key(),
		Session:    f.Actor.Session,
		Tool:       f.Actor.Tool,
		Stack:      f.Actor.Stack,
		Kubernetes: f.IsKubernetes(),
	}
}

func (c Caller) inAnySession() Caller {
	c.Session = ""
	return c
}

// RunSource gives the facts from which a run is worked out, each list sorted by Compare. Both ends of a range of time
// are included. Like Source, it has no errors.
type RunSource interface {
	// Activity returns the facts of one caller that belong to runs.
	Activity(caller Caller, from, to time.Time) []*Fact
	// Listings returns the times that the caller's principal, in any session, listed a policy's holders.
	Listings(caller Caller, policy Grant, from, to time.Time) []*Fact
	// HistoryUntil returns a subject's facts up to a time, denials aside.
	HistoryUntil(subject Subject, until time.Time) []*Fact
}

// Brief returns a copy of the fact without its bulk: no document, mapping, rule or observation.
func (f *Fact) Brief() *Fact {
	short := *f
	short.Document, short.Auth, short.RBAC, short.Observed = "", nil, nil, nil
	short.Recall, short.Organization = nil, nil
	return &short
}
