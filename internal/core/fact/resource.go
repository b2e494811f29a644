package fact

import (
	"strings"

	"holdfast/internal/core/service"
)

// The kinds of holder that are not principals, of those that code outside package service has to name. That package
// describes all of them but the add-on.
const (
	Bucket         = service.Bucket
	Queue          = service.Queue
	Topic          = service.Topic
	Key            = service.Key
	Secret         = service.Secret
	Repository     = service.Repository
	Function       = service.Function
	EventBus       = service.EventBus
	OIDCProvider   = service.OIDCProvider
	ECSService     = service.ECSService
	TaskDefinition = service.TaskDefinition
	Addon          = "addon"
)

// ResourceKinds lists the kinds of holder that NewResource takes.
func ResourceKinds() []string {
	var kinds []string
	for _, k := range service.Kinds() {
		kinds = append(kinds, k.Name)
	}
	return kinds
}

// Resource is a holder that is not a principal, with where it is. A bucket or an OIDC provider has no region.
type Resource struct {
	Holder                     Holder
	Partition, Region, Account string
}

// AnyResourceOfARN gives the resource that an ARN names, or names a part of. A bucket's ARN gives no account.
func AnyResourceOfARN(text string) (Resource, bool) {
	arn, _ := ParseARN(text)
	for _, k := range service.Kinds() {
		if k.Service.Name != arn.Service {
			continue
		}
		if name := k.NameInARN(text); name != "" {
			isOneResource := !strings.Contains(name, "*")
			return Resource{NewHolder(k.Name, name), arn.Partition, arn.Region, arn.Account}, isOneResource
		}
	}
	return Resource{}, false
}

// ResourceOfARN is AnyResourceOfARN for the resources that can have a say in whether a call is allowed. That leaves out
// an ECS service, which has no policy, and a log group, whose policy is only for deliveries.
func ResourceOfARN(text string) (Resource, bool) {
	r, isResource := AnyResourceOfARN(text)
	if isResource && service.KindNamed(r.Holder.Kind()).AdmitsNoCaller {
		return Resource{}, false
	}
	return r, isResource
}

// NewResource is the resource of a kind with a name, as a call in a region and account names it.
func NewResource(kind, name, region, account string) Resource {
	r := Resource{NewHolder(kind, name), Partition(region), region, account}
	if service.KindNamed(kind).NoRegion {
		r.Region = ""
	}
	return r
}

// ARN names the resource. A secret's lacks its random suffix.
func (r Resource) ARN() string {
	k := service.KindNamed(r.Holder.Kind())
	arn := ARN{r.Partition, k.Service.Name, r.Region, r.Account, k.Prefix + r.Holder.Name()}
	if k.NoAccount {
		arn.Account = ""
	}
	return arn.String()
}

// Subject is the resource's history.
func (r Resource) Subject() Subject {
	return Subject{OfResource, r.Account, r.Holder.Key() + "#" + r.Region}
}

// IsResource reports whether the holder is of a kind that NewResource takes.
func (h Holder) IsResource() bool { return service.KindNamed(h.Kind()) != nil }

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
	return kind == Addon || kind == ServiceAccount && !f.IsOwnCall()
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
