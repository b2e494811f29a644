package fact

import (
	"regexp"
	"slices"
	"strings"
)

// The kinds of holder that are not principals. All but an add-on have a policy that says who may use them.
const (
	Bucket       = "bucket"
	Queue        = "queue"
	Topic        = "topic"
	Key          = "key"
	Secret       = "secret"
	Repository   = "repository"
	Function     = "function"
	EventBus     = "event-bus"
	OIDCProvider = "oidc-provider"
	Addon        = "addon"
)

// resourceKind says how the ARNs of one kind of resource are spelled.
type resourceKind struct {
	kind, service string
	// prefix comes between the account and the name.
	prefix string
	// stop ends the name, where an ARN can go on to a part of the resource: an object, or a function's alias.
	stop string
}

var resourceKinds = []resourceKind{
	{kind: Bucket, service: "s3", stop: "/"},
	{kind: Queue, service: "sqs"},
	{kind: Topic, service: "sns", stop: ":"},
	{kind: Key, service: "kms", prefix: "key/"},
	{kind: Secret, service: "secretsmanager", prefix: "secret:"},
	{kind: Repository, service: "ecr", prefix: "repository/"},
	{kind: Function, service: "lambda", prefix: "function:", stop: ":"},
	{kind: EventBus, service: "events", prefix: "event-bus/"},
	{kind: OIDCProvider, service: "iam", prefix: "oidc-provider/"},
}

// ResourceKinds lists the kinds of holder that NewResource takes.
func ResourceKinds() []string {
	var kinds []string
	for _, k := range resourceKinds {
		kinds = append(kinds, k.kind)
	}
	return kinds
}

// Resource is a holder that is not a principal, with where it is. A bucket or an OIDC provider has no region.
type Resource struct {
	Holder                     Holder
	Partition, Region, Account string
}

// secretSuffix matches the six random characters that follow a secret's name in its ARN.
var secretSuffix = regexp.MustCompile(`-[A-Za-z0-9]{6}$`)

// SecretSuffix returns what ResourceOfARN takes for the suffix of a secret's ARN, with its hyphen, or "". A caller may
// leave the suffix out, so it can also be the end of a name such as db-master.
func SecretSuffix(arn string) string {
	if !strings.HasPrefix(arn, "arn:") {
		return ""
	}
	return secretSuffix.FindString(arn)
}

// ResourceOfARN gives the resource that an ARN names, or names a part of. A bucket's ARN gives no account.
func ResourceOfARN(text string) (Resource, bool) {
	arn, _ := ParseARN(text)
	isAccessPoint := arn.Service == "s3" && arn.Account != ""
	for _, k := range resourceKinds {
		name, hasPrefix := strings.CutPrefix(arn.Resource, k.prefix)
		if k.service != arn.Service || !hasPrefix || isAccessPoint {
			continue
		}
		if k.stop != "" {
			name, _, _ = strings.Cut(name, k.stop)
		}
		if k.kind == Secret {
			name = secretSuffix.ReplaceAllString(name, "")
		}
		isOneResource := name != "" && !strings.Contains(name, "*")
		return Resource{NewHolder(k.kind, name), arn.Partition, arn.Region, arn.Account}, isOneResource
	}
	return Resource{}, false
}

// NewResource is the resource of a kind with a name, as a call in a region and account names it.
func NewResource(kind, name, region, account string) Resource {
	r := Resource{NewHolder(kind, name), Partition(region), region, account}
	if kind == Bucket || kind == OIDCProvider {
		r.Region = ""
	}
	return r
}

// ARN names the resource. A secret's lacks its random suffix.
func (r Resource) ARN() string {
	k := resourceKinds[slices.IndexFunc(resourceKinds, func(k resourceKind) bool { return k.kind == r.Holder.Kind() })]
	arn := ARN{r.Partition, k.service, r.Region, r.Account, k.prefix + r.Holder.Name()}
	if k.kind == Bucket {
		arn.Account = ""
	}
	return arn.String()
}

// Subject is the resource's history.
func (r Resource) Subject() Subject {
	return Subject{OfResource, r.Account, r.Holder.Key() + "#" + r.Region}
}

// IsResource reports whether the holder is of a kind that NewResource takes.
func (h Holder) IsResource() bool {
	kind := h.Kind()
	return !isIAMKind(kind) && slices.ContainsFunc(resourceKinds, func(k resourceKind) bool { return k.kind == kind })
}

// Resource is the resource that a fact is about. The fact's holder must be one.
func (f *Fact) Resource() Resource {
	arn, _ := ParseARN(f.HolderARN)
	return Resource{f.Holder, arn.Partition, arn.Region, f.Account}
}

// WorkloadSubject is the history of the links from a service account, or an add-on, to its role.
func WorkloadSubject(account string, c Cluster, workload Holder) Subject {
	return Subject{OfResource, account, workload.Key() + "#" + c.key()}
}

// isWorkloadLink reports whether the fact is about how a service account or an add-on gets its role.
func (f *Fact) isWorkloadLink() bool {
	kind := f.Holder.Kind()
	return kind == Addon || kind == ServiceAccount && f.Op != OpDeny && f.Op != OpUse
}

// reservedPrefix starts the name of each role that Identity Center makes: AWSReservedSSO_SET_SUFFIX.
const reservedPrefix = "role/awsreservedsso_"

// IsReserved reports whether the holder is a role of Identity Center's, which nobody else can edit.
func (h Holder) IsReserved() bool {
	return len(h) > len(reservedPrefix) && strings.EqualFold(string(h[:len(reservedPrefix)]), reservedPrefix)
}

// PermissionSet is the name of the permission set behind a reserved role, and empty for any other holder.
func (h Holder) PermissionSet() string {
	if !h.IsReserved() {
		return ""
	}
	name := string(h[len(reservedPrefix):])
	if suffix := strings.LastIndexByte(name, '_'); suffix > 0 {
		return name[:suffix]
	}
	return name
}
