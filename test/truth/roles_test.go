//go:build truth

package truth

import "strings"

// The changes in this file are to a role itself: its existence, its name, its address and its trust policy.

// ownRights gives the role a policy that no other scene's role has.
func ownRights() string { return inline("i", "access", document("s3:GetObject", "s3:Get@")) }

func deleteRole(s *scene) {
	s.from(pick(s, ownRights(), ownRights()+attachment("a", "POLICY1", "")), "")
	s.holderAfter = absent
}

func nameRoleAnew(s *scene) {
	s.nameAfter = pick(s, `name = "new@"`, `name_prefix = "new@-"`)
	s.both(ownRights())
	s.from(attachment("a", "POLICY2", ""), pick(s, attachment("a", "POLICY2", ""), attachment("a", "POLICY2", ""), ""))
}

// moveRole gives the role a new address. Without a moved block its create is usually refused, which stops the apply.
func moveRole(s *scene) {
	s.labelAfter = "moved"
	s.both(ownRights())
	if s.maybe() {
		s.from("", "moved {\nfrom = aws_iam_role.h@\nto = aws_iam_role.moved@\n}")
	} else {
		s.mayStop = true
	}
}

const issuer = "ci.example.com"

// federated is a trust policy for the tokens whose subjects pass a test.
func federated(operator string, subjects ...string) string {
	return `jsonencode({Version="2012-10-17",Statement=[{Effect="Allow",Action="sts:AssumeRoleWithWebIdentity",` +
		`Principal={Federated="arn:aws:iam::123456789012:oidc-provider/` + issuer + `"},` +
		`Condition={` + operator + `={"` + issuer + `:sub"=["` + strings.Join(subjects, `","`) + `"]}}}]})`
}

func editSubjects(s *scene) {
	wide, two := federated("StringLike", "repo:a:*"), federated("StringEquals", "repo:a:main", "repo:a:dev")
	s.holderBefore = "assume_role_policy = " + pick(s, wide, two)
	s.holderAfter = "assume_role_policy = " + pick(s,
		federated("StringEquals", "repo:a:*"), federated("StringLike", "repo:*"), federated("StringLike", "repo:b:*"),
		federated("StringEquals", "repo:a:dev", "repo:a:main"), federated("StringLike", "repo:a:main"),
		federated("StringLike", "repo:b:*", "repo:a:*"))
}

// deferDocument adds a statement on a new topic, so that the whole document is read only during the apply.
func deferDocument(s *scene) {
	statement := func(resource string, actions ...string) string {
		return "statement {\nactions = [\"" + strings.Join(actions, `","`) + "\"]\nresources = [" + resource + "]\n}\n"
	}
	source := func(statements string) string {
		return "data \"aws_iam_policy_document\" \"d@\" {\n" + statements + "}\n"
	}
	before, after := s.edit()
	s.from(source(statement(`"*"`, before...)), block("aws_sns_topic", "t", `name = "t@"`)+
		source(statement(`"*"`, after...)+statement("aws_sns_topic.t@.arn", "sns:Publish")))
	s.both(inline("i", "access", "data.aws_iam_policy_document.d@.json"))
}
