package cloudtrail

import (
	"bytes"
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// DenialCodes lists the error codes with which services refuse a call for want of permission.
func DenialCodes() []string {
	return []string{
		"AccessDenied", "AccessDeniedException", "AuthorizationError", "Client.UnauthorizedOperation",
		"InvalidIdentityTokenException", "UnauthorizedException", "UnauthorizedOperation",
	}
}

// IsDenialCode reports whether an error code is one of DenialCodes.
func IsDenialCode(code string) bool { return code != "" && slices.Contains(DenialCodes(), code) }

// IsRefusal reports whether the record is of a call that was meant to be made, and was refused.
func (r *Record) IsRefusal() bool { return IsDenialCode(r.ErrorCode) && !r.isDryRun() }

// denial reads a refused call. It is nil if there is no holder in the record's account to file it under.
func (r *Record) denial() *fact.Fact {
	switch {
	case r.EventSource == fact.CloudFormationService && !r.IsRefusal():
		return r.refusedStack()
	case !r.IsRefusal(), r.UserIdentity.Type == otherAccount:
		return nil
	case r.UserIdentity.Type == awsService:
		return r.refusedService()
	case r.EventName == webIdentityEvent, r.EventName == samlEvent:
		return r.refusedToken()
	default:
		return r.refusedPrincipal()
	}
}

// refusedPrincipal reads a refused call by a role or user of the record's own account.
func (r *Record) refusedPrincipal() *fact.Fact {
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
	f := &fact.Fact{Op: fact.OpDeny, Holder: holder, Denial: r.completed(m)}
	if r.EventSource == SourceEKS && r.EventName == "DeleteCluster" {
		r.nameCluster(f)
	}
	return f
}

// completed adds what the record knows to what its message says. The parts are copied so that the fact does not keep
// the whole message alive.
func (r *Record) completed(m Message) *fact.Denial {
	d := m.Denial
	d.Action, d.Resource, d.Policy = strings.Clone(m.Action), strings.Clone(m.Resource), strings.Clone(m.Policy)
	if d.Action == "" {
		d.Action = policy.ActionOf(serviceOf(r.EventSource) + ":" + r.EventName)
	}
	if d.Resource == "" {
		d.Resource, d.ByName = r.wantedResource(d.Action)
	}
	if r.EventSource == sourceS3 {
		listed := r.resourceOfType("AWS::S3::Bucket")
		if fact.IsAccount(listed.AccountID) && listed.AccountID != r.Account() {
			d.Owner = listed.AccountID
		}
	}
	d.Circumstances = r.circumstances()
	return &d
}

// circumstances reads what a condition can test. Where a service made the call, the record has its name for an address.
// The address of a call from the console or the CLI may be a person's, and is not kept.
func (r *Record) circumstances() fact.Circumstances {
	who := r.UserIdentity
	mfa := who.SessionContext.Attributes.MFAAuthenticated
	c := fact.Circumstances{Region: r.AWSRegion, MFA: mfa == "true" || mfa == true}
	address, err := netip.ParseAddr(r.SourceIPAddress)
	lacksEndpoint := address.IsPrivate() && r.VPCEndpointID == "" // which an export has dropped
	if err == nil && !lacksEndpoint && !r.actor().Tool.IsManual() {
		c.Address = r.SourceIPAddress
	}
	if strings.HasPrefix(r.VPCEndpointID, "vpce-") {
		c.Endpoint = r.VPCEndpointID
	}
	if strings.HasSuffix(who.InvokedBy, ".amazonaws.com") {
		c.Via = who.InvokedBy
	}
	return c
}

// wantedResource finds the role that was to be assumed, or the resource with a policy that was to be used, where the
// message names none. S3's often says only "Access Denied".
func (r *Record) wantedResource(action string) (arn string, byName bool) {
	service := serviceOf(r.EventSource)
	switch {
	case r.EventName == "AssumeRole":
		return r.wantedRole(), false
	case hasPolicies(r.EventSource) && strings.HasPrefix(action, service+":"): // and not a call that this one had to make
		return r.usedResource(service)
	default:
		return "", false
	}
}

func (r *Record) wantedRole() string {
	return cmp.Or(optional[string](r.call(), "roleArn"), r.resourceARN("AWS::IAM::Role"))
}

// withTargetsCopy adds to a record's facts, of which a denial comes last, that denial as its target sees it. A role
// that may not assume itself is both sides, and one fact does for both.
func withTargetsCopy(facts []*fact.Fact) []*fact.Fact {
	last := len(facts) - 1
	asked := facts[last].AtTarget()
	switch {
	case asked == nil:
		return facts
	case asked.IsCopy():
		return append(facts, asked)
	default:
		return append(facts[:last], asked)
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
