package cloudtrail

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// DenialCodes lists the error codes with which services refuse a call for want of permission.
func DenialCodes() []string {
	return []string{
		"AccessDenied", "AccessDeniedException", "AuthorizationError", "Client.UnauthorizedOperation",
		"UnauthorizedException", "UnauthorizedOperation",
	}
}

// IsDenialCode reports whether an error code is one of DenialCodes.
func IsDenialCode(code string) bool { return code != "" && slices.Contains(DenialCodes(), code) }

// serviceIdentities are the identity types that are not a holder in the account. Log delivery is denied in bulk.
func serviceIdentities() []string { return []string{"AWSService", "AWSAccount"} }

// denial reads a refused call by a role or user of the record's own account.
func (r *Record) denial() *fact.Fact {
	if !IsDenialCode(r.ErrorCode) || slices.Contains(serviceIdentities(), r.UserIdentity.Type) || r.isDryRun() {
		return nil
	}
	if r.EventName == webIdentityEvent {
		return r.refusedToken()
	}
	text := r.ErrorMessage
	if text == "" {
		text = r.response().Message // where EKS puts it
	}
	caller := cmp.Or(r.UserIdentity.ARN, r.UserIdentity.SessionContext.SessionIssuer.ARN)
	m := parseMessage(text, caller, r.AWSRegion)
	caller = cmp.Or(caller, m.Principal)
	holder, isHolder := fact.HolderOfARN(caller)
	if arn, _ := fact.ParseARN(caller); !isHolder || arn.Account != r.Account() {
		return nil
	}
	// The parts are copied so that the fact does not keep the whole message alive.
	denial := m.Denial
	denial.Action, denial.Resource = strings.Clone(m.Action), strings.Clone(m.Resource)
	if denial.Action == "" {
		denial.Action = policy.ActionOf(serviceOf(r.EventSource) + ":" + r.EventName)
	}
	denial.Policy = strings.Clone(m.Policy)
	r.completeResource(&denial)
	f := &fact.Fact{Op: fact.OpDeny, Holder: holder, Denial: &denial}
	if r.EventSource == SourceEKS && r.EventName == "DeleteCluster" {
		r.nameCluster(f)
	}
	return f
}

// completeResource adds what the message may not say of a role that was to be assumed, or of a bucket.
func (r *Record) completeResource(d *fact.Denial) {
	switch {
	case r.EventName == "AssumeRole" && d.Resource == "":
		d.Resource = r.wantedRole()
	case r.EventSource == "s3.amazonaws.com":
		listed := r.resourceOfType("AWS::S3::Bucket")
		if fact.IsAccount(listed.AccountID) && listed.AccountID != r.Account() {
			d.Owner = listed.AccountID
		}
	}
}

func (r *Record) wantedRole() string {
	return cmp.Or(optional[string](r.call(), "roleArn"), r.resourceARN("AWS::IAM::Role"))
}

const webIdentityEvent = "AssumeRoleWithWebIdentity"

// refusedToken reads a refused OIDC token. Its bearer is no holder, so the denial belongs to the role that it wanted.
// The principal's id is the provider, the audience and the subject, joined by colons.
func (r *Record) refusedToken() *fact.Fact {
	who, wanted := r.UserIdentity, r.wantedRole()
	role, isRole := fact.HolderOfARN(wanted)
	if !isRole || who.IdentityProvider == "" {
		return nil
	}
	visitor := &fact.Visitor{Provider: who.IdentityProvider, Subject: who.UserName}
	claims, hasProvider := strings.CutPrefix(who.PrincipalID, visitor.Provider+":")
	if audience, hasSubject := strings.CutSuffix(claims, ":"+visitor.Subject); hasProvider && hasSubject {
		visitor.Audience = audience
	}
	denial := &fact.Denial{Action: "sts:" + webIdentityEvent, Resource: wanted, Visitor: visitor}
	return &fact.Fact{Op: fact.OpDeny, Holder: role, HolderARN: wanted, Denial: denial}
}

// withVisit adds to a record's facts, of which a denial comes last, that denial as its target sees it. A role that
// may not assume itself is both sides, and one fact does for both.
func withVisit(facts []*fact.Fact) []*fact.Fact {
	last := len(facts) - 1
	visit := facts[last].Visit()
	switch {
	case visit == nil:
		return facts
	case visit.IsCopy():
		return append(facts, visit)
	default:
		return append(facts[:last], visit)
	}
}

// nameCluster completes a denied DeleteCluster, whose cluster may be in the parameters or in the message.
func (r *Record) nameCluster(f *fact.Fact) {
	_, inMessage, _ := strings.Cut(f.Denial.Resource, ":cluster/")
	name := cmp.Or(r.call().clusterName(), inMessage)
	if name == "" {
		return
	}
	f.Cluster = fact.Cluster{Region: r.AWSRegion, Name: name}
	f.Denial.Resource = cmp.Or(f.Denial.Resource, f.Cluster.ARN(r.Account()))
}

// isDryRun reports whether the call only asked if it would be allowed. EC2 spells the parameter dryRun or DryRun, and
// looking for the word first saves decoding nearly every denial's parameters.
func (r *Record) isDryRun() bool {
	return bytes.Contains(r.RequestParameters, []byte("ryRun")) && optional[bool](r.call(), "dryRun")
}
