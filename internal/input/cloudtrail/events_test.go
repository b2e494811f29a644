package cloudtrail

import (
	"fmt"
	"maps"
	"testing"

	"holdfast/internal/core/fact"
)

// everyName is the parameters that name things in IAM's calls.
const everyName = `"roleName":"r","userName":"u","groupName":"g","policyArn":"` + ours + `","policyName":"p"`

// example is a call's parameters, perhaps followed by more of its record, and the fact that it gives.
type example struct {
	parameters string
	want       fact.Fact
}

func holderExamples() map[string]example {
	const all = "{" + everyName + "}"
	examples := map[string]example{
		"UpdateAssumeRolePolicy": {
			`{"roleName":"r","policyDocument":"%7B%22a+b%22%7D"}`,
			fact.Fact{Op: fact.OpGrant, Holder: "role/r", Grant: fact.Trust, Document: `{"a+b"}`},
		},
		"AddUserToGroup":      {all, fact.Fact{Op: fact.OpGrant, Holder: "user/u", Grant: "group/g"}},
		"RemoveUserFromGroup": {all, fact.Fact{Op: fact.OpRemove, Holder: "user/u", Grant: "group/g"}},
		"TagRole": {
			`{"RoleName":"r","tags":[{"key":"stack","value":"a"}]}`,
			fact.Fact{Op: fact.OpTag, Holder: "role/r", Tags: map[string]string{"stack": "a"}},
		},
		"UntagRole": {
			`{"roleName":"r","tagKeys":["stack"]}`,
			fact.Fact{Op: fact.OpUntag, Holder: "role/r", Tags: map[string]string{"stack": ""}},
		},
	}
	for kind, h := range map[string]fact.Holder{"Role": "role/r", "User": "user/u", "Group": "group/g"} {
		examples["Attach"+kind+"Policy"] = example{all, fact.Fact{Op: fact.OpGrant, Holder: h, Grant: ours}}
		examples["Detach"+kind+"Policy"] = example{all, fact.Fact{Op: fact.OpRemove, Holder: h, Grant: ours}}
		examples["Put"+kind+"Policy"] = example{all, fact.Fact{Op: fact.OpGrant, Holder: h, Grant: "inline/p"}}
		examples["Delete"+kind+"Policy"] = example{all, fact.Fact{Op: fact.OpRemove, Holder: h, Grant: "inline/p"}}
		examples["Delete"+kind] = example{all, fact.Fact{Op: fact.OpDelete, Holder: h}}
		examples["Create"+kind] = example{
			all + fmt.Sprintf(`,"responseElements":{%q:{"%[1]sId":"ID","arn":"ARN"}}`, h.Kind()),
			fact.Fact{Op: fact.OpCreate, Holder: h, HolderID: "ID", HolderARN: "ARN"},
		}
		examples["Put"+kind+"PermissionsBoundary"] = example{
			"{" + everyName + `,"permissionsBoundary":"B"}`,
			fact.Fact{Op: fact.OpGrant, Holder: h, Grant: fact.Boundary, Policy: "B"},
		}
		examples["Delete"+kind+"PermissionsBoundary"] = example{
			all, fact.Fact{Op: fact.OpRemove, Holder: h, Grant: fact.Boundary},
		}
	}
	return examples
}

func policyExamples() map[string]example {
	const v2 = `{"policyArn":"` + ours + `","versionId":"v2"}`
	return map[string]example{
		"ListEntitiesForPolicy":   {v2, fact.Fact{Op: fact.OpList, Grant: ours}},
		"DeletePolicy":            {v2, fact.Fact{Op: fact.OpDeletePolicy, Grant: ours}},
		"SetDefaultPolicyVersion": {v2, fact.Fact{Op: fact.OpDefaultVersion, Grant: ours, Version: "v2"}},
		"DeletePolicyVersion":     {v2, fact.Fact{Op: fact.OpDeleteVersion, Grant: ours, Version: "v2"}},
		"CreatePolicy": {
			`{"policyName":"app","policyDocument":{"a":1}}`,
			fact.Fact{Op: fact.OpVersion, Grant: ours, Version: "v1", Default: true, Document: `{"a":1}`},
		},
		"CreatePolicyVersion": {
			`{"policyArn":"` + ours + `","policyDocument":"{}","setAsDefault":true},` +
				`"responseElements":{"policyVersion":{"versionId":"v3"}}`,
			fact.Fact{Op: fact.OpVersion, Grant: ours, Version: "v3", Default: true, Document: "{}"},
		},
	}
}

func clusterExamples() map[string]example {
	const principal = `{"name":"prod","principalArn":"arn%3Aaws%3Aiam%3A%3A123456789012%3Arole%2Fteam%2Fr"`
	prod := fact.Cluster{Region: "eu-west-1", Name: "prod"}
	onEntry := func(more string, op fact.Op, e *fact.Entry, policy string) example {
		return example{principal + more + "}", fact.Fact{
			Op: op, Cluster: prod, Holder: "role/r", HolderARN: "arn:aws:iam::123456789012:role/team/r",
			Grant: "cluster/prod", Entry: e, Policy: policy,
		}}
	}
	return map[string]example{
		"CreateCluster": {
			`{"name":"prod","tags":{"a":"b"},"accessConfig":{"authenticationMode":"API"}}`,
			fact.Fact{Op: fact.OpCreateCluster, Cluster: prod, Mode: fact.ModeAPI},
		},
		"DeleteCluster": {`{"clusterName":"prod"}`, fact.Fact{Op: fact.OpDeleteCluster, Cluster: prod}},
		"UpdateClusterConfig": {
			`{"name":"prod","accessConfig":{"authenticationMode":"API_AND_CONFIG_MAP"}}`,
			fact.Fact{Op: fact.OpAuthMode, Cluster: prod, Mode: fact.ModeBoth},
		},
		"CreateAccessEntry": onEntry(`,"type":"EC2_LINUX"`, fact.OpCreateEntry, &fact.Entry{Type: "EC2_LINUX"}, ""),
		"UpdateAccessEntry": onEntry(`,"kubernetesGroups":[]`, fact.OpUpdateEntry, &fact.Entry{Groups: []string{}}, ""),
		"DeleteAccessEntry": onEntry("", fact.OpDeleteEntry, nil, ""),
		"AssociateAccessPolicy": onEntry(`,"policyArn":"arn:view","accessScope":{"type":"namespace","namespaces":["a"]}`,
			fact.OpAssociate, &fact.Entry{Scope: fact.AccessScope{Type: "namespace", Namespaces: []string{"a"}}}, "arn:view"),
		"DisassociateAccessPolicy": onEntry(`,"policyArn":"arn%3Aview"`, fact.OpDisassociate, nil, "arn:view"),
	}
}

func TestEveryUnderstoodCall(t *testing.T) {
	examples := holderExamples()
	maps.Copy(examples, policyExamples())
	maps.Copy(examples, clusterExamples())
	maps.Copy(examples, linkExamples())
	maps.Copy(examples, governExamples())
	maps.Copy(examples, stackExamples())
	examples[SignInEvent] = example{
		`{},"responseElements":{"credentials":{"accessKeyId":"ASIA1"},"subjectFromWebIdentityToken":"repo:a/b:pull_request"}`,
		fact.Fact{Op: fact.OpSignIn, KeyHash: fact.HashKey("ASIA1")},
	}
	// The calls that package service describes have their examples there.
	for source, calls := range joined(principalEvents, governEvents, signInEvents, stackEvents) {
		for name := range calls {
			e, found := examples[name]
			if !found {
				t.Errorf("%s needs an example here", name)
				continue
			}
			expect(t, record(source, name, `"requestParameters":`+e.parameters), &e.want)
		}
	}
}

func TestEveryRowNamesTheParametersThatItsEdgeNeeds(t *testing.T) {
	for _, calls := range events {
		for name, e := range calls {
			edgeType := e.edge.edgeType
			if edgeType == nil {
				continue
			}
			if hasName := e.edge.name != ""; hasName == edgeType.Single {
				t.Errorf("%s must name its grant unless a holder has only one of the type", name)
			}
			holdsContent := edgeType.Holds == fact.HoldsText || edgeType.Holds == fact.HoldsPolicyARN
			if hasContent := e.edge.content != ""; e.op != fact.OpRemove && hasContent != holdsContent {
				t.Errorf("%s must name a parameter for the content if, and only if, its type holds some", name)
			}
		}
	}
}

func TestAServiceIsInferredFromTheParametersOfANameThatSeveralHave(t *testing.T) {
	for parameters, want := range map[string]string{
		`{"secretId":"s"}`: "secretsmanager.amazonaws.com", `{"policyName":"p"}`: "logs.amazonaws.com",
		`{"resourceArn":"a"}`: "", `{}`: "",
	} {
		r := Record{EventName: "PutResourcePolicy", RequestParameters: []byte(parameters)}
		if got := r.InferredSource(); got != want {
			t.Errorf("%s: got %q, want %q", parameters, got, want)
		}
	}
}
