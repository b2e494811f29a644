package terraform_test

import (
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
)

const attachment = "aws_iam_role_policy_attachment"

func TestAttachmentsAndLists(t *testing.T) {
	const other = "arn:aws:iam::aws:policy/Other"
	wide := values{"policy_arn": readOnly, "roles": []any{"api", "theirs"}, "users": []any{}, "groups": []any{}}
	shared := values{"name": "p", "arn": iam + "policy/p", "policy": document(allow("s3:*")), "attachment_count": 2}
	tell(t, map[string]story{
		"a forgotten attachment stays": {changes: []change{remove(attachment+".a", attached("api", readOnly)).as("forget")}},
		"a replacement that forgets the old object, in either spelling": {changes: []change{
			replace(attachment+".a", attached("api", readOnly), values{"policy_arn": other}).as("create,forget"),
			replace(attachment+".b", attached("web", readOnly), values{"policy_arn": other}).as("forget,create"),
		}},
		"an action from the future": {
			changes: []change{keep(attachment+".a", attached("api", readOnly)).as("teleport")},
			want:    "unchecked " + attachment + ".a",
		},
		"an ARN that a depends_on has put off": {
			changes: []change{
				replace(attachment+".a", attached("api", readOnly), values{"policy_arn": "?"}).as("create,delete"),
			},
			want: "role/api ReadOnlyAccess removed; self-erase", says: "taken to stay as it is",
		},
		"a role's list drops its own item": {
			changes: []change{update("aws_iam_role.api", role("api", readOnly), values{"managed_policy_arns": []any{}})},
			want:    "role/api ReadOnlyAccess removed",
		},
		"a role's list drops what a refresh found": {
			changes: []change{update("aws_iam_role.api", role("api", readOnly), values{"managed_policy_arns": []any{}}).
				drifted(values{"managed_policy_arns": []any{}})},
			want: "role/api ReadOnlyAccess removed; cross-stack-detach", says: "managed_policy_arns",
		},
		"a role's list will fight a new attachment": {
			changes: []change{
				keep("aws_iam_role.api", role("api", other)).setting("managed_policy_arns", "local.arns"),
				create(attachment+".a", attached("api", readOnly)),
			},
			want: "hazard", says: attachment + ".a declares it",
		},
		"a list that the code does not set fights nothing": {changes: []change{
			keep("aws_iam_role.api", role("api", other)), create(attachment+".a", attached("api", readOnly)),
		}},
		"an account-wide attachment trims a holder that it adopted": {
			changes: []change{
				keep("aws_iam_role.api", role("api", readOnly)),
				update("aws_iam_policy_attachment.w", wide, values{"roles": []any{"api"}}),
			},
			want: "role/theirs ReadOnlyAccess removed; cross-stack-detach", says: "removed {",
		},
		"an exclusive resource on a role that nothing shows": {
			changes: []change{create(attachment+"s_exclusive.x", values{"role_name": "api", "policy_arns": []any{}})},
			want:    "unchecked " + attachment + "s_exclusive.x",
		},
		"deleting an exclusive resource does nothing": {changes: []change{
			remove(attachment+"s_exclusive.x", values{"role_name": "api", "policy_arns": []any{readOnly}}),
		}},
		"a list that is not known": {
			changes: []change{
				keep("aws_iam_role.api", role("api", readOnly)),
				create(attachment+"s_exclusive.x", values{"role_name": "api", "policy_arns": "?"}),
			},
			want: "role/api ReadOnlyAccess unknown",
		},
		"a policy that others hold cannot be replaced": {
			changes: []change{
				replace("aws_iam_policy.p", shared, values{"arn": "?", "description": "new"}),
				replace(attachment+".a", attached("api", iam+"policy/p"), values{"policy_arn": "?"}).
					setting("policy_arn", "aws_iam_policy.p.arn"),
			},
			want: "role/api p removed; self-erase; unchecked aws_iam_policy.p", says: "IAM will not delete",
		},
		"a role cannot be created first under its own name": {
			changes: []change{replace("aws_iam_role.api", role("api", readOnly), remade).as("create,delete")},
			want:    "unchecked aws_iam_role.api",
		},
		"a role at a new address loses what it had": {
			changes: []change{
				remove("aws_iam_role.old", role("api", readOnly)), create("aws_iam_role.new", role("api").with(remade)),
			},
			want: "role/api ReadOnlyAccess removed; replacement", says: "from = aws_iam_role.old",
		},
		"a list loses its first item": {
			changes: []change{
				replace(attachment+".a[0]", attached("api", other), values{"policy_arn": readOnly}),
				remove(attachment+".a[1]", attached("api", readOnly)),
			},
			want: "role/api Other removed; role/api ReadOnlyAccess at-risk; self-erase",
			says: `to   = ` + attachment + `.a["ReadOnlyAccess"]`,
		},
		"a renamed user is another holder": {changes: []change{
			update("aws_iam_user.u", values{"name": "al"}, values{"name": "bo"}),
			replace("aws_iam_user_policy_attachment.a", values{"user": "al", "policy_arn": readOnly}, values{"user": "bo"}),
		}},
	})
}

func TestLimitsAndDenials(t *testing.T) {
	api := role("api").with(values{"inline_policy": []any{values{"name": "i", "policy": document(allow("s3:*"))}}})
	boundary := func(action string) change {
		return keep("aws_iam_policy.b", values{"arn": iam + "policy/b", "policy": document(allow(action))})
	}
	bounded := update("aws_iam_role.api", api, values{"permissions_boundary": iam + "policy/b"})
	deny := func(action string) change {
		text := document(`{"Effect":"Deny","Action":"` + action + `","Resource":"*"}`)
		return create("aws_iam_role_policy.d", values{"role": "api", "name": "deny", "policy": text})
	}
	tell(t, map[string]story{
		"a boundary that cuts":       {changes: []change{bounded, boundary("sqs:*")}, want: "role/api boundary narrowed"},
		"a boundary that cuts none":  {changes: []change{bounded, boundary("*")}},
		"a boundary that is unknown": {changes: []change{bounded}, want: "role/api boundary unknown"},
		"a boundary lifted": {changes: []change{
			update("aws_iam_role.api", bounded.after, values{"permissions_boundary": ""}),
		}},
		"a Deny of what is allowed": {
			changes: []change{keep("aws_iam_role.api", api), deny("s3:DeleteObject")}, want: "role/api deny narrowed",
		},
		"a Deny of something else": {changes: []change{keep("aws_iam_role.api", api), deny("ec2:*")}},
	})
}

func TestUseIsWeighedAgainstAllThatIsLeft(t *testing.T) {
	policy := values{"group": "devs", "name": "i", "policy": document(allow("s3:GetObject"), allow("sqs:*"))}
	file := planOf(update("aws_iam_group_policy.i", policy, values{"policy": document(allow("s3:ListBucket"))}))
	observe := func(h fact.Holder, edges ...fact.ObservedEdge) *fact.Fact {
		return &fact.Fact{Op: fact.OpObserve, Account: "123456789012", Holder: h, Observed: &fact.Observation{Edges: edges}}
	}
	member := fact.ObservedEdge{Grant: "group/devs"}
	in := predict.Input{Snapshot: []*fact.Fact{
		observe("group/devs"), observe("user/al", member),
		observe("user/bo", member, fact.ObservedEdge{Grant: "inline/own", Document: document(allow("s3:Get*"))}),
	}}
	for _, c := range []struct {
		holder                fact.Holder
		service, action, want string
	}{
		{"user/al", "s3", "s3:GetObject", "; revoked-in-use"},
		{"user/bo", "s3", "s3:GetObject", ""},
		{"user/al", "ec2", "ec2:RunInstances", ""},
		{"user/al", "sqs", "", "; revoked-in-use"},
		{"user/al", "s3", "", ""},
	} {
		use := plan.Use{Account: "123456789012", Holder: c.holder, Service: c.service, Action: c.action, Last: time.Now()}
		r := check(t, in, predict.Judgement{Uses: []plan.Use{use}}, file)
		expect(t, r, "group/devs i narrowed"+c.want, "user/al will lose a part of group/devs")
	}
}

func TestADeployerNeedsItsRightsUntilItsLastCall(t *testing.T) {
	const arn = "arn:aws:eks:us-east-1:123456789012:cluster/blue"
	rights := values{"role": "ci", "name": "deploy", "policy": document(allow("eks:*"))}
	narrow := update("aws_iam_role_policy.deploy", rights, values{"policy": document(allow("eks:Create*"))})
	blue := values{"name": "blue", "arn": arn}
	rename := replace("aws_eks_cluster.c", blue, values{"name": "green", "arn": "?"}).
		setting("tags", "aws_iam_role_policy.deploy.id")
	const narrowed = "role/ci deploy narrowed"
	for want, c := range map[string]change{
		narrowed + "; stranded-cluster": rename.as("create,delete"),
		narrowed:                        rename, // what depends on the policy is destroyed before the policy changes
	} {
		expect(t, check(t, predict.Input{Deployer: "role/ci"}, predict.Judgement{}, planOf(narrow, c)), want, "blue")
	}
}

func TestPlansAreCheckedAgainstEachOther(t *testing.T) {
	pair := attached("api", readOnly)
	in := func(account string) change {
		return keep("aws_iam_role.api", role("api").with(values{"arn": "arn:aws:iam::" + account + ":role/api"}))
	}
	for want, files := range map[string][][]byte{
		"role/api ReadOnlyAccess at-risk; cross-stack-detach": {
			planOf(remove(attachment+".a", pair)), planOf(create(attachment+".a", pair)),
		},
		"hazard": {planOf(keep(attachment+".a", pair)), planOf(keep(attachment+".a", pair))},
		"role/api ReadOnlyAccess removed": {
			planOf(in("111111111111"), remove(attachment+".a", pair)), planOf(in("222222222222"), keep(attachment+".a", pair)),
		},
	} {
		expect(t, check(t, predict.Input{}, predict.Judgement{}, files...), want, "")
	}
}
