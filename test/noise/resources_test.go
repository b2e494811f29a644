package noise

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// service says how the policy of one kind of resource is written.
type service struct {
	// read is what a reader is allowed, and probe what a scanner asks for.
	read, probe string
	arn         func(name string) string
	// put gives the call that writes a whole policy.
	put func(r *resource, text document) (string, object)
	// destroy gives the calls that delete the policy and the resource, and their parameters.
	destroy func(r *resource) ([]string, object)
}

func regional(name, prefix string) func(string) string {
	return func(resource string) string { return arn(name, prefix+resource) }
}

func (r *resource) queueURL() string {
	return "https://sqs." + region + ".amazonaws.com/" + account + "/" + r.name
}

var services = []*service{
	{
		"s3:GetObject", "s3:GetBucketTagging", func(name string) string { return "arn:aws:s3:::" + name },
		func(r *resource, text document) (string, object) {
			return "s3:PutBucketPolicy", object{"bucketName": r.name, "policy": "", "bucketPolicy": text}
		},
		func(r *resource) ([]string, object) {
			return []string{"s3:DeleteBucketPolicy", "s3:DeleteBucket"}, object{"bucketName": r.name}
		},
	},
	{
		"sqs:ReceiveMessage", "sqs:ListQueueTags", regional("sqs", ""),
		func(r *resource, text document) (string, object) {
			return "sqs:SetQueueAttributes", object{"queueUrl": r.queueURL(), "attributes": object{"Policy": encode(text)}}
		},
		func(r *resource) ([]string, object) {
			parameters := object{"queueUrl": r.queueURL(), "attributes": object{"Policy": ""}}
			return []string{"sqs:SetQueueAttributes", "sqs:DeleteQueue"}, parameters
		},
	},
	{
		"sns:Subscribe", "sns:GetTopicAttributes", regional("sns", ""),
		func(r *resource, text document) (string, object) {
			return "sns:SetTopicAttributes",
				object{"topicArn": r.arn(), "attributeName": "Policy", "attributeValue": encode(text)}
		},
		func(r *resource) ([]string, object) { return []string{"sns:DeleteTopic"}, object{"topicArn": r.arn()} },
	},
	{
		"kms:Decrypt", "kms:DescribeKey", regional("kms", "key/"),
		func(r *resource, text document) (string, object) {
			return "kms:PutKeyPolicy", object{"keyId": r.name, "policyName": "default", "policy": encode(text)}
		},
		func(r *resource) ([]string, object) {
			return []string{"kms:ScheduleKeyDeletion"}, object{"keyId": r.name}
		},
	},
	{
		"secretsmanager:GetSecretValue", "secretsmanager:DescribeSecret", regional("secretsmanager", "secret:"),
		func(r *resource, text document) (string, object) {
			return "secretsmanager:PutResourcePolicy", object{"secretId": r.arn(), "resourcePolicy": encode(text)}
		},
		func(r *resource) ([]string, object) {
			return []string{"secretsmanager:DeleteResourcePolicy", "secretsmanager:DeleteSecret"}, object{"secretId": r.arn()}
		},
	},
	{
		"ecr:BatchGetImage", "ecr:DescribeImages", regional("ecr", "repository/"),
		func(r *resource, text document) (string, object) {
			return "ecr:SetRepositoryPolicy", object{"repositoryName": r.name, "policyText": encode(text)}
		},
		func(r *resource) ([]string, object) {
			return []string{"ecr:DeleteRepositoryPolicy", "ecr:DeleteRepository"}, object{"repositoryName": r.name}
		},
	},
	{
		"events:PutEvents", "events:DescribeEventBus", regional("events", "event-bus/"),
		func(r *resource, text document) (string, object) {
			return "events:PutPermission", object{"eventBusName": r.name, "policy": encode(text)}
		},
		func(r *resource) ([]string, object) {
			parameters := object{"eventBusName": r.name, "name": r.name, "removeAllPermissions": true}
			return []string{"events:RemovePermission", "events:DeleteEventBus"}, parameters
		},
	},
	{
		"logs:PutLogEvents", "logs:DescribeLogStreams", regional("logs", "log-group:"),
		func(r *resource, text document) (string, object) {
			return "logs:PutResourcePolicy", object{"policyName": r.name, "policyDocument": encode(text)}
		},
		func(r *resource) ([]string, object) {
			return []string{"logs:DeleteResourcePolicy"}, object{"policyName": r.name}
		},
	},
	{
		"logs:PutLogEvents", "logs:DescribeLogStreams", regional("logs", "log-group:"),
		func(r *resource, text document) (string, object) {
			return "logs:PutResourcePolicy", object{"resourceArn": r.arn(), "policyDocument": encode(text)}
		},
		func(r *resource) ([]string, object) {
			parameters := object{"resourceArn": r.arn(), "logGroupName": r.name}
			return []string{"logs:DeleteResourcePolicy", "logs:DeleteLogGroup"}, parameters
		},
	},
}

// resource is a bucket, a queue or the like, with a policy.
type resource struct {
	service *service
	name    string
	// readers are the stack's own workloads, and partners are roles in other accounts.
	readers  []*workload
	partners []string
	onlyTLS  bool
	// private means that its policy keeps the scanners out.
	private          bool
	created, deleted time.Time
}

func (r *resource) arn() string { return r.service.arn(r.name) }

func hasPartners(r *resource) bool { return len(r.partners) > 0 }
func allowsHTTP(r *resource) bool  { return !r.onlyTLS }

// naming lists the resources whose policies name a workload's role.
func (s *stack) naming(w *workload) []*resource {
	return slices.DeleteFunc(slices.Clone(s.owned), func(r *resource) bool { return !slices.Contains(r.readers, w) })
}

func (s *stack) putPolicy(r *resource) {
	principals := append([]string{iamARN("role/" + s.name + "-admin")}, r.partners...)
	for _, w := range r.readers {
		principals = append(principals, w.roleARN())
	}
	var statements []statement
	for i, principal := range principals {
		statements = append(statements, statement{
			Sid: fmt.Sprint("Reader", i), Effect: "Allow", Principal: map[string]string{"AWS": principal},
			Action: []string{r.service.read}, Resource: r.arn(),
		})
	}
	if r.onlyTLS {
		statements = append(statements, statement{
			Effect: "Deny", Principal: map[string]string{"AWS": "*"}, Action: []string{"*"}, Resource: r.arn(),
			Condition: map[string]map[string]string{"Bool": {"aws:SecureTransport": "false"}},
		})
	}
	s.call(r.service.put(r, policyOf(statements...)))
}

func (s *stack) addResource() {
	r := &resource{service: pick(s.organization, services), name: s.fresh("data"), private: s.chance(0.2), created: s.now}
	s.owned, s.resources = append(s.owned, r), append(s.resources, r)
	if strings.HasPrefix(r.service.read, "kms:") {
		s.callWithAnswer("kms:CreateKey", object{}, object{"keyMetadata": object{"keyId": r.name, "arn": r.arn()}})
	}
	s.addReader(r)
}

func (s *stack) addReader(r *resource) {
	own := pickWhere(s.organization, s.workloads, func(w *workload) bool { return !slices.Contains(r.readers, w) })
	if own != nil && s.chance(0.5) {
		r.readers = append(r.readers, own)
	} else {
		r.partners = append(r.partners, s.partner())
	}
	s.putPolicy(r)
}

func (s *stack) dropReader(r *resource) {
	r.partners = without(r.partners, pick(s.organization, r.partners))
	s.putPolicy(r)
}

func (s *stack) requireTLS(r *resource) {
	r.onlyTLS = true
	s.putPolicy(r)
}

func (s *stack) destroyResource(r *resource) {
	r.deleted = s.now
	calls, parameters := r.service.destroy(r)
	for _, call := range calls {
		s.call(call, parameters)
	}
	s.owned = without(s.owned, r)
}
