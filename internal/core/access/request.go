package access

import (
	"cmp"
	"maps"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Request is a call to decide.
type Request struct {
	Principal fact.Requester
	// Session is the name of a role's session, where that is known.
	Session string
	Action  string
	// Resource is empty if it is not known. ByName means that it was built from a name, and so lacks an IAM resource's
	// path or a secret's suffix.
	Resource string
	ByName   bool
	// Owner is the account of a bucket, where that is known, since a bucket's ARN does not give it.
	Owner string
	// Context has the condition keys that are known, beyond those that follow from the rest.
	Context Context
}

// Context holds condition keys by their names in lower case. A key with no values is known to be absent. One that is
// not in the map is not known, and is never taken to be absent.
type Context map[string][]string

// With returns the request with one more key in its context.
func (r Request) With(key string, values []string) Request {
	context := Context{key: values}
	maps.Copy(context, r.Context)
	r.Context = context
	return r
}

// RequestOf is what a denial asked for.
func RequestOf(denial *fact.Fact) Request {
	d := denial.Denial
	r := Request{
		Action: policy.ActionOf(d.Action), Resource: d.Resource, ByName: d.ByName, Owner: d.Owner,
		Session: denial.Actor.Session, Context: contextOf(d.Circumstances),
	}
	if d.Requester != nil {
		r.Principal, r.Owner = *d.Requester, denial.Account
		return r
	}
	r.Principal = PrincipalIn(fact.PartitionOfARNs(denial.Actor.Principal, d.Resource), denial.Account, denial.Holder)
	return r
}

// PrincipalIn is a role or user of an account, as a request names it. An empty partition is the usual one.
func PrincipalIn(partition, account string, h fact.Holder) fact.Requester {
	arn := fact.ARN{Partition: cmp.Or(partition, "aws"), Service: "iam", Account: account, Resource: string(h)}
	return fact.Requester{ARN: arn.String()}
}

// contextOf gives the keys that a record holds. A record with an address was no service's call on the caller's behalf,
// and a call through a VPC endpoint has its address under another key.
func contextOf(c fact.Circumstances) Context {
	if c == (fact.Circumstances{}) {
		return nil
	}
	keys := Context{}
	set := func(key, value string) {
		if value != "" {
			keys[key] = []string{value}
		}
	}
	set("aws:requestedregion", c.Region)
	if c.MFA {
		set("aws:multifactorauthpresent", "true")
	}
	switch {
	case c.Via != "":
		set("aws:calledvialast", c.Via)
	case c.Endpoint != "":
		set("aws:sourcevpce", c.Endpoint)
		set("aws:vpcsourceip", c.Address)
		keys["aws:sourceip"] = nil
	case c.Address != "":
		set("aws:sourceip", c.Address)
		keys["aws:sourcevpce"], keys["aws:sourcevpc"] = nil, nil
	}
	return keys
}

// service is the prefix of the request's action, in lower case.
func (r Request) service() string {
	service, _, _ := strings.Cut(r.Action, ":")
	return strings.ToLower(service)
}

// account is the caller's. It is empty for an AWS service and for the bearer of a token.
func (r Request) account() string {
	arn, _ := fact.ParseARN(r.Principal.ARN)
	return arn.Account
}

// Target returns the role that the request assumes, or the resource with a policy that it uses. It reports false if
// there is neither. A bucket whose owner is not known has no account.
func (r Request) Target() (fact.Resource, bool) {
	return fact.TargetOf(&fact.Denial{Action: r.Action, Resource: r.Resource, ByName: r.ByName, Owner: r.Owner}, "")
}

// NeedsTargetsPolicy reports whether the caller's own policies are not enough. So it is for a role, for a key, for
// anything in another account, and for a caller that has no policies.
func (r Request) NeedsTargetsPolicy() bool {
	target, isTarget := r.Target()
	isRoleOrKey := isTarget && (target.Holder.Kind() == fact.Role || target.Holder.Kind() == fact.Key)
	return isRoleOrKey || r.Principal.ARN == "" || r.ResourceAccount() != r.account()
}

// ResourceAccount is the account that owns the resource. Where nothing says, it is taken to be the caller's.
func (r Request) ResourceAccount() string {
	if arn, _ := fact.ParseARN(r.Resource); fact.IsAccount(arn.Account) {
		return arn.Account
	}
	return cmp.Or(r.Owner, r.account())
}

// isServiceLinked reports whether the caller is a role of an AWS service's own, which no SCP or RCP binds.
func (r Request) isServiceLinked() bool { return IsServiceLinked(r.Principal.ARN) }

// IsServiceLinked goes by the name or the path in an ARN, both of which IAM keeps for such roles.
func IsServiceLinked(arn string) bool {
	return strings.Contains(arn, ":role/aws-service-role/") || strings.Contains(arn, ":role/AWSServiceRoleFor")
}

func (r Request) isRoot() bool { return strings.HasSuffix(r.Principal.ARN, ":root") }
