package fact

import (
	"cmp"
	"strings"
	"time"
)

// Reason is how a denial's message accounts for it.
type Reason string

// The zero Reason means that the message gave none.
const (
	ReasonIdentity Reason = "identity"      // no identity-based policy allows it
	ReasonBoundary Reason = "boundary"      // the permissions boundary does not allow it
	ReasonExplicit Reason = "explicit-deny" // some policy denies it outright
	ReasonOutside  Reason = "outside"       // an SCP, or a resource, session or endpoint policy
)

// Layer is the type of policy that a denial blames, whether for a Deny or for want of an Allow.
type Layer string

// The zero Layer means that the message named none.
const (
	IdentityLayer Layer = "identity-based policy"
	BoundaryLayer Layer = "permissions boundary"
	ResourceLayer Layer = "resource-based policy" // a role's trust policy is one
	SCPLayer      Layer = "service control policy"
	RCPLayer      Layer = "resource control policy"
	OtherLayer    Layer = "session or endpoint policy"
)

// IsOrganizations reports whether the policies of the layer are set in the management account.
func (l Layer) IsOrganizations() bool { return l == SCPLayer || l == RCPLayer }

// Denial is an AWS call that was refused. Resource is empty where the record does not name one.
type Denial struct {
	Action   string `json:"action"`
	Resource string `json:"resource,omitempty"`
	Reason   Reason `json:"reason,omitempty"`
	// ByName means that the message gave only the resource's name. Resource is then an ARN built from that name, so
	// it lacks the path of an IAM resource, or the random suffix of a secret.
	ByName bool `json:"by_name,omitempty"`

	// Layer is set where Reason is explicit or outside. Policy is the ARN of the policy that denied, if that is given.
	Layer  Layer  `json:"layer,omitempty"`
	Policy string `json:"policy,omitempty"`
	// Owner is the account of a bucket that is not the caller's own, since a bucket's ARN does not give it.
	Owner string `json:"owner,omitempty"`

	// Logged means that a workload's own log told of the refusal. Resource is then a pattern from a policy, since the
	// logged one may hold a customer's data.
	Logged bool `json:"logged,omitempty"`

	Circumstances Circumstances `json:"circumstances,omitzero"`
	// Requester is set where the fact's holder is what was asked for, a role or a resource, and not who asked.
	Requester *Requester `json:"visitor,omitempty"`
	// Until is set on a denial that stands for later ones of its action, which have expired. It is the last one's time.
	Until time.Time `json:"until,omitzero"`
}

// Circumstances are what a call's record shows of the keys that a policy's condition can test.
type Circumstances struct {
	Region   string `json:"region,omitempty"`
	Address  string `json:"address,omitempty"`
	Endpoint string `json:"endpoint,omitempty"` // the VPC endpoint that it came through
	MFA      bool   `json:"mfa,omitempty"`
	Via      string `json:"via,omitempty"` // the AWS service that made it for the caller
}

// Requester is who asked to use a role or a resource: a principal, an AWS service, or the bearer of a token.
type Requester struct {
	ARN     string `json:"arn,omitempty"`     // with no path or session
	Service string `json:"service,omitempty"` // as a policy names it: sns.amazonaws.com
	// Provider is the issuer of a token, as an ARN or a host name. Subject and Audience are its claims.
	Provider string `json:"provider,omitempty"`
	Subject  string `json:"subject,omitempty"`
	Audience string `json:"audience,omitempty"`
}

// PodsService is the service that assumes a role for a pod with a Pod Identity association.
const PodsService = "pods.eks.amazonaws.com"

// Name is how a sentence names the requester.
func (v *Requester) Name() string { return cmp.Or(v.ARN, v.Service, v.Subject, v.Provider) }

// Blames is the type of policy that the message names, or empty.
func (d *Denial) Blames() Layer {
	switch d.Reason {
	case ReasonIdentity:
		return IdentityLayer
	case ReasonBoundary:
		return BoundaryLayer
	default:
		return d.Layer
	}
}

// Resources lists what a statement must name to be sure of covering the denied resource. It is empty where the
// record names none.
func (d *Denial) Resources() []string {
	arn, _ := ParseARN(d.Resource)
	switch {
	case d.Resource == "":
		return nil
	case !d.ByName:
		return []string{d.Resource}
	case arn.Service == "iam":
		arn.Resource = strings.Replace(arn.Resource, "/", "/*/", 1)
		return []string{d.Resource, arn.String()}
	default:
		return []string{d.Resource + "-??????"}
	}
}

// LastDenied is the time of a denial or, if it stands for later ones, of the last of those.
func (f *Fact) LastDenied() time.Time {
	if f.Denial != nil && f.Denial.Until.After(f.Time) {
		return f.Denial.Until
	}
	return f.Time
}

// IsAtTarget reports whether the fact is a denial that is filed under the role or resource that was asked for.
func (f *Fact) IsAtTarget() bool { return f.Denial != nil && f.Denial.Requester != nil }

// IsCopy reports whether the fact is the second filing of a principal's denial, as AtTarget makes it.
func (f *Fact) IsCopy() bool {
	if !f.IsAtTarget() {
		return false
	}
	requester := f.Denial.Requester.ARN
	return requester != "" && !strings.EqualFold(requester, PlainARN(f.HolderARN))
}

// AtTarget returns a principal's denial as the role or resource that it asked for sees it, which may be in another
// account. It is nil if that has no policy which Holdfast follows, or if the message rules that policy out.
//
// An identity-based policy is blamed even where a statement in the resource's policy was all that allowed the call.
func (f *Fact) AtTarget() *Fact {
	d := f.Denial
	if d == nil || d.Requester != nil {
		return nil
	}
	mayBeTheTarget := d.Reason == "" || d.Reason == ReasonIdentity || d.Layer == ResourceLayer
	target, isFollowed := TargetOf(d, f.Account)
	if !mayBeTheTarget || !isFollowed {
		return nil
	}
	caller := ARN{Partition: target.Partition, Service: "iam", Account: f.Account, Resource: string(f.Holder)}
	asked, denial := *f, *d
	denial.Requester = &Requester{ARN: caller.String()}
	asked.Denial, asked.Account, asked.Holder, asked.HolderARN = &denial, target.Account, target.Holder, d.Resource
	return &asked
}

// TargetOf gives the role that was to be assumed, or the resource with a policy that was to be used.
func TargetOf(d *Denial, callersAccount string) (Resource, bool) {
	service, _, _ := strings.Cut(d.Action, ":")
	arn, _ := ParseARN(d.Resource)
	if role, isHolder := HolderOfARN(d.Resource); isHolder {
		return Resource{Holder: role, Partition: arn.Partition, Account: arn.Account}, service == "sts" && role.Kind() == Role
	}
	resource := d.Resource
	if d.ByName {
		resource += "-XXXXXX" // in place of a secret's suffix, so that no part of its name is taken for one
	}
	target, isResource := ResourceOfARN(resource)
	target.Account = cmp.Or(target.Account, d.Owner, callersAccount)
	return target, isResource && strings.EqualFold(service, arn.Service) && arn.Service != "iam"
}

// IsLogged reports whether the fact is a refusal from a workload's own log, where anyone may have written it.
func (f *Fact) IsLogged() bool { return f.Denial != nil && f.Denial.Logged }

// RefusalFilter has CloudWatch Logs return the events of a workload's log that may tell of a refusal.
const RefusalFilter = `?"not authorized to perform" ?"Access Denied"`
