package infra_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/store"
	"holdfast/test/emulator"
)

// policiesOf lists whatever in a stack carries an identity's policy.
func policiesOf(stack *emulator.Stack) []*emulator.Resource {
	return slices.Concat(stack.Of("IAM::Role"), stack.Of("IAM::Policy"), stack.Of("IAM::ManagedPolicy"))
}

func writesToIAM(action string) bool {
	reads := strings.HasPrefix(action, "iam:Get") || strings.HasPrefix(action, "iam:List")
	reads = reads || action == "iam:GenerateServiceLastAccessedDetails" // which only starts a report
	return action == "*" || strings.HasPrefix(action, "iam:") && !reads
}

func TestWithoutAutoRestoreNoRoleCanWriteToIAM(t *testing.T) {
	var all []*emulator.Resource
	for _, v := range []variant{plain, organization, govCloud} {
		for _, name := range v.templates() {
			all = append(all, policiesOf(v.load(name))...)
		}
	}
	for _, r := range all {
		for _, s := range r.Statements() {
			if slices.ContainsFunc(s.Action, writesToIAM) {
				t.Errorf("%s may %v", r.ID, s.Action)
			}
		}
	}
}

// restoreRoles returns the audit account's and a member's.
func restoreRoles() []*emulator.Resource {
	return []*emulator.Resource{
		restoring.auditStack().Named("IAM::Role", "holdfast-restore"),
		hardened.load(memberTemplate).Named("IAM::Role", "holdfast-restore"),
	}
}

func TestTheRestoreRolesOwnPolicyHoldsItToListedPoliciesAndTaggedRoles(t *testing.T) {
	for _, c := range []struct {
		action, role, policy, tag string
		allowed                   bool
	}{
		{"iam:AttachRolePolicy", "nodes", listed, "true", true},
		{"iam:AttachRolePolicy", "nodes", "arn:aws:iam::aws:policy/AdministratorAccess", "true", false},
		{"iam:AttachRolePolicy", "nodes", listed, "", false},
		{"iam:AttachRolePolicy", "nodes", listed, "false", false},
		{"iam:AttachRolePolicy", "holdfast-restore", listed, "true", false},
		{"iam:AttachRolePolicy", "holdfast-evaluate-function", listed, "true", false},
		{"iam:AttachRolePolicy", "holdfast/StackSet-ForwardRole", listed, "true", false},
		{"iam:PutRolePolicy", "nodes", listed, "true", false},
		{"iam:TagRole", "nodes", listed, "true", false},
	} {
		need := emulator.Need{
			Action: c.action, Resource: "arn:aws:iam::123456789012:role/" + c.role,
			Context: map[string][]string{
				"iam:PolicyARN": {c.policy}, "aws:ResourceTag/holdfast:restore": strings.Fields(c.tag),
			},
		}
		for _, role := range restoreRoles() {
			if emulator.Allows(role.Statements(), need) != c.allowed {
				t.Errorf("%+v came out the other way", c)
			}
		}
	}
}

func TestTheRestoreRoleTrustsOnlyTheRestoreFunction(t *testing.T) {
	for function, want := range map[string]bool{"restore": true, "evaluate": false, "snapshot": false} {
		caller := "arn:aws:iam::123456789012:role/holdfast-" + function + "-function"
		assume := emulator.Need{Action: "sts:AssumeRole", Context: map[string][]string{"aws:PrincipalArn": {caller}}}
		for _, role := range restoreRoles() {
			trust := policy.Read(string(role.AssumeRolePolicyDocument))
			if emulator.Allows(trust.Statements, assume) != want {
				t.Errorf("its trust is wrong about the %s function", function)
			}
		}
	}
}

func TestOnlyTheirOwnFunctionsWriteSnapshotsAndRestores(t *testing.T) {
	stack := hardened.auditStack()
	writers := map[store.Prefix]string{
		store.Snapshots: "holdfast-snapshot-function", store.Restores: "holdfast-restore-function",
	}
	for prefix, writer := range writers {
		for _, r := range policiesOf(stack) {
			may := func(action string) bool {
				return emulator.Allows(r.Statements(), emulator.Need{
					Action: "dynamodb:" + action, Resource: stack.Of("DynamoDB::Table")[0].ARN,
					Context: map[string][]string{"dynamodb:LeadingKeys": {string(prefix) + "#123456789012"}},
				})
			}
			writes := slices.ContainsFunc([]string{"PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"}, may)
			if writes != (r.Name == writer) {
				t.Errorf("%s writes %s items: %t", r.Name, prefix, writes)
			}
		}
	}
}

func TestTheBusTakesOnlyTheOrganizationOrTheList(t *testing.T) {
	for _, c := range []struct {
		variant
		account, organization string
		accepted              bool
	}{
		{organization, member, "o-a1b2c3d4e5", true},
		{organization, member, "o-0000000000", false},
		{organization, excluded, "o-a1b2c3d4e5", false},
		{govCloud, member, "o-a1b2c3d4e5", true},
		{govCloud, excluded, "o-a1b2c3d4e5", false},
	} {
		statement := c.auditStack().Of("Events::EventBusPolicy")[0].Statement
		put := emulator.Need{
			Action: "events:PutEvents", Resource: statement.Resource[0],
			Context: map[string][]string{"aws:PrincipalAccount": {c.account}, "aws:PrincipalOrgID": {c.organization}},
		}
		if emulator.Allows([]policy.Statement{statement}, put) != c.accepted {
			t.Errorf("%s is wrong about %s in %s", c.name, c.account, c.organization)
		}
	}
	if len(plain.auditStack().Of("Events::EventBusPolicy")) > 0 {
		t.Error("with no settings the bus is open to another account")
	}
}

func TestEveryRoleHasTheBoundary(t *testing.T) {
	for _, name := range hardened.templates() {
		for _, r := range hardened.load(name).Of("IAM::Role") {
			if !mentions(r, "policy/team/boundary") {
				t.Errorf("%s in %s has none", r.ID, name)
			}
		}
	}
}

func TestTheAuditStacksDataIsUnderTheCustomerKey(t *testing.T) {
	stack := hardened.auditStack()
	for _, kind := range []string{"DynamoDB::Table", "SNS::Topic", "SQS::Queue", "Logs::LogGroup"} {
		for _, r := range stack.Of(kind) {
			if !mentions(r, keyIn(hardened.region)) && r.Name != "holdfast-forward-dead-letters" {
				t.Errorf("%s is not", r.ID)
			}
		}
	}
}

func TestFunctionsMayUseTheKeyThroughTheirServicesAndNoOthers(t *testing.T) {
	services := map[string]bool{"dynamodb": true, "sqs": true, "sns": true, "logs": true, "s3": false}
	for _, v := range []variant{hardened, china} {
		stack := v.auditStack()
		for _, function := range stack.Of("Lambda::Function") {
			role := stack.Named("IAM::Role", function.Name+"-function")
			for service, want := range services {
				denied := func(need emulator.Need) bool { return !emulator.Allows(role.Statements(), need) }
				if slices.ContainsFunc(emulator.KeyNeeds(keyIn(v.region), service, v.region), denied) == want {
					t.Errorf("in %s, %s through %s: want %t", v.region, function.Name, service, want)
				}
			}
		}
	}
}

func TestOnlyWithWorkloadLogsMayAnyRoleReadALog(t *testing.T) {
	reads := []string{"FilterLogEvents", "GetLogEvents", "StartQuery", "StartLiveTail", "GetLogRecord", "Unmask"}
	for _, v := range variants {
		for _, name := range v.templates() {
			for _, r := range policiesOf(v.load(name)) {
				for _, read := range reads {
					need := emulator.Need{
						Action:   "logs:" + read,
						Resource: "arn:" + fact.Partition(v.region) + ":logs:" + v.region + ":123456789012:log-group:/shop:*",
					}
					want := v == hardened && r.Name == "holdfast-read" && read == "FilterLogEvents"
					if emulator.Allows(r.Statements(), need) != want {
						t.Errorf("%s: %s in %s may %s: want %t", v.name, r.ID, name, read, want)
					}
				}
			}
		}
	}
}

func TestTheReadRoleCannotDecryptAndItsRightsAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/security.md")
	if err != nil {
		t.Fatal(err)
	}
	statements := hardened.load(memberTemplate).Named("IAM::Role", "holdfast-read").Statements()
	withAKeyPolicy := append(slices.Clip(statements), policy.Allow([]string{"kms:*"}, []string{"*"}))
	if emulator.Allows(withAKeyPolicy, emulator.Need{Action: "kms:Decrypt", Resource: "any"}) {
		t.Error("it can be given a function's environment")
	}
	for _, s := range statements {
		for _, action := range s.Action {
			service, call, _ := strings.Cut(action, ":")
			row := regexp.MustCompile("(?m)`" + service + ":(.*`)?" + call + "`")
			if service != "iam" && !row.Match(page) {
				t.Errorf("docs/security.md does not say what %s can read", action)
			}
		}
	}
}
