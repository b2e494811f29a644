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
	f := &fact.Fact{Op: fact.OpDeny, Holder: holder, Denial: &denial}
	if r.EventSource == SourceEKS && r.EventName == "DeleteCluster" {
		r.nameCluster(f)
	}
	return f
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
