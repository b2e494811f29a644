package fact

import "strings"

// ARN is an Amazon Resource Name in its parts.
type ARN struct{ Partition, Service, Region, Account, Resource string }

// ParseARN splits an ARN, and reports whether the text is one.
func ParseARN(text string) (ARN, bool) {
	rest, isARN := strings.CutPrefix(text, "arn:")
	var arn ARN
	for _, part := range []*string{&arn.Partition, &arn.Service, &arn.Region, &arn.Account} {
		if isARN {
			*part, rest, isARN = strings.Cut(rest, ":")
		}
	}
	if !isARN {
		return ARN{}, false
	}
	arn.Resource = rest
	return arn, true
}

func (a ARN) String() string {
	return "arn:" + a.Partition + ":" + a.Service + ":" + a.Region + ":" + a.Account + ":" + a.Resource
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
	switch Partition(region) {
	case "aws-us-gov":
		return "us-gov-west-1"
	case "aws-cn":
		return "cn-north-1"
	default:
		return "us-east-1"
	}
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
	case arn.Service == "iam" && isIAMKind(kind):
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

// RoleARN gives the plain ARN of a role that is given by its ARN or, as ECS allows, by its bare name. It is empty for
// no role.
func RoleARN(given, partition, account string) string {
	if given == "" || strings.HasPrefix(given, "arn:") {
		return PlainARN(given)
	}
	return ARN{Partition: partition, Service: "iam", Account: account, Resource: string(NewHolder(Role, given))}.String()
}

func lastSegment(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
