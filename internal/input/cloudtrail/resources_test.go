package cloudtrail

import (
	"errors"
	"testing"

	"holdfast/internal/core/fact"
)

const here = "eu-west-1:" + account + ":"

func onResource(op fact.Op, holder fact.Holder, arn string, grant fact.Grant, text string) fact.Fact {
	return fact.Fact{Op: op, Holder: holder, HolderARN: "arn:aws:" + arn, Grant: grant, Document: text}
}

func oneStatement(members string) string {
	return `{"Version":"2012-10-17","Statement":[{"Sid":"s","Effect":"Allow",` + members + `}]}`
}

// resourceExamples is keyed by a call's name, behind its service's where two services have the name.
func resourceExamples() map[string]example {
	const (
		queueARN, topicARN = "sqs:" + here + "q", "sns:" + here + "t"
		keyARN, busARN     = "kms:" + here + "key/k", "events:" + here + "event-bus/default"
		functionARN        = "lambda:" + here + "function:f"
		inQueue            = `{"queueUrl":"https://sqs.eu-west-1.amazonaws.com/1/q",`
		inTopic            = `{"topicArn":"arn:aws:` + topicARN + `",`
		whole, part        = fact.Grant("resource-policy"), fact.Grant("statement/s")
	)
	examples := map[string]example{}
	add := func(holder fact.Holder, arn string) func(string, string, fact.Op, fact.Grant, string) {
		return func(name, parameters string, op fact.Op, grant fact.Grant, text string) {
			examples[name] = example{parameters, onResource(op, holder, arn, grant, text)}
		}
	}
	on := add("bucket/b", "s3:::b")
	on("PutBucketPolicy", `{"bucketName":"b","policy":"","bucketPolicy":{"a":1}}`, fact.OpGrant, whole, `{"a":1}`)
	on("DeleteBucketPolicy", `{"bucketName":"b","policy":[""]}`, fact.OpRemove, whole, "")
	on("DeleteBucket", `{"bucketName":"b"}`, fact.OpDelete, "", "")

	on = add("queue/q", queueARN)
	on("CreateQueue", `{"queueName":"q","attributes":{"Policy":"{}"}}`, fact.OpGrant, whole, "{}")
	on("SetQueueAttributes", inQueue+`"attributes":{"Policy":"","DelaySeconds":1}}`, fact.OpRemove, whole, "")
	on("sqs AddPermission", inQueue+`"label":"s","actions":["SendMessage"],"AWSAccountIds":["1"]}`, fact.OpGrant, part,
		oneStatement(`"Principal":{"AWS":["1"]},"Action":["sqs:SendMessage"],"Resource":["arn:aws:`+queueARN+`"]`))
	on("sqs RemovePermission", inQueue+`"label":"s"}`, fact.OpRemove, part, "")
	on("DeleteQueue", inQueue+`"x":1}`, fact.OpDelete, "", "")

	on = add("topic/t", topicARN)
	on("CreateTopic", `{"name":"t","attributes":{"Policy":"{}"}}`, fact.OpGrant, whole, "{}")
	on("SetTopicAttributes", inTopic+`"attributeName":"Policy","attributeValue":"{}"}`, fact.OpGrant, whole, "{}")
	on("sns AddPermission", inTopic+`"label":"s"}`, fact.OpGrant, part, "")
	on("sns RemovePermission", inTopic+`"label":"s"}`, fact.OpRemove, part, "")
	on("DeleteTopic", inTopic+`"x":1}`, fact.OpDelete, "", "")

	on = add("key/k", keyARN)
	on("CreateKey", `{"policy":"{}"},"responseElements":{"keyMetadata":{"keyId":"k"}}`, fact.OpCreate, "", "{}")
	on("PutKeyPolicy", `{"keyId":"arn:aws:`+keyARN+`","policy":"{}"}`, fact.OpGrant, whole, "{}")
	on("ScheduleKeyDeletion", `{"keyId":"k"}`, fact.OpDelete, "", "")
	on("CancelKeyDeletion", `{"keyId":"k"}`, fact.OpUndelete, "", "")

	on = add("secret/a/b", "secretsmanager:"+here+"secret:a/b")
	on("PutResourcePolicy", `{"secretId":"a/b","resourcePolicy":"{}"}`, fact.OpGrant, whole, "{}")
	on("RestoreSecret", `{"secretId":"a/b"}`, fact.OpUndelete, "", "")
	on("DeleteResourcePolicy", `{"secretId":"a/b"}`, fact.OpRemove, whole, "")
	on("DeleteSecret", `{"secretId":"a/b"}`, fact.OpDelete, "", "")

	on = add("repository/a/b", "ecr:"+here+"repository/a/b")
	on("SetRepositoryPolicy", `{"repositoryName":"a/b","policyText":"{}"}`, fact.OpGrant, whole, "{}")
	on("DeleteRepositoryPolicy", `{"repositoryName":"a/b"}`, fact.OpRemove, whole, "")
	on("DeleteRepository", `{"repositoryName":"a/b"}`, fact.OpDelete, "", "")

	on = add("function/f", functionARN)
	on("CreateFunction20150331", `{"functionName":"f"}`, fact.OpCreate, "", "")
	on("DeleteFunction20150331", `{"functionName":"`+account+`:function:f"}`, fact.OpDelete, "", "")
	on("AddPermission20150331", `{"functionName":"f:live","statementId":"s"}`, fact.OpGrant, "statement/live:s", "")
	on("AddPermission20150331v2",
		`{"functionName":"f","statementId":"s","action":"lambda:Invoke","principal":"s3.amazonaws.com","sourceArn":"B"}`,
		fact.OpGrant, part, oneStatement(`"Principal":{"Service":["s3.amazonaws.com"]},"Action":["lambda:Invoke"],`+
			`"Resource":["arn:aws:`+functionARN+`"],"Condition":{"ArnLike":{"AWS:SourceArn":["B"]}}`))
	on("RemovePermission20150331", `{"functionName":"f","statementId":"s"}`, fact.OpRemove, part, "")
	on("RemovePermission20150331v2", `{"functionName":"f","statementId":"s","qualifier":"live"}`,
		fact.OpRemove, "statement/live:s", "")
	newRole := onResource(fact.OpGrant, "function/f", functionARN, "execution-role", "")
	newRole.Policy = ci
	examples["UpdateFunctionConfiguration20150331v2"] = example{`{"functionName":"f","role":"` + ci + `"}`, newRole}

	on = add("event-bus/default", busARN)
	on("PutPermission", `{"statementId":"s","action":"events:PutEvents","principal":"1"}`, fact.OpGrant, part,
		oneStatement(`"Principal":{"AWS":["1"]},"Action":["events:PutEvents"],"Resource":["arn:aws:`+busARN+`"]`))
	on("events RemovePermission", `{"removeAllPermissions":true}`, fact.OpRemove, whole, "")
	on("DeleteEventBus", `{"name":"default"}`, fact.OpDelete, "", "")

	const providerARN = "iam::" + account + ":oidc-provider/h/id"
	on = add("oidc-provider/h/id", providerARN)
	on("CreateOpenIDConnectProvider", `{"url":"https://h/id"}`, fact.OpCreate, "", "")
	on("DeleteOpenIDConnectProvider", `{"openIDConnectProviderArn":"arn:aws:`+providerARN+`"}`, fact.OpDelete, "", "")
	return examples
}

func linkExamples() map[string]example {
	const inProfile = `{"roleName":"r","instanceProfileName":"p"}`
	const said = `,"responseElements":{"association":{"associationId":"a-1","namespace":"n","serviceAccount":"s"}}`
	prod := fact.Cluster{Region: "eu-west-1", Name: "prod"}
	linked := fact.Fact{
		Op: fact.OpGrant, Cluster: prod, Holder: "serviceaccount/n/s", HolderID: "a-1", Grant: "pod-identity/s", Policy: ci,
	}
	addon := func(op fact.Op, edges ...fact.ObservedEdge) fact.Fact {
		return fact.Fact{Op: op, Cluster: prod, Holder: "addon/csi", Grant: "pod-identity/",
			Observed: &fact.Observation{Edges: edges}}
	}
	return map[string]example{
		"AddRoleToInstanceProfile": {inProfile, fact.Fact{Op: fact.OpGrant, Holder: "role/r",
			Grant: "instance-profile/p"}},
		"RemoveRoleFromInstanceProfile": {inProfile, fact.Fact{Op: fact.OpRemove, Holder: "role/r",
			Grant: "instance-profile/p"}},
		"DeleteInstanceProfile": {inProfile, fact.Fact{Op: fact.OpDeleteProfile, Grant: "instance-profile/p"}},
		"CreateGrant": {
			`{"keyId":"arn:aws:kms:` + here + `key/k","granteePrincipal":"` + session + `"}`,
			fact.Fact{Op: fact.OpGrant, Holder: "role/ci", Grant: "kms-grant/k"},
		},
		"CreatePodIdentityAssociation": {`{"name":"prod","namespace":"n","serviceAccount":"s","roleArn":"` + ci + `"}` +
			said, linked},
		"UpdatePodIdentityAssociation": {`{"clusterName":"prod","associationId":"a-1","roleArn":"` + ci + `"}` + said,
			linked},
		"DeletePodIdentityAssociation": {
			`{"name":"prod","associationId":"a-1"}`,
			fact.Fact{Op: fact.OpRemove, Cluster: prod, HolderID: "a-1", Grant: "pod-identity/a-1"},
		},
		"CreateAddon": {
			`{"name":"prod","addonName":"csi","podIdentityAssociations":[{"serviceAccount":"s","roleArn":"` + ci + `"}]}`,
			addon(fact.OpCreate, fact.ObservedEdge{Grant: "pod-identity/s", Policy: ci}),
		},
		"UpdateAddon": {`{"name":"prod","addonName":"csi","podIdentityAssociations":[]}`, addon(fact.OpSet)},
		"DeleteAddon": {`{"name":"prod","addonName":"csi"}`,
			fact.Fact{Op: fact.OpDelete, Cluster: prod, Holder: "addon/csi"}},
	}
}

func governExamples() map[string]example {
	const attachment = `{"policyId":"p-1","targetId":"ou-1"}`
	onSet := func(more, text, policy string) example {
		return example{`{"permissionSetArn":"arn:aws:sso:::permissionSet/i/ps-1"` + more + "}", fact.Fact{
			Op: fact.OpGovern, Grant: "permission-set/ps-1", HolderARN: "arn:aws:sso:::permissionSet/i/ps-1",
			Document: text, Policy: policy,
		}}
	}
	return map[string]example{
		"AttachPolicy": {attachment, fact.Fact{Op: fact.OpGovern, Grant: "scp/p-1", Policy: "ou-1"}},
		"DetachPolicy": {attachment, fact.Fact{Op: fact.OpGovern, Grant: "scp/p-1", Policy: "ou-1"}},
		"UpdatePolicy": {`{"policyId":"p-1","content":"{}"}`, fact.Fact{Op: fact.OpGovern, Grant: "scp/p-1", Document: "{}"}},
		"MoveAccount": {
			`{"accountId":"1","destinationParentId":"ou-2"}`, fact.Fact{Op: fact.OpGovern, Grant: "scp/ou-2", Policy: "1"},
		},
		"PutInlinePolicyToPermissionSet":       onSet(`,"inlinePolicy":"{}"`, "{}", ""),
		"DeleteInlinePolicyFromPermissionSet":  onSet("", "", ""),
		"DetachManagedPolicyFromPermissionSet": onSet(`,"managedPolicyArn":"A"`, "", "A"),
		"DetachCustomerManagedPolicyReferenceFromPermissionSet": onSet(`,"customerManagedPolicyReference":{"name":"A"}`, "",
			"A"),
		"PutPermissionsBoundaryToPermissionSet": onSet("", "", ""),
	}
}

func TestCallsThatChangeNoAccessGiveNoFact(t *testing.T) {
	for name, parameters := range map[string]string{
		"SetQueueAttributes":                    `{"queueUrl":"q","attributes":{"VisibilityTimeout":"30"}}`,
		"CreateQueue":                           `{"queueName":"q"}`,
		"SetTopicAttributes":                    `{"topicArn":"t","attributeName":"DisplayName","attributeValue":"x"}`,
		"CreateGrant":                           `{"keyId":"k","granteePrincipal":"ec2.eu-west-1.amazonaws.com"}`,
		"UpdateFunctionConfiguration20150331v2": `{"functionName":"f","memorySize":128}`,
		"DeleteFunction20150331":                `{"functionName":"f","qualifier":"7"}`,
		"AddPermission20150331v2":               `{"functionName":"f:7","statementId":"s"}`,
		"UpdatePolicy":                          `{"policyId":"p-1","description":"x"}`,
	} {
		expect(t, understood(name, parameters))
	}
}

func TestACallThatNamesNoResourceIsAnError(t *testing.T) {
	for _, name := range []string{"PutBucketPolicy", "PutKeyPolicy", "DeletePodIdentityAssociation", "DetachPolicy"} {
		_, err := reduce(understood(name, `{"name":"x"}`))
		if !errors.Is(err, ErrMissing) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestADenialIsFiledAgainUnderWhatItAskedFor(t *testing.T) {
	const other = "arn:aws:iam::444455556666:role/team/reader"
	for _, c := range []struct {
		refused, more string
		want          string // the subject of the second fact, if any
	}{
		{"sts:AssumeRole on resource: " + other, "", "holder#444455556666#role/reader"},
		{"sts:AssumeRole", `,"requestParameters":{"roleArn":"` + other + `"}`, "holder#444455556666#role/reader"},
		{"sts:AssumeRole on resource: " + other + " because no service control policy allows it", "", ""},
		{"iam:PassRole on resource: " + other, "", ""},
		{"sqs:SendMessage on resource: arn:aws:sqs:" + here + "q because no resource-based policy allows it", "",
			"resource#" + account + "#queue/q#eu-west-1"},
		{"s3:GetObject on resource: arn:aws:s3:::b/key",
			`,"resources":[{"type":"AWS::S3::Bucket","accountId":"444455556666"}]`,
			"resource#444455556666#bucket/b#"},
		{"s3:GetObject on resource: arn:aws:s3:::b/key with an explicit deny in an identity-based policy", "", ""},
		{"secretsmanager:GetSecretValue on resource: db-master", "", "resource#" + account + "#secret/db-master#eu-west-1"},
		{"ssm:GetParameter on resource: arn:aws:ssm:" + here + "parameter/x", "", ""},
	} {
		source := "s3.amazonaws.com"
		if c.refused[:3] == "sts" {
			source = "sts.amazonaws.com"
		}
		message := `,"errorMessage":"User: ` + session + ` is not authorized to perform: ` + c.refused + `"`
		name := map[string]string{"sts.amazonaws.com": "AssumeRole"}[source]
		facts, err := reduce(record(source, name, denied+message+c.more))
		got := ""
		if len(facts) == 2 && facts[1].IsCopy() {
			got = facts[1].Subject().String()
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q and %v, want %q", c.refused, got, err, c.want)
		}
	}
}

func TestARefusedTokenBelongsToTheRole(t *testing.T) {
	const issuer = "arn:aws:iam::" + account + ":oidc-provider/h"
	members := denied + `,"requestParameters":{"roleArn":"` + ci +
		`"},"userIdentity":{"type":"WebIdentityUser","arn":"",` +
		`"principalId":"` + issuer + `:sts.amazonaws.com:repo:a/b","userName":"repo:a/b","identityProvider":"` + issuer + `"}`
	want := deny("sts:AssumeRoleWithWebIdentity", ci)
	want.HolderARN = ci
	want.Denial.Visitor = &fact.Visitor{Provider: issuer, Subject: "repo:a/b", Audience: "sts.amazonaws.com"}
	expect(t, record("sts.amazonaws.com", "AssumeRoleWithWebIdentity", members), want)
}
