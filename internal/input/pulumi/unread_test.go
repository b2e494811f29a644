package pulumi_test

import "testing"

func TestAPolicyThatIsNotReadIsInDoubtOnlyIfItChanges(t *testing.T) {
	const endpoint, listed = "aws:ec2/vpcEndpoint:VpcEndpoint::e", "unchecked e"
	const byPolicy, byTags = `"diffReasons": ["policy"]`, `"diffReasons": ["tags"]`
	with := func(text string) string { return state(`"policy": `+text, "") }
	wide, narrow, secret := with(allow("s3:*")), with(allow("s3:Get*")), with(`"[secret]"`)
	respelled := state(`"policy": `+allow("s3:*"), `"policy": `+allow("S3:*"))

	expect(t, "it is narrowed", listed, step("update", endpoint, wide, narrow))
	expect(t, "it is not known yet", listed, step("update", endpoint, wide, with(unknown), byPolicy))
	expect(t, "it is dropped", listed, step("update", endpoint, wide, state("", "")))
	expect(t, "it is a secret that changes", listed, step("update", endpoint, secret, secret, byPolicy))
	expect(t, "an edit from outside is undone", listed, step("update", endpoint, respelled, wide, byPolicy))
	expect(t, "a replacement narrows it", listed,
		step("create-replacement", endpoint, wide, narrow), step("delete-replaced", endpoint, wide, ""))
	object := func(action string) string {
		return state(`"rules": {"Statement": [{"Effect": "Allow", "Action": "`+action+`"}]}`, "")
	}
	expect(t, "it is an object", listed, step("update", "aws-native:new:Thing::e", object("a:*"), object("a:B")))
	expect(t, "it is another provider's", listed,
		step("update", "vault:index/policy:Policy::e", wide, state(`"policy": "path {}"`, "", `"custom": true`)))

	expect(t, "it comes with its resource", "", step("create", endpoint, "", wide))
	expect(t, "it goes with its resource", "", step("delete", endpoint, wide, ""))
	expect(t, "it stays", "", step("update", endpoint, wide, wide))
	expect(t, "it is a secret that stays", "", step("update", endpoint, secret, secret, byTags))
	expect(t, "AWS has respelled it", "", step("update", endpoint, respelled, wide, byTags))
	expect(t, "it is only an output", "", step("update", endpoint, state("", `"policy": `+allow("*")), state("", "")))
	expect(t, "it is a component's input", "", step("update", "shop:index:Site::e", wide, narrow))
}

func TestAWriteOverAPolicyThatNoSourceShowsIsInDoubt(t *testing.T) {
	const topic, files = "aws:sns/topic:Topic::t", "aws:efs/fileSystem:FileSystem::f"
	write := func(resource, property, value, from string) string {
		dependencies := `"propertyDependencies": {"` + property + `": [` + urn(from) + `]}`
		return step("create", resource, "", state(`"`+property+`": `+value+`, "policy": `+allow("*"), "", dependencies))
	}
	onTopic := func(arn string) string { return write("aws:sns/topicPolicy:TopicPolicy::p", "arn", arn, topic) }
	onFiles := func(id string) string {
		return write("aws:efs/fileSystemPolicy:FileSystemPolicy::p", "fileSystemId", id, files)
	}
	expect(t, "another stack's topic", "unchecked p", onTopic(`"arn:aws:sns:eu-west-1:123456789012:t"`))
	expect(t, "a topic that is not known", "unchecked p", onTopic(unknown))
	expect(t, "an old file system", "unchecked p", same(files, state("", "")), onFiles(`"fs-1"`))
	expect(t, "a new topic", "", step("create", topic, "", state("", "")), onTopic(unknown))
	expect(t, "a new file system", "", step("create", files, "", state("", "")), onFiles(unknown))
}
