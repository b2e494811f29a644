package hazard

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// DeadTrust is a trust policy that admits principals which are gone. IAM binds a principal's ARN to its id when the
// policy is written, so one that is created again under its name is not admitted.
type DeadTrust struct {
	Principals []DeadPrincipal
	// Mended is the policy with each successor in its predecessor's place, and without those that have none. It is
	// empty if that would leave no statement.
	Mended []policy.Statement
}

// DeadPrincipal is one of them.
type DeadPrincipal struct {
	// Named is how the policy names it: by its id once IAM shows it, and by its ARN in the log that wrote it.
	Named string
	// ARN is whose id it was, and Successor the ARN of whoever has that name now. Either may be unknown.
	ARN, Successor string
	Deleted        *fact.Fact
}

// principalID matches the unique id of a role or a user.
var principalID = regexp.MustCompile(`^(AROA|AIDA)[A-Z0-9]{12,}$`)

// findDeletedPrincipals reports a role whose trust policy admits a role or user that has been deleted.
func (a *account) findDeletedPrincipals(life *history.Lifetime, result *Result) {
	trust := trustOf(life)
	if trust == nil {
		return
	}
	dead := &DeadTrust{}
	h := Hazard{
		Type: DeletedPrincipal, Subject: life.Holder.Key(), Confidence: finding.Confirmed, Trust: dead,
		Victims: []Victim{{Holder: life.Holder, Grant: fact.Trust, Stack: a.owners.OfHolder(life, endOfTime).Stack}},
	}
	for _, name := range trust.Principals("AWS") { // one in a Deny loses nothing by going
		principal, isDead := a.deadPrincipal(name, life)
		if !isDead {
			continue
		}
		dead.Principals = append(dead.Principals, principal)
		if principal.Deleted != nil {
			h.Evidence = append(h.Evidence, principal.Deleted)
		}
	}
	if len(dead.Principals) > 0 {
		dead.Mended = mendTrust(trust, dead.Principals)
		result.addIn(a, h)
	}
}

func (a *account) deadPrincipal(name string, truster *history.Lifetime) (DeadPrincipal, bool) {
	dead := DeadPrincipal{Named: name}
	var was *history.Lifetime
	if principalID.MatchString(name) {
		was = a.byID[name]
		if a.exists[was] { // the policy names a living principal by its id
			return dead, false
		}
		dead.ARN = formerName(truster, name)
	} else {
		was = a.deletedSince(name, lastSeenTrust(truster))
		if was == nil {
			return dead, false
		}
		dead.ARN = name
	}
	if was != nil {
		dead.Deleted = was.Ended
		if was.ARN != "" {
			dead.ARN = was.ARN
		}
	}
	dead.Successor = a.successor(dead.ARN)
	return dead, true
}

// lastSeenTrust is the last time that a role's trust policy was written or read. Its ARNs were bound to living
// principals then.
func lastSeenTrust(life *history.Lifetime) time.Time {
	for _, f := range slices.Backward(life.Facts) {
		if f.Op == fact.OpObserve || f.Op == fact.OpCreate || f.Op == fact.OpGrant && f.Grant == fact.Trust {
			return f.Time
		}
	}
	return time.Time{}
}

// deletedSince returns the principal that had an ARN at a time, if it has been deleted since.
func (a *account) deletedSince(text string, t time.Time) *history.Lifetime {
	arn, _ := fact.ParseARN(text)
	holder, isHolder := fact.HolderOfARN(text)
	if !isHolder {
		return nil
	}
	life := a.histories.Timeline(fact.HolderSubject(arn.Account, holder)).At(t)
	if life == nil || life.Ended == nil || !life.Ended.Time.After(t) {
		return nil
	}
	return life
}

// formerName finds the ARN that an id has replaced in a trust policy, if the text before the id appeared had exactly
// one ARN more, and the text since has no other new id.
func formerName(life *history.Lifetime, id string) string {
	now := trustOf(life).Principals("AWS")
	for _, step := range slices.Backward(life.Edge(fact.Trust).Steps) {
		if step.Now.Document == nil {
			continue
		}
		before := step.Now.Document.Principals("AWS")
		if slices.Contains(before, id) {
			continue
		}
		gone, added := without(before, now), without(now, before)
		if len(gone) == 1 && len(added) == 1 && strings.HasPrefix(gone[0], "arn:") {
			return gone[0]
		}
		return ""
	}
	return ""
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// successor is the ARN of the principal that now has the name in an ARN, or empty. Its path may differ.
func (a *account) successor(text string) string {
	arn, _ := fact.ParseARN(text)
	holder, isHolder := fact.HolderOfARN(text)
	if !isHolder {
		return ""
	}
	life := a.current(arn.Account, holder)
	switch {
	case life == nil:
		return ""
	case life.ARN == "":
		return text
	default:
		return life.ARN
	}
}

func mendTrust(trust *policy.Document, dead []DeadPrincipal) []policy.Statement {
	var mended []policy.Statement
	for _, statement := range trust.Statements {
		if len(statement.Principal["AWS"]) == 0 {
			mended = append(mended, statement)
			continue
		}
		principal := policy.Principal{}
		for kind, names := range statement.Principal {
			if kept := replaceDead(names, dead); len(kept) > 0 {
				principal[kind] = kept
			}
		}
		if len(principal) > 0 {
			statement.Principal = principal
			mended = append(mended, statement)
		}
	}
	return mended
}

func replaceDead(names []string, dead []DeadPrincipal) []string {
	var kept []string
	for _, name := range names {
		if i := slices.IndexFunc(dead, func(d DeadPrincipal) bool { return d.Named == name }); i >= 0 {
			name = dead[i].Successor
		}
		if name != "" && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}
