package agreement

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator/records"
)

// trail is a log of whole CloudTrail records, read by the real parser. A call comes a second after the last.
type trail struct {
	t     *testing.T
	now   time.Time
	facts []*fact.Fact
}

const trustsEC2 = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",` +
	`"Principal":{"Service":"ec2.amazonaws.com"}}]}`

// newTrail logs the making of an account, and of a partner's role that its own account lets do anything.
func newTrail(t *testing.T, a account) *trail {
	l := &trail{t: t, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)}
	l.call(away, "iam:CreateRole", object{"roleName": "partner", "assumeRolePolicyDocument": trustsEC2}, nil)
	l.call(away, "iam:PutRolePolicy", object{
		"roleName": "partner", "policyName": "all",
		"policyDocument": `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}`,
	}, nil)
	for _, role := range []string{"app", "deploy"} {
		l.call(home, "iam:CreateRole", object{"roleName": role, "assumeRolePolicyDocument": trustsEC2}, nil)
	}
	for _, s := range settings {
		// No record says that a new bucket or queue has no policy, so one that is to have none has it deleted.
		if a[s] != "" || s.kind == bucket || s.kind == queue {
			l.write(s, "", a[s])
		}
	}
	return l
}

func (l *trail) change(before, after account) {
	for _, s := range settings {
		if before[s] != after[s] {
			l.write(s, before[s], after[s])
		}
	}
}

func managedARN(name string) string { return iam + "policy/" + name }

func (l *trail) write(s setting, was, value string) {
	putOrDelete := func(put, remove, parameter string, parameters object) {
		if value == "" {
			l.call(home, remove, parameters, nil)
			return
		}
		parameters[parameter] = value
		l.call(home, put, parameters, nil)
	}
	switch s.kind {
	case managed:
		l.writeManaged(s.name, was, value)
	case attachment:
		name := map[bool]string{true: "iam:AttachRolePolicy", false: "iam:DetachRolePolicy"}[value != ""]
		l.call(home, name, object{"roleName": "app", "policyArn": managedARN(s.name)}, nil)
	case inline:
		putOrDelete("iam:PutRolePolicy", "iam:DeleteRolePolicy", "policyDocument",
			object{"roleName": "app", "policyName": s.name})
	case boundary:
		if value != "" {
			value = managedARN(value)
		}
		putOrDelete("iam:PutRolePermissionsBoundary", "iam:DeleteRolePermissionsBoundary", "permissionsBoundary",
			object{"roleName": "app"})
	case trust:
		l.call(home, "iam:UpdateAssumeRolePolicy", object{"roleName": "deploy", "policyDocument": value}, nil)
	case bucket:
		putOrDelete("s3:PutBucketPolicy", "s3:DeleteBucketPolicy", "bucketPolicy", object{"bucketName": "data"})
	case queue:
		l.call(home, "sqs:SetQueueAttributes", object{"queueUrl": queueURL, "attributes": object{"Policy": value}}, nil)
	case key:
		l.call(home, "kms:PutKeyPolicy", object{"keyId": keyARN, "policyName": "default", "policy": value}, nil)
	}
}

func (l *trail) writeManaged(name, was, text string) {
	if was == "" {
		l.call(home, "iam:CreatePolicy", object{"policyName": name, "policyDocument": text},
			object{"policy": object{"arn": managedARN(name), "defaultVersionId": "v1"}})
		return
	}
	l.call(home, "iam:CreatePolicyVersion",
		object{"policyArn": managedARN(name), "policyDocument": text, "setAsDefault": true},
		object{"policyVersion": object{"versionId": "v2", "isDefaultVersion": true}})
}

func (l *trail) call(account, action string, parameters, response object) {
	session := records.Session{Account: account, Role: "ci", Name: "run", UserAgent: "Terraform/1.9.5"}
	facts, err := l.decode(session.Record(l.callOf(action, parameters, response))).Facts()
	if err != nil || len(facts) == 0 {
		l.t.Fatalf("%s gives %d facts: %v", action, len(facts), err)
	}
	l.facts = append(l.facts, facts...)
}

func (l *trail) callOf(action string, parameters, response object) records.Call {
	l.now = l.now.Add(time.Second)
	c := records.Call{Time: l.now, Parameters: encode(parameters), Response: encode(response)}
	c.Service, c.Name, _ = strings.Cut(action, ":")
	if c.Service != "iam" {
		c.Region = region
	}
	return c
}

func (l *trail) decode(record []byte) *cloudtrail.Record {
	decoded, err := cloudtrail.Decode(record)
	if err != nil {
		l.t.Fatal(err)
	}
	return decoded
}

// uses reads the record of a request that succeeded.
func (l *trail) uses(r access.Request) []plan.Use {
	caller, _ := fact.ParseARN(r.Principal.ARN)
	session := records.Session{Account: caller.Account, Role: fact.Holder(caller.Resource).Name(), Name: "work"}
	var record object
	if err := json.Unmarshal(session.Record(l.callOf(r.Action, nil, nil)), &record); err != nil {
		l.t.Fatal(err)
	}
	resource, _ := fact.ParseARN(r.Resource)
	types := map[string]string{"s3": "S3::Object", "sqs": "SQS::Queue", "kms": "KMS::Key", "iam": "IAM::Role"}
	resources := []object{{"accountId": home, "type": "AWS::" + types[resource.Service], "ARN": r.Resource}}
	switch resource.Service {
	case "s3":
		resources = append(resources, object{"accountId": home, "type": "AWS::S3::Bucket", "ARN": bucketARN})
	case "iam":
		record["requestParameters"] = object{"roleArn": r.Resource, "roleSessionName": "work"}
	}
	record["resources"] = resources
	uses := l.decode([]byte(encode(record))).Uses()
	if len(uses) != 2 || uses[0].Resource != r.Resource {
		l.t.Fatalf("the record of %s gives %+v", r.Action, uses)
	}
	return uses
}
