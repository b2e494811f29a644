package policy

import (
	"testing"

	"holdfast/internal/core/fact"
)

func TestAnOutlineGoesByThePolicysTextAndNotItsName(t *testing.T) {
	const aws = "arn:aws:iam::aws:policy/"
	for _, c := range []struct {
		policy                   fact.Grant
		action                   string
		names, mayAllow, mayDeny bool
	}{
		{aws + "AmazonEKS_CNI_Policy", "ec2:AssignPrivateIpAddresses", true, true, false},
		{aws + "AmazonEKS_CNI_Policy", "eks:DescribeCluster", false, false, false},
		{aws + "service-role/AWSLambdaBasicExecutionRole", "logs:PutLogEvents", true, true, false},
		{aws + "AdministratorAccess", "sqs:SendMessage", false, true, false},
		{aws + "AWSDenyAll", "sqs:SendMessage", false, false, true},
		{aws + "NotYetPublished", "sqs:SendMessage", false, true, true},
		{"arn:aws:iam::123456789012:policy/AmazonSQSFullAccess", "ssm:GetParameter", false, true, true},
	} {
		o := OutlineOf(c.policy)
		if o.Names(c.action) != c.names || o.MayAllow(c.action) != c.mayAllow || o.MayDeny(c.action) != c.mayDeny {
			t.Errorf("%s and %s: the outline is %q", c.policy, c.action, o)
		}
	}
}
