package cloudtrail_test

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/input/cloudtrail"
)

func TestASuccessfulCallIsAUse(t *testing.T) {
	const (
		api    = `"userIdentity":{"type":"AssumedRole","arn":"arn:aws:sts::123456789012:assumed-role/api/session"}`
		caller = " by arn:aws:iam::123456789012:role/api"
	)
	for _, c := range []struct{ source, name, rest, want string }{
		{"ec2", "DescribeVpcs", api, "role/api ec2:DescribeVpcs "},
		{"ec2", "DescribeVpcs", api + `,"errorCode":"Client.UnauthorizedOperation"`, ""},
		{"sts", "GetCallerIdentity", api, ""},
		{
			"ssm", "GetParameter", api + `,"requestParameters":{"name":"/app/key"}`,
			"role/api ssm:GetParameter arn:aws:ssm:eu-west-1:123456789012:parameter/app/key",
		},
		{
			"iam", "AttachRolePolicy", api + `,"requestParameters":{"roleName":"web","policyArn":"arn:aws:iam::aws:policy/P"}`,
			"role/api iam:AttachRolePolicy arn:aws:iam::123456789012:role/web",
		},
		{
			"sqs", "PurgeQueue", api + `,"requestParameters":{"queueUrl":"https://sqs.example/210987654321/jobs"}`,
			"role/api sqs:PurgeQueue arn:aws:sqs:eu-west-1:210987654321:jobs; " +
				"queue/jobs sqs:PurgeQueue arn:aws:sqs:eu-west-1:210987654321:jobs" + caller,
		},
		{
			"s3", "GetObject", api + `,"resources":[{"type":"AWS::S3::Bucket","ARN":"arn:aws:s3:::b"},` +
				`{"type":"AWS::S3::Object","ARN":"arn:aws:s3:::b/k"}]`,
			"role/api s3:GetObject arn:aws:s3:::b/k; bucket/b s3:GetObject arn:aws:s3:::b/k" + caller,
		},
		{
			"sts", "AssumeRoleWithWebIdentity",
			`"userIdentity":{"type":"WebIdentityUser","userName":"repo:a/b","identityProvider":"issuer"},` +
				`"requestParameters":{"roleArn":"arn:aws:iam::123456789012:role/ci"}`,
			"role/ci sts:AssumeRoleWithWebIdentity arn:aws:iam::123456789012:role/ci by repo:a/b",
		},
	} {
		record, err := cloudtrail.Decode(fmt.Appendf(nil, `{"eventTime":"2026-03-02T09:00:00Z","awsRegion":"eu-west-1",`+
			`"recipientAccountId":"123456789012","eventSource":"%s.amazonaws.com","eventName":%q,%s}`, c.source, c.name, c.rest))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, u := range record.Uses() {
			text := fmt.Sprintf("%s %s %s", u.Holder, u.Action, u.Resource)
			if requester := u.Requester.Name(); requester != "" {
				text += " by " + requester
			}
			got = append(got, text)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, strings.Join(got, "; "), c.want)
		}
	}
}
