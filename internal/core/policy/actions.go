package policy

import (
	"regexp"
	"strings"
)

// ActionOf returns the IAM action that a call needs. The call is SERVICE:OPERATION, with the service as its endpoint
// or IAM spells it, and the operation as CloudTrail or the API names it. Most calls need the action of their own
// name, and an action is returned as it is.
func ActionOf(call string) string {
	service, operation, found := strings.Cut(call, ":")
	if !found {
		return call
	}
	if prefix, differs := servicePrefixes[service]; differs {
		service = prefix
	}
	if endsInDigit := strings.TrimRight(operation, "0123456789") != operation; endsInDigit {
		operation = apiVersion.ReplaceAllString(operation, "")
	}
	if service == "apigateway" {
		operation = httpMethodOf(operation)
	}
	if action, differs := actionNames[service][operation]; differs {
		operation = action
	}
	return service + ":" + operation
}

// apiVersion matches the suffix of Lambda's and CloudFront's event names, as in GetFunction20150331v2 and
// GetInvalidation2020_05_31.
var apiVersion = regexp.MustCompile(`20\d\d_?\d\d_?\d\d(v\d+)?$`)

// servicePrefixes gives IAM's prefix for the services whose endpoint has another name.
var servicePrefixes = map[string]string{
	"api.ecr":              "ecr",
	"appconfigdata":        "appconfig",
	"bedrock-agent":        "bedrock",
	"bedrock-runtime":      "bedrock",
	"cloudcontrolapi":      "cloudformation",
	"email":                "ses",
	"metering-marketplace": "aws-marketplace",
	"monitoring":           "cloudwatch",
	"mturk-requester":      "mechanicalturk",
	"pinpoint":             "mobiletargeting",
	"s3-control":           "s3",
	"streams.dynamodb":     "dynamodb",
	"tagging":              "tag",
}

// httpMethodOf gives API Gateway's action, which is the HTTP method of the operation.
func httpMethodOf(operation string) string {
	for verb, method := range map[string]string{
		"Get": "GET", "Create": "POST", "Put": "PUT", "Update": "PATCH", "Delete": "DELETE",
	} {
		if strings.HasPrefix(operation, verb) {
			return method
		}
	}
	return operation
}

// actionNames gives, by service, the action of each operation that has none of its own name. A call that may need one
// of several actions, such as DynamoDB's transactions, is left out: a guess could blame the wrong change.
var actionNames = map[string]map[string]string{
	"budgets": {
		"CreateBudget": "ModifyBudget", "UpdateBudget": "ModifyBudget", "DeleteBudget": "ModifyBudget",
		"DescribeBudget": "ViewBudget", "DescribeBudgets": "ViewBudget",
	},
	"bedrock":    {"Converse": "InvokeModel", "ConverseStream": "InvokeModelWithResponseStream"},
	"cloudfront": {"CreateDistributionWithTags": "CreateDistribution"},
	"kms":        {"ReEncrypt": "ReEncryptFrom"},
	"lambda": {
		"Invoke": "InvokeFunction", "InvokeWithResponseStream": "InvokeFunction",
		"GetLayerVersionByArn": "GetLayerVersion",
	},
	"sns": {"PublishBatch": "Publish"},
	"sqs": {
		"SendMessageBatch": "SendMessage", "DeleteMessageBatch": "DeleteMessage",
		"ChangeMessageVisibilityBatch": "ChangeMessageVisibility",
	},
	"s3": s3Actions(),
}

func s3Actions() map[string]string {
	actions := map[string]string{
		"ListBuckets":          "ListAllMyBuckets",
		"HeadBucket":           "ListBucket",
		"ListObjects":          "ListBucket",
		"ListObjectsV2":        "ListBucket",
		"ListObjectVersions":   "ListBucketVersions",
		"ListMultipartUploads": "ListBucketMultipartUploads",
		"ListParts":            "ListMultipartUploadParts",

		"HeadObject":              "GetObject",
		"SelectObjectContent":     "GetObject",
		"CopyObject":              "PutObject",
		"PostObject":              "PutObject",
		"CreateMultipartUpload":   "PutObject",
		"UploadPart":              "PutObject",
		"UploadPartCopy":          "PutObject",
		"CompleteMultipartUpload": "PutObject",
		"DeleteObjects":           "DeleteObject",
	}
	// Each setting of a bucket has a Get and a Put action. Deleting or listing the setting needs one of those two.
	for setting, inAction := range map[string]string{
		"AccountPublicAccessBlock":              "AccountPublicAccessBlock",
		"BucketAccelerateConfiguration":         "AccelerateConfiguration",
		"BucketAnalyticsConfiguration":          "AnalyticsConfiguration",
		"BucketCors":                            "BucketCORS",
		"BucketEncryption":                      "EncryptionConfiguration",
		"BucketIntelligentTieringConfiguration": "IntelligentTieringConfiguration",
		"BucketInventoryConfiguration":          "InventoryConfiguration",
		"BucketLifecycle":                       "LifecycleConfiguration",
		"BucketLifecycleConfiguration":          "LifecycleConfiguration",
		"BucketMetricsConfiguration":            "MetricsConfiguration",
		"BucketNotificationConfiguration":       "BucketNotification",
		"BucketOwnershipControls":               "BucketOwnershipControls",
		"BucketPublicAccessBlock":               "BucketPublicAccessBlock",
		"BucketReplication":                     "ReplicationConfiguration",
		"BucketTagging":                         "BucketTagging",
		"ObjectLockConfiguration":               "BucketObjectLockConfiguration",
		"PublicAccessBlock":                     "BucketPublicAccessBlock",
	} {
		actions["Get"+setting] = "Get" + inAction
		actions["List"+setting+"s"] = "Get" + inAction
		actions["Put"+setting] = "Put" + inAction
		actions["Delete"+setting] = "Put" + inAction
	}
	return actions
}
