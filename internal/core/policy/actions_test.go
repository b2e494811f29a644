package policy

import "testing"

func TestActionOf(t *testing.T) {
	for call, want := range map[string]string{
		"s3:ListBuckets":                       "s3:ListAllMyBuckets",
		"s3:ListObjectsV2":                     "s3:ListBucket",
		"s3:HeadObject":                        "s3:GetObject",
		"s3:GetBucketEncryption":               "s3:GetEncryptionConfiguration",
		"s3:DeleteBucketLifecycle":             "s3:PutLifecycleConfiguration",
		"s3:ListBucketMetricsConfigurations":   "s3:GetMetricsConfiguration",
		"s3:DeleteBucketPolicy":                "s3:DeleteBucketPolicy",
		"lambda:UpdateFunctionCode20150331v2":  "lambda:UpdateFunctionCode",
		"lambda:GetLayerVersionByArn20181031":  "lambda:GetLayerVersion",
		"lambda:Invoke":                        "lambda:InvokeFunction",
		"cloudfront:GetInvalidation2020_05_31": "cloudfront:GetInvalidation",
		"apigateway:GetRestApis":               "apigateway:GET",
		"apigateway:UpdateStage":               "apigateway:PATCH",
		"monitoring:PutMetricAlarm":            "cloudwatch:PutMetricAlarm",
		"sqs:SendMessageBatch":                 "sqs:SendMessage",
		"wafv2:ListWebACLs":                    "wafv2:ListWebACLs",
		"no action":                            "no action",
	} {
		if got := ActionOf(call); got != want || ActionOf(got) != got {
			t.Errorf("%s: got %s, and then %s; want %s", call, got, ActionOf(got), want)
		}
	}
}
