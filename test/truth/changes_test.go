//go:build truth

package truth

import "strings"

// change is one kind of edit to a stack. Its function draws the details from the scene's seed.
type change struct {
	name                    string
	write                   func(*scene)
	needsOwnRole, needsRoot bool
}

var changes = []change{
	{name: "attachment dropped or swapped", write: dropAttachment},
	{name: "address renamed", write: renameAddress},
	{name: "for_each key renamed", write: renameKey},
	{name: "count shifted", write: shiftCount},
	{name: "attachment replaced", write: replaceAttachment},
	{name: "duplicate removed", write: removeDuplicate},
	{name: "attachment forgotten", write: forgetAttachment},
	{name: "deposed object deleted", write: deleteDeposed},
	{name: "data source put off", write: deferDataSource},
	{name: "managed policy edited", write: editManagedPolicy},
	{name: "managed policy replaced", write: replaceManagedPolicy},
	{name: "inline policy edited", write: editInline},
	{name: "inline name taken over", write: takeInlineName},
	{name: "exclusive attachments", write: exclusiveAttachments},
	{name: "exclusive inline policies", write: exclusiveInline},
	{name: "account-wide attachment", write: accountWide},
	{name: "group membership", write: groupMembership},
	{name: "topic policy", write: topicPolicy},
	{name: "role's list of policies", write: roleList, needsOwnRole: true},
	{name: "role's inline blocks", write: roleBlocks, needsOwnRole: true},
	{name: "role replaced", write: replaceRole, needsOwnRole: true},
	{name: "role imported", write: importRole, needsOwnRole: true, needsRoot: true},
	{name: "trust policy edited", write: editTrust, needsOwnRole: true},
	{name: "instance profile", write: instanceProfile, needsOwnRole: true},
	{name: "role deleted", write: deleteRole, needsOwnRole: true},
	{name: "role renamed", write: nameRoleAnew, needsOwnRole: true},
	{name: "role moved", write: moveRole, needsOwnRole: true},
	{name: "trusted subjects edited", write: editSubjects, needsOwnRole: true},
	{name: "document put off", write: deferDocument},
}

func dropAttachment(s *scene) {
	more := pick(s, "", createFirst)
	s.from(attachment("a", "POLICY1", more), pick(s, "", attachment("a", "POLICY2", more)))
}

func renameAddress(s *scene) {
	more := pick(s, "", "", createFirst)
	kind, before, after := "policy_attachment", attachment("old", "POLICY1", more), attachment("new", "POLICY1", more)
	if s.maybe() {
		text := document("s3:GetObject")
		kind, before, after = "policy", inline("old", "access", text), inline("new", "access", text)
	}
	moved := "moved {\nfrom = aws_iam_KIND_" + kind + ".old@\nto = aws_iam_KIND_" + kind + ".new@\n}"
	s.from(before, after+pick(s, "", "", moved))
}

func renameKey(s *scene) {
	s.from(attachment("a", "each.value", "for_each = { one = POLICY1, two = POLICY2 }"),
		attachment("a", "each.value", "for_each = "+pick(s, "{ one = POLICY1, second = POLICY2 }", "{ one = POLICY2 }")))
}

func shiftCount(s *scene) {
	more := "\n" + pick(s, "", createFirst)
	list, count := "[POLICY2]", "1"
	if s.maybe() {
		list, count = "[POLICY2, POLICY1]", "2"
	}
	s.from(attachment("a", "[POLICY1, POLICY2][count.index]", "count = 2"+more),
		attachment("a", list+"[count.index]", "count = "+count+more))
}

func replaceAttachment(s *scene) {
	s.both(attachment("a", "POLICY1", pick(s, "", createFirst)))
	s.replace = []string{"aws_iam_KIND_policy_attachment.a@"}
}

func removeDuplicate(s *scene) {
	s.both(attachment("a", "POLICY1", ""))
	s.from(attachment("spare", "POLICY1", "depends_on = [aws_iam_KIND_policy_attachment.a@]"), "")
}

func forgetAttachment(s *scene) {
	s.from(attachment("a", "POLICY1", ""),
		"removed {\nfrom = aws_iam_KIND_policy_attachment.a@\nlifecycle {\ndestroy = false\n}\n}")
}

func deleteDeposed(s *scene) {
	s.both(attachment("a", "POLICY1", createFirst))
	s.depose = []string{"a@"}
}

// deferDataSource does what a module's depends_on does: an ARN that will not change is unknown in the plan.
func deferDataSource(s *scene) {
	s.from(block("terraform_data", "d", "input = 1"), block("terraform_data", "d", "input = 2"))
	s.both("data \"aws_partition\" \"p@\" {\ndepends_on = [terraform_data.d@]\n}")
	arn := `replace(POLICY1, "arn:aws", "arn:${data.aws_partition.p@.partition}")`
	s.both(attachment("a", arn, pick(s, "", createFirst)))
}

func ownPolicy(description string, actions []string) string {
	return block("aws_iam_policy", "p", `name = "p@"`, "description = "+quote(description),
		"policy = "+document(actions...))
}

func editManagedPolicy(s *scene) {
	before, after := s.edit()
	s.from(ownPolicy("same", before), ownPolicy("same", after))
	s.both(attachment("a", "aws_iam_policy.p@.arn", ""))
	if s.maybe() {
		s.byAnother(func(a *account) { a.attach("role", a.outsider(s), policyPrefix+"p"+s.id) })
	}
}

func replaceManagedPolicy(s *scene) {
	before, after := s.edit()
	s.from(ownPolicy("old", before), ownPolicy("new", after))
	s.both("locals {\narn@ = aws_iam_policy.p@.arn\n}")
	s.both(pick(s, attachment("a", "aws_iam_policy.p@.arn", ""), attachment("a", "local.arn@", ""),
		attachment("a", "each.value", "for_each = { p = aws_iam_policy.p@.arn }")))
}

func editInline(s *scene) {
	before, after := s.edit()
	text := document(after...)
	if s.random.IntN(4) == 0 {
		s.from("", block("terraform_data", "d", `input = "s3:GetObject"`))
		text = document("${terraform_data.d@.output}")
	}
	s.from(inline("i", "access", document(before...)), inline("i", pick(s, "access", "access", "renamed"), text))
}

func takeInlineName(s *scene) {
	theirs, ours := s.edit()
	s.byAnother(func(a *account) { a.put(s.kind, s.name(), "access", theirs...) })
	s.from("", inline("i", "access", document(ours...)))
}

func exclusiveAttachments(s *scene) {
	list := func(arns string) string {
		return block("aws_iam_KIND_policy_attachments_exclusive", "x", "KIND_name = HOLDER", "policy_arns = "+arns)
	}
	if s.maybe() {
		s.from(attachment("a", "POLICY1", ""), attachment("a", "POLICY1", "")+list(pick(s, "[POLICY1]", "[POLICY2]", "[]")))
		return
	}
	s.from(list("[POLICY1, POLICY2, POLICY4]"), pick(s, "", list("[POLICY1, POLICY4]"), list("[POLICY2]")))
}

func exclusiveInline(s *scene) {
	s.both(inline("i", "access", document("s3:GetObject")))
	s.byAnother(func(a *account) { a.put(s.kind, s.name(), "other", "sqs:SendMessage") })
	names := pick(s, "[]", "[aws_iam_KIND_policy.i@.name]", `[aws_iam_KIND_policy.i@.name, "other"]`)
	s.from("", block("aws_iam_KIND_policies_exclusive", "x", "KIND_name = HOLDER", "policy_names = "+names))
}

func accountWide(s *scene) {
	wide := func(arn string) string {
		return block("aws_iam_policy_attachment", "w", `name = "w@"`, "KINDs = [HOLDER]", "policy_arn = "+arn)
	}
	s.byAnother(func(a *account) { a.attach("role", a.outsider(s), s.policy(1)) })
	switch s.random.IntN(4) {
	case 0:
		s.from("", wide("POLICY1"))
	case 1:
		s.from(wide("POLICY1"), wide("POLICY2"))
	default:
		s.from(wide("POLICY1"), pick(s, "", wide("POLICY1"), attachment("a", "POLICY1", "")))
	}
}

func groupMembership(s *scene) {
	s.both(block("aws_iam_group", "g", `name = "g@"`) + block("aws_iam_user", "u", `name = "u@"`))
	s.byAnother(func(a *account) { a.join("member"+s.id, "g"+s.id) })
	all := block("aws_iam_group_membership", "m", `name = "m@"`, "group = aws_iam_group.g@.name",
		"users = [aws_iam_user.u@.name]")
	own := block("aws_iam_user_group_membership", "m", "user = aws_iam_user.u@.name", "groups = [aws_iam_group.g@.name]")
	s.from(pick(s, all, own), pick(s, all, own, ""))
}

// topicPolicy stands for the resource policies. A bucket will not do, since the provider asks for its tags at a host
// name that starts with the account's id, which is not loopback.
func topicPolicy(s *scene) {
	written := func(actions []string) string {
		text := "jsonencode(" + *topicText("t@", actions) + ")"
		return block("aws_sns_topic_policy", "p", "arn = aws_sns_topic.t@.arn", "policy = "+text)
	}
	before := []string{"sns:Publish", "sns:Subscribe"}
	after := pick(s, []string{"sns:Publish"}, []string{"sns:Subscribe", "sns:Publish", "sns:DeleteTopic"})
	s.both(block("aws_sns_topic", "t", `name = "t@"`))
	if s.maybe() {
		s.from(written(before), pick(s, "", written(after), written(after)))
		return
	}
	s.byAnother(func(a *account) { a.setTopicPolicy("t"+s.id, before) })
	s.from("", written(after))
}

func roleList(s *scene) {
	s.holderBefore = pick(s, "", "managed_policy_arns = [POLICY1, POLICY2]")
	s.holderAfter = pick(s, "", "managed_policy_arns = [POLICY1]", "managed_policy_arns = []")
	switch s.random.IntN(3) {
	case 0:
		s.from(attachment("a", "POLICY1", ""), "")
	case 1:
		s.from("", ownPolicy("new", []string{"s3:GetObject"}))
		s.holderAfter = "managed_policy_arns = [POLICY2, aws_iam_policy.p@.arn]"
	}
}

func roleBlocks(s *scene) {
	form := pick(s, "inline_policy {\nname = \"access\"\npolicy = TEXT\n}",
		"dynamic \"inline_policy\" {\nfor_each = [1]\ncontent {\nname = \"access\"\npolicy = TEXT\n}\n}")
	before, after := s.edit()
	s.holderBefore = strings.Replace(form, "TEXT", document(before...), 1)
	edited := strings.Replace(form, "TEXT", document(after...), 1)
	s.holderAfter = pick(s, edited, edited, "inline_policy {}", "")
}

func replaceRole(s *scene) {
	s.both(attachment("a", "POLICY1", ""))
	s.holderBefore = pick(s, "", "managed_policy_arns = [POLICY1, POLICY2, POLICY4]")
	s.holderAfter = s.holderBefore + "\npath = \"/moved/\""
}

func importRole(s *scene) {
	s.reference, s.holderBefore = `"h@"`, absent
	s.holderAfter = pick(s, "", "managed_policy_arns = [POLICY1]")
	s.byAnother(func(a *account) {
		a.attach("role", s.name(), s.policy(1))
		a.attach("role", s.name(), s.policy(2))
	})
	s.from("", "import {\nto = aws_iam_role.h@\nid = \"h@\"\n}")
}

func editTrust(s *scene) {
	s.holderBefore = "assume_role_policy = " + trust("ec2", "lambda")
	s.holderAfter = "assume_role_policy = " + pick(s, trust("ec2"), trust("lambda", "ec2"), trust("ec2", "lambda", "eks"))
}

func instanceProfile(s *scene) {
	profile := func(role string) string {
		return block("aws_iam_instance_profile", "p", `name = "p@"`, "role = "+role)
	}
	s.both(block("aws_iam_role", "other", `name = "other@"`, "assume_role_policy = "+trust("ec2")))
	s.from(profile("HOLDER"), pick(s, "", profile("aws_iam_role.other@.name")))
}
