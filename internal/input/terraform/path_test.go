package terraform_test

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
)

func mapped(roles ...string) values {
	var items []string
	for _, name := range roles {
		items = append(items, "- rolearn: "+iam+"role/"+name+"\n  username: "+name+"\n  groups: [system:nodes]")
	}
	metadata := []any{values{"name": "aws-auth", "namespace": "kube-system"}}
	return values{"metadata": metadata, "data": values{"mapRoles": strings.Join(items, "\n")}}
}

func clusterIn(mode string) values {
	return values{"name": "prod", "access_config": []any{values{"authentication_mode": mode}}}
}

func TestClusters(t *testing.T) {
	const auth = "kubernetes_config_map_v1_data.auth"
	const entry, policy = "aws_eks_access_entry.e", "aws_eks_access_policy_association.p"
	prod := keep("aws_eks_cluster.c", clusterIn("API_AND_CONFIG_MAP"))
	node := values{"cluster_name": "prod", "principal_arn": iam + "role/node"}
	scoped := func(scope values) values {
		return node.with(values{"policy_arn": "arn:aws:eks::aws:cluster-access-policy/Admin", "access_scope": []any{scope}})
	}
	admin, inApps := scoped(values{"type": "cluster"}), scoped(values{"type": "namespace", "namespaces": []any{"apps"}})
	pathed := values{"data": values{"mapRoles": "- rolearn: " + iam + "role/team/node\n"}}
	const lockedOut = "role/node prod removed; cluster-lockout"
	tell(t, map[string]story{
		"a mapping is dropped": {
			changes: []change{prod, update(auth, mapped("admin", "node"), mapped("admin"))},
			want:    lockedOut, says: "- rolearn: " + iam + "role/node",
		},
		"a mapping gets a path": {changes: []change{prod, update(auth, mapped("node"), pathed)}, want: lockedOut},
		"the list no longer parses": {
			changes: []change{prod, update(auth, mapped("node"), values{"data": values{"mapRoles": "- a: [\n"}})},
			want:    lockedOut,
		},
		"the list is not known": {
			changes: []change{prod, update(auth, mapped("node"), values{"data": values{"mapRoles": "?"}})},
			want:    "role/node prod unknown",
		},
		"a mapping moves to an entry": {changes: []change{prod, update(auth, mapped("node"), mapped()), create(entry, node)}},
		"a forced create over mappings that nothing shows": {
			changes: []change{prod, create(auth, mapped("admin").with(values{"force": true}))}, want: "unchecked " + auth,
		},
		"the cluster stops reading aws-auth": {
			changes: []change{update("aws_eks_cluster.c", prod.before, clusterIn("API")), keep(auth, mapped("node"))},
			want:    lockedOut, says: "access entries alone",
		},
		"the cluster goes too": {changes: []change{
			remove("aws_eks_cluster.c", prod.before), remove(auth, mapped("admin")), remove(entry, node),
		}},
		"another ConfigMap": {changes: []change{
			remove("kubernetes_config_map.c", mapped("node").with(values{"metadata": []any{values{"name": "app"}}})),
		}},
		"the admin entry follows whoever plans": {
			changes: []change{replace(entry, node, values{"principal_arn": iam + "role/ci"})}, want: lockedOut,
		},
		"a replaced entry drops its policies": {
			changes: []change{replace(entry, node, nil), keep(policy, admin)},
			want:    "role/node prod narrowed; replacement", says: "replace_triggered_by",
		},
		"a scope shrinks": {
			changes: []change{keep(entry, node), replace(policy, admin, inApps)}, want: "role/node prod narrowed; gap",
		},
		"a scope grows": {
			changes: []change{keep(entry, node), replace(policy, inApps, admin)}, want: "role/node prod interrupted; gap",
		},
		"an entry is bound to the old role": {
			changes: []change{replace("aws_iam_role.node", role("node"), remade), keep(entry, node)}, want: lockedOut,
		},
		"a mapping is not": {changes: []change{
			prod, replace("aws_iam_role.node", role("node"), remade), keep(auth, mapped("node")),
		}},
	})
}

func TestAForcedCreateIsHeldToTheClustersLog(t *testing.T) {
	written := &fact.Fact{
		ID: "1", Time: time.Unix(1e9, 0), Account: "123456789012", Op: fact.OpAuthWrite,
		Cluster: fact.Cluster{Region: "eu-west-1", Name: "prod"},
		Auth:    &fact.AuthMap{Mappings: []fact.Mapping{{ARN: iam + "role/node", Groups: []string{"system:nodes"}}}},
	}
	facts := fact.NewSet(written)
	file := planOf(keep("aws_eks_cluster.c", clusterIn("CONFIG_MAP")),
		create("kubernetes_config_map_v1_data.auth", mapped("admin").with(values{"force": true})))
	r := check(t, predict.Input{History: facts, Subjects: facts.Subjects()}, predict.Judgement{}, file)
	expect(t, r, "role/node prod removed; cluster-lockout", `resource "aws_eks_access_entry"`)
}

func TestResourcePoliciesAndLinks(t *testing.T) {
	ours, theirs := admit("AWS", iam+"role/api", "s3:GetObject"), admit("AWS", iam+"role/audit", "s3:GetObject")
	bucket := values{"bucket": "logs", "policy": document(ours, theirs)}
	onlyOurs := values{"bucket": "logs", "policy": document(ours)}
	queue := func(region string) values {
		return values{"region": region, "queue_url": "https://sqs.example/123456789012/jobs", "policy": document(ours)}
	}
	function := values{"function_name": "f", "role": iam + "role/api"}
	permission := values{
		"function_name": "f", "statement_id": "s3", "action": "lambda:InvokeFunction", "principal": "s3.amazonaws.com",
	}
	pod := values{"cluster_name": "blue", "namespace": "apps", "service_account": "web", "role_arn": iam + "role/web"}
	account := values{"metadata": []any{values{
		"name": "web", "namespace": "apps", "annotations": values{"eks.amazonaws.com/role-arn": iam + "role/web"},
	}}}
	const github = "token.actions.githubusercontent.com"
	trusting := func(kind, principal string) change {
		text := document(admit(kind, principal, "sts:AssumeRole"))
		return keep("aws_iam_role.ci", role("ci").with(values{"assume_role_policy": text}))
	}
	const narrowed = "bucket/logs resource-policy narrowed"
	tell(t, map[string]story{
		"a stack trims its own bucket policy": {
			changes: []change{update("aws_s3_bucket_policy.p", bucket, onlyOurs)}, want: narrowed,
		},
		"a stack reverts another's statement": {
			changes: []change{update("aws_s3_bucket_policy.p", bucket, onlyOurs).drifted(onlyOurs)},
			want:    narrowed + "; cross-stack-detach", says: "role/audit",
		},
		"a create overwrites the live text": {
			changes: []change{keep("aws_s3_bucket.b", bucket), create("aws_s3_bucket_policy.p", onlyOurs)},
			want:    narrowed + "; cross-stack-detach",
		},
		"two resources write one policy": {
			changes: []change{keep("aws_s3_bucket_policy.a", bucket), update("aws_s3_bucket_policy.b", bucket, onlyOurs)},
			want:    narrowed + "; flap",
		},
		"a policy goes with its bucket": {changes: []change{
			remove("aws_s3_bucket.b", bucket), remove("aws_s3_bucket_policy.p", bucket),
		}},
		"a key's policy is reset": {
			changes: []change{remove("aws_kms_key_policy.p", values{"key_id": "k", "policy": document(ours)})},
			want:    "key/k resource-policy narrowed",
		},
		"a queue of one name in two regions": {
			changes: []change{
				remove("aws_sqs_queue_policy.a", queue("us-east-1")), keep("aws_sqs_queue_policy.b", queue("eu-west-1")),
			},
			want: "queue/jobs resource-policy removed",
		},
		"a bus policy takes the permissions with it": {
			changes: []change{
				remove("aws_cloudwatch_event_bus_policy.p", values{"policy": document(ours)}),
				keep("aws_cloudwatch_event_permission.e", values{"statement_id": "dev", "principal": "210987654321"}),
			},
			want: "event-bus/default resource-policy removed; event-bus/default dev removed; self-erase",
		},
		"a bus policy is written over a permission": {
			changes: []change{
				create("aws_cloudwatch_event_bus_policy.p", values{"policy": document(ours)}),
				keep("aws_cloudwatch_event_permission.e", values{"statement_id": "dev", "principal": "210987654321"}),
			},
			want: "event-bus/default dev removed; flap; unchecked aws_cloudwatch_event_bus_policy.p",
			says: "a permission of its own",
		},
		"a replaced function drops its permissions": {
			changes: []change{replace("aws_lambda_function.f", function, nil), keep("aws_lambda_permission.p", permission)},
			want:    "function/f s3 removed; replacement",
		},
		"a permission is edited": {
			changes: []change{replace("aws_lambda_permission.p", permission, values{"source_account": "123456789012"})},
			want:    "function/f s3 narrowed; gap",
		},
		"a function gets another role": {changes: []change{
			update("aws_lambda_function.f", function, values{"role": iam + "role/other"}),
		}},
		"an association of the same account in another cluster": {
			changes: []change{
				remove("aws_eks_pod_identity_association.a", pod),
				keep("aws_eks_pod_identity_association.b", pod.with(values{"cluster_name": "green"})),
			},
			want: "serviceaccount/apps/web web removed",
		},
		"IRSA gives way to Pod Identity": {changes: []change{
			update("kubernetes_service_account.s", account,
				values{"metadata": []any{values{"name": "web", "namespace": "apps"}}}),
			create("aws_eks_pod_identity_association.a", pod),
		}},
		"a trusted provider is deleted": {
			changes: []change{
				remove("aws_iam_openid_connect_provider.p", values{"url": github}),
				trusting("Federated", iam+"oidc-provider/"+github),
			},
			want: "role/ci trust narrowed; revoked-in-use", says: github,
		},
		"a trusted role is made again": {
			changes: []change{replace("aws_iam_role.api", role("api"), remade), trusting("AWS", iam+"role/api")},
			want:    "role/ci trust narrowed; replacement", says: "by its id",
		},
	})
}

func TestATrustPolicyIsInUseByWhoAssumesTheRole(t *testing.T) {
	api, web := admit("AWS", iam+"role/api", "sts:AssumeRole"), admit("AWS", iam+"role/web", "sts:AssumeRole")
	ci := role("ci").with(values{"assume_role_policy": document(api, web)})
	file := planOf(update("aws_iam_role.ci", ci, values{"assume_role_policy": document(api)}))
	for caller, finding := range map[string]string{"role/api": "", "role/web": "; revoked-in-use"} {
		use := plan.Use{Account: "123456789012", Holder: "role/ci", Action: "sts:AssumeRole"}
		use.Requester.ARN, use.Resource = iam+caller, iam+"role/ci"
		r := check(t, predict.Input{}, predict.Judgement{Uses: []plan.Use{use}}, file)
		expect(t, r, "role/ci trust narrowed"+finding, "role/web has called sts:AssumeRole")
	}
}

func TestWhatIsNotUnderstoodIsNeverSafe(t *testing.T) {
	for address, isListed := range map[string]bool{
		"aws_organizations_policy_attachment.a create": true, "aws_kms_grant.g delete": true,
		"aws_iam_something_new.x update": true, "aws_efs_file_system_policy.p create": true,
		"kubernetes_role_binding_v1.b delete": true, "awscc_iam_role.r update": true,
		"aws_kms_grant.g create": false, "aws_kms_grant.g no-op": false, "aws_autoscaling_policy.p delete": false,
		"aws_ecr_lifecycle_policy.p update": false, "aws_vpc.v delete": false,
	} {
		address, action, _ := strings.Cut(address, " ")
		r := check(t, predict.Input{}, predict.Judgement{}, planOf(keep(address, values{}).as(action)))
		if r.Safe == isListed || len(r.Unchecked) > 0 != isListed {
			t.Errorf("%s of %s: safe is %t, with %v", action, address, r.Safe, r.Unchecked)
		}
	}
}
