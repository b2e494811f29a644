package fact

import "regexp"

// iamCall matches the names of the calls that change a role, a user, a group or a managed policy in IAM itself.
var iamCall = regexp.MustCompile(`Role|User|Group|Policy|InstanceProfile`)

// TrailRegion is the region whose CloudTrail history has the event behind a change. A fact does not keep its record's
// region, so this follows from what was changed. It is empty where that does not tell, or CloudTrail has no such event.
func (f *Fact) TrailRegion() string {
	holder, _ := ParseARN(f.HolderARN)
	isPolicyText := f.Holder == "" && f.Grant.IsManaged()
	isOnIAM := isPolicyText || isIAMKind(f.Holder.Kind())
	switch {
	case f.IsKubernetes() || f.IsDenial() || f.Origin == OriginSnapshot:
		return ""
	case f.Op == OpGovern && f.Grant.Type() == OrgPolicy:
		return organizationsRegions[PartitionOfARNs(f.Actor.Principal)]
	case f.Cluster.Name != "":
		return f.Cluster.Region
	case holder.Region != "":
		return holder.Region
	case isOnIAM && iamCall.MatchString(f.Event):
		return iamRegions[PartitionOfARNs(f.Actor.Principal, f.HolderARN, string(f.Grant))]
	default:
		return ""
	}
}

// The region in which each partition logs the calls to a global service.
var (
	iamRegions           = map[string]string{"aws": "us-east-1", "aws-us-gov": "us-gov-west-1", "aws-cn": "cn-north-1"}
	organizationsRegions = map[string]string{"aws": "us-east-1", "aws-us-gov": "us-gov-west-1", "aws-cn": "cn-northwest-1"}
)

// PartitionOfARNs is the partition of the first of some texts that is an ARN, and empty if none is.
func PartitionOfARNs(texts ...string) string {
	for _, text := range texts {
		if arn, isARN := ParseARN(text); isARN {
			return arn.Partition
		}
	}
	return ""
}
