package paste

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
)

// serveOther takes the calls on services other than IAM and EKS, and reports whether a request was one. A case has not
// made their resources, so there the call is only accepted, once the CLI has checked its options.
func (c *cloud) serveOther(w http.ResponseWriter, r *http.Request) bool {
	scope := r.Header.Get("Authorization")
	if strings.Contains(scope, "/iam/aws4_request") || strings.Contains(scope, "/eks/aws4_request") {
		return false
	}
	if !c.hasResources {
		reply := "{}" // the CLI reports a broken one
		if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
			reply = "<Response/>"
		}
		_, _ = w.Write([]byte(reply))
		return true
	}
	target, _ := url.Parse(motoURL(c.t)) // moto is listening on it
	httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	return true
}

// sharedResource is a resource whose policy two stacks write. Its commands are in us-east-1.
type sharedResource struct {
	create, read string // commands
	source, call string
	parameters   func(policy string) object
}

func sharedResources() []sharedResource {
	const topic = "arn:aws:sns:us-east-1:" + account + ":shared"
	const queue = `--queue-url "$(aws sqs get-queue-url --queue-name shared --query QueueUrl --output text)"`
	return []sharedResource{
		{"s3api create-bucket --bucket shared", "s3api get-bucket-policy --bucket shared", "s3", "PutBucketPolicy",
			func(p string) object { return object{"bucketName": "shared", "bucketPolicy": p} }},
		{"sqs create-queue --queue-name shared", "sqs get-queue-attributes --attribute-names Policy " + queue,
			"sqs", "SetQueueAttributes",
			func(p string) object {
				return object{"queueUrl": "https://q/shared", "attributes": object{"Policy": p}}
			}},
		{"sns create-topic --name shared", "sns get-topic-attributes --topic-arn " + topic, "sns", "SetTopicAttributes",
			func(p string) object {
				return object{"topicArn": topic, "attributeName": "Policy", "attributeValue": p}
			}},
		{"secretsmanager create-secret --name shared", "secretsmanager get-resource-policy --secret-id shared",
			"secretsmanager", "PutResourcePolicy",
			func(p string) object { return object{"secretId": "shared", "resourcePolicy": p} }},
		{"ecr create-repository --repository-name shared", "ecr get-repository-policy --repository-name shared",
			"ecr", "SetRepositoryPolicy",
			func(p string) object { return object{"repositoryName": "shared", "policyText": p} }},
		{"events create-event-bus --name shared", "events describe-event-bus --name shared", "events", "PutPermission",
			func(p string) object { return object{"eventBusName": "shared", "policy": p} }},
	}
}

func admitting(role, service string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Sid":%q,"Effect":"Allow","Principal":{"AWS":%q},`+
		`"Action":"%s:*","Resource":"*"}]}`, role, roleARN(role), service)
}

func (c *cloud) mustRun(block string) string {
	c.t.Helper()
	output, worked := c.shell("export AWS_DEFAULT_REGION=us-east-1\n" + block)
	if !worked {
		c.t.Fatalf("this failed:\n%.2000s\n%s", block, output)
	}
	return output
}

func TestAResourcesPolicyIsMendedForBothItsWriters(t *testing.T) {
	c := newCloud(t, account)
	c.hasResources = true
	key := strings.TrimSpace(c.mustRun("aws kms create-key --query KeyMetadata.KeyId --output text"))
	resources := append(sharedResources(), sharedResource{
		"", "kms get-key-policy --policy-name default --key-id " + key, "kms", "PutKeyPolicy",
		func(p string) object { return object{"keyId": key, "policy": p} },
	})

	s := newStory(t)
	for _, r := range resources {
		if r.create != "" {
			c.mustRun("aws " + r.create)
		}
		for _, stack := range []string{"first", "second"} {
			s.caller = stack
			s.call(r.call, r.parameters(admitting(stack, r.source))).Source = r.source + ".amazonaws.com"
		}
	}
	writeJSON(t, s.folder+"/trail.json", object{"Records": s.records})
	for _, match := range shellFence.FindAllStringSubmatch(scan(t, "markdown", s.folder), -1) {
		c.mustRun(match[1])
	}
	for _, r := range resources {
		policy := c.mustRun("aws " + r.read)
		if !strings.Contains(policy, "role/first") || !strings.Contains(policy, "role/second") {
			t.Errorf("%s gives:\n%s", r.read, policy)
		}
	}
}
