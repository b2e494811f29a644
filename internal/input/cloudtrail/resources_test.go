package cloudtrail

import (
	"errors"
	"testing"

	"holdfast/internal/core/fact"
)

const here = "eu-west-1:" + account + ":"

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

func TestAnUpdateThatLeavesAOrgPoliciesTextAloneGivesNoFact(t *testing.T) {
	expect(t, understood("UpdatePolicy", `{"policyId":"p-1","description":"x"}`))
}

func TestACallThatNamesNoResourceIsAnError(t *testing.T) {
	for _, name := range []string{"DeletePodIdentityAssociation", "DetachPolicy"} {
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
	want.Denial.Requester = &fact.Requester{Provider: issuer, Subject: "repo:a/b", Audience: "sts.amazonaws.com"}
	expect(t, record("sts.amazonaws.com", "AssumeRoleWithWebIdentity", members), want)
}
