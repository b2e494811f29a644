package explain

import (
	"regexp"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
)

// mend says how to add an obstacle's Allow to its link. It is nil where the link is not the account's to edit, or
// where a command would write over a text that is not known.
func (q question) mend(o advice.Obstacle, links access.Links, t time.Time) *finding.Mend {
	arn := access.PrincipalIn("", o.Account, o.Holder).ARN
	switch {
	case o.Holder.IsReserved(), access.IsServiceLinked(arn):
		return nil
	case o.Layer == fact.IdentityLayer:
		return q.mendIdentity(o, t)
	case o.Layer == fact.BoundaryLayer:
		return q.mendBoundary(o, links.Caller.Boundary.Policies[0].Document, t)
	case o.Holder.Kind() == fact.Function:
		return q.mendFunction(o)
	default:
		return q.mendTarget(o, links.Target.Policy)
	}
}

// mendIdentity adds a policy of its own. To edit the one that nearly allows the call would give the right to all who
// share it, and would be undone by its next deploy.
func (q question) mendIdentity(o advice.Obstacle, t time.Time) *finding.Mend {
	size := policy.Size(o.Allow.Text())
	if q.caller != nil {
		for _, e := range q.caller.Lifetime.Edges {
			if e.Grant.IsInline() {
				size += policy.Size(q.caller.Lifetime.TextAt(e.Grant, t).Text)
			}
		}
	}
	stopgap := &finding.Stopgap{Holder: o.Holder, Statements: []policy.Statement{*o.Allow}}
	stopgap.Full = size > policy.MaxInlineSize(o.Holder)
	return &finding.Mend{Stopgap: stopgap}
}

// versionWithRoom matches the versions of a managed policy that are too early for it to have all five.
var versionWithRoom = regexp.MustCompile(`^v[1-4]$`)

func (q question) mendBoundary(o advice.Obstacle, present *policy.Document, t time.Time) *finding.Mend {
	arn := advice.BoundaryARN(o.Policy)
	text := finding.DocumentOf(present.With([]policy.Statement{*o.Allow}))
	if !arn.IsCustomerManaged() || policy.Size(text) > policy.MaxManagedSize {
		return nil
	}
	_, content := q.histories.Document(fact.DocumentSubject(o.Account, arn)).At(t, nil)
	return &finding.Mend{Undo: &finding.Undo{Grant: arn, Text: text, Full: !versionWithRoom.MatchString(content.Version)}}
}

// mendFunction adds one permission, and leaves the others alone. Lambda's call cannot carry just any condition.
func (q question) mendFunction(o advice.Obstacle) *finding.Mend {
	statement := *o.Allow
	if len(statement.Condition) > 0 {
		return nil
	}
	statement.Sid = advice.MendName(statement.String())
	alias := service.KindNamed(fact.Function).AliasIn(q.request.Resource)
	grant := fact.Statement.Grant(statement.Sid).OfAlias(alias)
	undo := &finding.Undo{Holder: o.Holder, Grant: grant, Text: statement.Text(), ARN: q.request.Resource}
	return &finding.Mend{Undo: undo}
}

// mendTarget writes a trust or resource policy whole. A statement that a call added by itself is known only by its
// meaning and not by its text, so a policy that has one is not written.
func (q question) mendTarget(o advice.Obstacle, link access.Link) *finding.Mend {
	undo := &finding.Undo{Holder: o.Holder, Grant: fact.Trust}
	if o.Holder.IsResource() {
		undo.Grant, undo.ARN = fact.ResourcePolicy.Grant(""), q.request.Resource
	}
	if !link.Complete {
		return nil
	}
	var statements []policy.Statement
	for _, p := range link.Policies {
		if p.Document == nil || p.Name != string(undo.Grant) {
			return nil
		}
		statements = withoutDeleted(p.Document.Statements)
	}
	undo.Text = finding.DocumentOf(append(statements, *o.Allow))
	return &finding.Mend{Undo: undo}
}

// uniqueID matches what AWS shows in a policy in place of a role or user that was deleted.
var uniqueID = regexp.MustCompile(`^(AROA|AIDA)[A-Z0-9]+$`)

// withoutDeleted leaves out the principals that no longer exist, and the statements that name no other. They let nobody
// in, and AWS refuses a policy that is written with one.
func withoutDeleted(statements []policy.Statement) []policy.Statement {
	var kept []policy.Statement
	for _, s := range statements {
		living := policy.Principal{}
		for kind, names := range s.Principal {
			if left := slices.DeleteFunc(slices.Clone(names), uniqueID.MatchString); len(left) > 0 {
				living[kind] = left
			}
		}
		if len(living) > 0 || len(s.Principal) == 0 {
			s.Principal = living
			kept = append(kept, s)
		}
	}
	return kept
}
