package terraform_test

import (
	"encoding/json"
	"strings"
	"testing"

	"holdfast/internal/core/predict"
)

var (
	ownAccount   = admit("AWS", iam+"root", "*")
	otherAccount = admit("AWS", "arn:aws:iam::210987654321:root", "*")
	wide, narrow = document(ownAccount, otherAccount), document(ownAccount)
)

func TestAPolicyThatIsNotReadIsInDoubtOnlyIfItChanges(t *testing.T) {
	const endpoint, listed = "aws_vpc_endpoint.e", "unchecked aws_vpc_endpoint.e"
	open := values{"id": "vpce-1", "policy": wide}
	respelled := strings.ReplaceAll(document(otherAccount, ownAccount), `"*"`, ` [ "*" ] `)
	one := func(c change, want string) story { return story{changes: []change{c}, want: want} }
	doubted := func(address string, before, changed values) story {
		return one(update(address, before, changed), "unchecked "+address)
	}
	inBlock := func(text string) values { return values{"s3_access_point": []any{values{"policy": text}}} }
	tell(t, map[string]story{
		"it is narrowed":           doubted(endpoint, open, values{"policy": narrow}),
		"it is not known yet":      doubted(endpoint, open, values{"policy": "?"}),
		"it is dropped":            doubted(endpoint, open, values{"policy": nil}),
		"it is the first":          doubted(endpoint, values{"policy": ""}, values{"policy": "?"}),
		"it is in a block":         doubted("aws_fsx_s3_access_point_attachment.a", inBlock(wide), inBlock(narrow)),
		"its name does not say":    doubted("aws_new_thing.t", values{"rules": wide}, values{"rules": narrow}),
		"it is not in IAM's words": doubted("vault_policy.p", values{"policy": "path {a}"}, values{"policy": "path {}"}),
		"it is a list": doubted("aws_vpc_endpoint_service.s", values{"allowed_principals": []any{iam + "root"}},
			values{"allowed_principals": []any{}}),
		"its type is read": doubted("aws_s3_bucket.b", values{"bucket": "b", "acl": "public-read"}, values{"acl": "private"}),
		"it is a pod's session policy": doubted("aws_eks_pod_identity_association.a",
			values{"cluster_name": "c", "namespace": "n", "service_account": "s", "role_arn": iam + "role/r"},
			values{"policy": narrow}),
		"a replacement narrows it": one(replace(endpoint, open, values{"policy": narrow}), listed),
		"a replacement forgets it": one(replace(endpoint, open, values{"policy": "?"}), listed),

		"another argument changes":   one(update(endpoint, open, values{"private_dns_enabled": true}), ""),
		"it is respelled":            one(update(endpoint, open, values{"policy": respelled}), ""),
		"it comes with its resource": one(create(endpoint, open), ""),
		"it goes with its resource":  one(remove(endpoint, open), ""),
		"a replacement keeps it":     one(replace(endpoint, open, values{"id": "?"}), ""),
		"a replacement had none":     one(replace(endpoint, values{"policy": ""}, values{"policy": "?"}), ""),
		"a new bucket has its own ACL": one(replace("aws_s3_bucket.b",
			values{"bucket": "a", "grant": []any{values{"id": "owner"}}}, values{"bucket": "b", "grant": "?"}), ""),
		"it is a setting": one(update("aws_lb_listener.l", values{"alpn_policy": "HTTP2"},
			values{"alpn_policy": "None"}), ""),
		"it is about retries": one(update("aws_sqs_queue.q", values{"name": "q", "redrive_policy": `{"a":1}`},
			values{"redrive_policy": `{"a":2}`}), ""),
		"it is a tag": one(update(endpoint, open, values{"tags": values{"Policy": "strict"}}), ""),
		"a policy gets a tag": one(update("aws_organizations_policy.p", values{"content": wide},
			values{"tags": values{"team": "a"}}), ""),
	})
}

func TestAWriteOverAPolicyThatNoSourceShowsIsInDoubt(t *testing.T) {
	const onTopic, onFiles = "aws_sns_topic_policy.p", "aws_efs_file_system_policy.p"
	topic := func(id string) change { return create("aws_sns_topic."+id, values{"name": id, "arn": "?"}) }
	traced := create(onTopic, values{"arn": "?", "policy": narrow})
	files := create("aws_efs_file_system.f", values{"id": "?"})
	onNewFiles := func(id string) change {
		return create(onFiles, values{"file_system_id": id, "policy": narrow}).
			setting("file_system_id", "aws_efs_file_system.f.id")
	}
	onRepository := create("aws_ecr_repository_policy.p", values{"repository": "r", "policy": narrow})
	const attach = "aws_organizations_policy_attachment.a"
	tell(t, map[string]story{
		"another stack's topic": {
			changes: []change{create(onTopic, values{"arn": "arn:aws:sns:us-east-1:123456789012:t", "policy": narrow})},
			want:    "unchecked " + onTopic,
		},
		"a topic from a data source": {
			changes: []change{topic("a"), traced.setting("arn", "data.aws_sns_topic.t.arn")}, want: "unchecked " + onTopic,
		},
		"a local that may come from one": {
			changes: []change{topic("a"), traced.setting("arn", "local.arn"), keep("aws_sns_topic.t", nil).as("read")},
			want:    "unchecked " + onTopic,
		},
		"a repository, whose state has no policy": {
			changes: []change{keep("aws_ecr_repository.r", values{"name": "r"}), onRepository},
			want:    "unchecked aws_ecr_repository_policy.p",
		},
		"an older instance of the same block": {changes: []change{files, onNewFiles("fs-1")}, want: "unchecked " + onFiles},
		"a text that names something new": {
			changes: []change{files, create(onFiles, values{"file_system_id": "fs-1", "policy": "?"}).
				setting("policy", "aws_efs_file_system.f.arn")},
			want: "unchecked " + onFiles,
		},
		"a new SCP on an old account": {
			changes: []change{
				create("aws_organizations_policy.p", values{"id": "?"}),
				create(attach, values{"policy_id": "?", "target_id": "1"}).setting("policy_id", "aws_organizations_policy.p.id"),
			},
			want: "unchecked aws_organizations_policy.p; unchecked " + attach,
		},
		"a lock on a vault": {
			changes: []change{create("aws_glacier_vault_lock.l", values{"vault_name": "v", "policy": narrow})},
			want:    "unchecked aws_glacier_vault_lock.l",
		},

		"a new topic":                  {changes: []change{topic("a"), traced.setting("arn", "aws_sns_topic.a.arn")}},
		"a new topic, through a local": {changes: []change{topic("a"), traced.setting("arn", "local.arn")}},
		"a new file system, through a local": {
			changes: []change{files, onNewFiles("?").setting("file_system_id", "local.id")},
		},
		"one of two new topics": {
			changes: []change{topic("a"), topic("b"), traced.setting("arn", "aws_sns_topic.a.arn aws_sns_topic.b.arn")},
		},
		"a new repository":  {changes: []change{create("aws_ecr_repository.r", values{"name": "r"}), onRepository}},
		"a new file system": {changes: []change{files, onNewFiles("?")}},
		"a new bucket's limits": {changes: []change{
			create("aws_s3_bucket.b", values{"bucket": "b"}),
			create("aws_s3_bucket_public_access_block.b", values{"bucket": "b"}).setting("bucket", "aws_s3_bucket.b.bucket"),
		}},
		"a queue that is seen to have none": {changes: []change{
			keep("aws_sqs_queue.q", values{"name": "q", "policy": ""}),
			create("aws_sqs_queue_policy.p", values{"queue_url": "https://sqs.example/123456789012/q", "policy": narrow}),
		}},
	})

	var bare values
	if err := json.Unmarshal(planOf(topic("a"), traced), &bare); err != nil {
		t.Fatal(err)
	}
	delete(bare, "configuration")
	file, _ := json.Marshal(bare) // it has just been JSON
	expect(t, check(t, predict.Input{}, predict.Judgement{}, file), "", "")
}

func TestOnlyAnUntouchedDefaultPolicyIsNobodys(t *testing.T) {
	const arn = "arn:aws:sns:us-east-1:123456789012:t"
	overwrite := func(owners string) []change {
		stock := `{"Sid":"__default_statement_ID","Effect":"Allow","Principal":{"AWS":"*"},"Action":"SNS:Publish",` +
			`"Condition":{"StringEquals":{"AWS:SourceOwner":` + owners + `}}}`
		return []change{
			keep("aws_sns_topic.t", values{"name": "t", "arn": arn, "policy": document(stock)}),
			create("aws_sns_topic_policy.p", values{"arn": arn, "policy": document(admit("AWS", iam+"role/a", "sns:Publish"))}),
		}
	}
	key := func(statement string) values {
		return values{"key_id": "k", "policy": `{"Id":"key-default-1","Statement":[` + statement + `]}`}
	}
	tell(t, map[string]story{
		"as AWS wrote it": {changes: overwrite(`"123456789012"`)},
		"widened": {
			changes: overwrite(`["123456789012","210987654321"]`), want: "topic/t resource-policy narrowed; cross-stack-detach",
		},
		"copied into the code": {
			changes: []change{update("aws_kms_key.k", key(ownAccount), key(admit("AWS", iam+"role/a", "kms:Put*")))},
			want:    "key/k resource-policy narrowed",
		},
	})
}
