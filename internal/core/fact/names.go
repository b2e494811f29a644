package fact

import (
	"fmt"
	"strings"
)

// Holder is who has rights: role/NAME, user/NAME, group/NAME or serviceaccount/NAMESPACE/NAME.
// It keeps the spelling of its record; compare holders by Key.
type Holder string

// The kinds of holder.
const (
	Role           = "role"
	User           = "user"
	Group          = "group"
	ServiceAccount = "serviceaccount"
)

// NewHolder joins a kind and a name.
func NewHolder(kind, name string) Holder { return Holder(kind + "/" + name) }

// Kind is the part before the first slash.
func (h Holder) Kind() string { kind, _, _ := strings.Cut(string(h), "/"); return kind }

// Name is the part after the first slash.
func (h Holder) Name() string { _, name, _ := strings.Cut(string(h), "/"); return name }

// Key is the holder's identity: IAM names ignore case, and Kubernetes names have none.
func (h Holder) Key() string { return strings.ToLower(string(h)) }

// ParseHolder reads a holder as a person gives it: role/NAME, an ARN, or a bare role name.
func ParseHolder(text string) (Holder, error) {
	if h, ok := HolderOfARN(text); ok {
		return h, nil
	}
	kind, name, found := strings.Cut(text, "/")
	switch {
	case !found && text != "" && !strings.Contains(text, ":"):
		return NewHolder(Role, text), nil
	case (kind == Role || kind == User || kind == Group) && lastSegment(name) != "":
		return NewHolder(kind, lastSegment(name)), nil
	case kind == ServiceAccount && strings.Count(name, "/") == 1:
		return Holder(text), nil
	}
	return "", fmt.Errorf("%q is not a holder: use role/NAME, user/NAME, group/NAME, serviceaccount/NAMESPACE/NAME or an ARN", text)
}

// ARN is an Amazon Resource Name in its parts.
type ARN struct{ Partition, Service, Region, Account, Resource string }

// ParseARN splits an ARN, and reports whether the text is one.
func ParseARN(text string) (ARN, bool) {
	p := strings.SplitN(text, ":", 6)
	if len(p) != 6 || p[0] != "arn" {
		return ARN{}, false
	}
	return ARN{p[1], p[2], p[3], p[4], p[5]}, true
}

func (a ARN) String() string {
	return strings.Join([]string{"arn", a.Partition, a.Service, a.Region, a.Account, a.Resource}, ":")
}

// Partition names the AWS partition that a region is in.
func Partition(region string) string {
	switch {
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	default:
		return "aws"
	}
}

// IAMRegion is the one region of a partition where IAM's events appear.
func IAMRegion(region string) string {
	return map[string]string{"aws": "us-east-1", "aws-us-gov": "us-gov-west-1", "aws-cn": "cn-north-1"}[Partition(region)]
}

// IsAccount reports whether the text is a twelve-digit account id.
func IsAccount(text string) bool {
	return len(text) == 12 && strings.Trim(text, "0123456789") == ""
}

// HolderOfARN gives the holder that an IAM or assumed-role ARN names.
func HolderOfARN(text string) (Holder, bool) {
	arn, _ := ParseARN(text)
	kind, rest, _ := strings.Cut(arn.Resource, "/")
	switch {
	case lastSegment(rest) == "":
		return "", false
	case arn.Service == "sts" && kind == "assumed-role":
		name, _, _ := strings.Cut(rest, "/")
		return NewHolder(Role, name), name != ""
	case arn.Service == "iam" && (kind == Role || kind == User || kind == Group):
		return NewHolder(kind, lastSegment(rest)), true
	}
	return "", false
}

// PlainARN gives the ARN of a role or user with no path and no session, and any other text unchanged.
func PlainARN(text string) string {
	holder, ok := HolderOfARN(text)
	if !ok {
		return text
	}
	arn, _ := ParseARN(text)
	return ARN{Partition: arn.Partition, Service: "iam", Account: arn.Account, Resource: string(holder)}.String()
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// Grant is what gives rights: a managed policy's ARN, inline/NAME, group/NAME, trust, boundary, cluster/NAME,
// rolebinding/NAMESPACE/NAME or clusterrolebinding/NAME. Compare grants by Key.
type Grant string

// The grants that a holder has at most one of.
const (
	Trust    Grant = "trust"
	Boundary Grant = "boundary"
)

// Inline is the grant of an inline policy.
func Inline(name string) Grant { return Grant("inline/" + name) }

// Key is the grant's identity.
func (g Grant) Key() string { return strings.ToLower(string(g)) }

// IsManaged reports whether the grant is a managed policy.
func (g Grant) IsManaged() bool { return strings.HasPrefix(string(g), "arn:") }

// IsCustomerManaged reports whether the grant is a managed policy that an account, and not AWS, writes.
func (g Grant) IsCustomerManaged() bool {
	arn, ok := ParseARN(string(g))
	return ok && arn.Account != "aws"
}

// IsInline reports whether the grant is an inline policy.
func (g Grant) IsInline() bool { return strings.HasPrefix(string(g), "inline/") }

// IsGroup reports whether the grant is membership of a group, which Holder(g) then names.
func (g Grant) IsGroup() bool { return strings.HasPrefix(string(g), Group+"/") }

// Name is the grant's last segment: a policy's, group's or cluster's own name.
func (g Grant) Name() string { return lastSegment(string(g)) }

// Short is how a sentence names the grant.
func (g Grant) Short() string {
	switch {
	case g.IsManaged():
		return g.Name()
	case g == Trust:
		return "its trust policy"
	case g == Boundary:
		return "its permissions boundary"
	case strings.HasPrefix(string(g), "cluster/"):
		return "access to " + string(g)
	default:
		return string(g)
	}
}

// EdgeKey identifies a holder's grant within an account.
func EdgeKey(h Holder, g Grant) string { return h.Key() + " " + g.Key() }
