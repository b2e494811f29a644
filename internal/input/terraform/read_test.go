package terraform_test

import (
	"strings"
	"testing"

	"holdfast/internal/core/predict"
	"holdfast/internal/input/terraform"
)

func TestAWrongFileIsToldWhatToGive(t *testing.T) {
	for text, want := range map[string]string{
		"PK\x03\x04\x14\x00":                                                 "terraform show -json FILE",
		"[command]/usr/bin/terraform-bin show -json\n{}":                     "terraform_wrapper",
		"\nTerraform will perform the following actions:":                    "as it is shown to people",
		`{"format_version":"2.0","planned_values":{}}`:                       "newer than 1.x",
		`{"format_version":"1.2","planned_values":{}} {}`:                    "malformed at byte",
		`{"format_version":"1.2","resource_changes":[{"address":1234}]}`:     "wrong type",
		`{"format_version":"1.0"}`:                                           "this is a state",
		string(planOf(change{address: "aws_iam_role.r", actions: "update"})): "aws_iam_role.r lacks its values",
		`[1]`: terraform.ErrNotAPlan.Error(),
	} {
		if _, err := terraform.Read("plan", []byte(text), false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

// In each instance of a module, an ARN that is not known comes from that instance's own policy, through an output and
// a variable. The role's list is a variable that is null, so it is not exclusive.
func TestReferencesAreTracedThroughModules(t *testing.T) {
	var changes []string
	for _, key := range []string{"a", "b"} {
		changes = append(changes, strings.NewReplacer("KEY", key, "IAM", iam).Replace(`
{"address": "module.app[\"KEY\"].module.policy.aws_iam_policy.p", "type": "aws_iam_policy", "change": {
  "actions": ["delete", "create"], "before": {"name": "KEY", "arn": "IAMpolicy/KEY", "policy": "{\"Statement\":[]}"},
  "after": {"name": "KEY", "policy": "{\"Statement\":[]}"}, "after_unknown": {"arn": true}}},
{"address": "module.app[\"KEY\"].module.role.aws_iam_role.r", "type": "aws_iam_role", "change": {
  "actions": ["no-op"], "before": {"name": "KEY", "managed_policy_arns": []}}},
{"address": "module.app[\"KEY\"].module.role.aws_iam_role_policy_attachment.a",
  "type": "aws_iam_role_policy_attachment",
  "change": {"actions": ["create"], "after": {"role": "KEY"}, "after_unknown": {"policy_arn": true}}}`))
	}
	text := `{"format_version": "1.2", "resource_changes": [` + strings.Join(changes, ",") + `],
"configuration": {"root_module": {"module_calls": {"app": {"module": {"module_calls": {
  "policy": {"module": {"resources": [{"address": "aws_iam_policy.p"}],
    "outputs": {"arn": {"expression": {"references": ["aws_iam_policy.p.arn", "aws_iam_policy.p"]}}}}},
  "role": {"expressions": {"arn": {"references": ["module.policy.arn", "module.policy"]}}, "module": {
    "variables": {"arn": {}, "all": {"default": null}},
    "resources": [
      {"address": "aws_iam_role.r", "expressions": {"managed_policy_arns": {"references": ["var.all"]}}},
      {"address": "aws_iam_role_policy_attachment.a", "expressions": {"policy_arn": {"references": ["var.arn"]}}}]}}
}}}}}}}`
	p, err := terraform.Read("plan", []byte(text), false)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range p.Resources {
		if r.Type == attachment {
			got = append(got, string(r.After.Edges[0].Grant)+" after "+strings.Join(r.DependsOn, ", "))
		}
	}
	want := iam + `policy/a after module.app["a"].module.policy.aws_iam_policy.p ` +
		iam + `policy/b after module.app["b"].module.policy.aws_iam_policy.p`
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	expect(t, check(t, predict.Input{}, predict.Judgement{}, []byte(text)), "", "")
}

// A plan made with -target has the other resources only in its state.
func TestWhatATargetLeavesOutStillDeclaresItsEdges(t *testing.T) {
	text := string(planOf(remove(attachment+".a", attached("api", readOnly))))
	resource := `{"address": "module.m.` + attachment + `.b", "mode": "managed", "type": "` + attachment +
		`", "values": {"role": "api", "policy_arn": "` + readOnly + `"}}`
	text = `{"prior_state": {"values": {"root_module": {"child_modules": [{"resources": [` + resource + `]}]}}},` +
		text[1:]
	r := check(t, predict.Input{}, predict.Judgement{}, []byte(text))
	expect(t, r, "role/api ReadOnlyAccess removed; self-erase", "module.m."+attachment+".b still declares it")
}
