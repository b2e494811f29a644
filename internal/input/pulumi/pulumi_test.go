package pulumi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/pulumi"
)

const (
	unknown = `"04da6b54-80e4-46f7-96ec-b56ff0331ba9"`
	basic   = `"arn:aws:iam::aws:policy/Basic"`
	extra   = `"arn:aws:iam::aws:policy/Extra"`

	role       = "aws:iam/role:Role::api"
	attachment = "aws:iam/rolePolicyAttachment:RolePolicyAttachment::basic"
	inline     = "aws:iam/rolePolicy:RolePolicy::reads"
	wide       = "aws:iam/policyAttachment:PolicyAttachment::wide"
	gone       = "role/api Basic removed"
)

func urn(resource string) string { return `"urn:pulumi:prod::shop::` + resource + `"` }

// state takes the members of its inputs, of the outputs that differ from those, and of the state itself.
func state(inputs, outputs string, more ...string) string {
	members := append([]string{`"inputs": {` + inputs + `}`, `"outputs": {` + outputs + `}`}, more...)
	return "{" + strings.Join(members, ", ") + "}"
}

func step(op, resource, old, next string, more ...string) string {
	members := []string{`"op": "` + op + `"`, `"urn": ` + urn(resource), `"provider": "urn:aws::default::1"`}
	members = append(members, more...)
	for key, value := range map[string]string{"oldState": old, "newState": next} {
		if value != "" {
			members = append(members, `"`+key+`": `+value)
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func same(resource, s string) string { return step("same", resource, s, s) }

func allow(action string) string {
	return `"{\"Statement\":[{\"Effect\":\"Allow\",\"Action\":\"` + action + `\",\"Resource\":\"*\"}]}"`
}

func preview(summary string, steps ...string) string {
	return `{"steps": [` + strings.Join(steps, ",\n") + `], "changeSummary": {` + summary + `}}`
}

func judge(text string) (*plan.Report, error) {
	p, err := pulumi.Read("preview.json", []byte(text))
	if err != nil {
		return nil, err
	}
	in := predict.Input{Plans: []*plan.Plan{p}, Settings: new(settings.Default())}
	return predict.Check(in, predict.Judgement{}), nil
}

// outline lists a report's effects, then the kinds of its findings, then what it could not check.
func outline(r *plan.Report) string {
	var parts []string
	for _, e := range r.Effects {
		parts = append(parts, fmt.Sprint(e.Holder, " ", e.Grant.Name(), " ", e.Fate))
	}
	for _, f := range r.Findings {
		parts = append(parts, string(f.Kind))
	}
	for _, u := range r.Unchecked {
		parts = append(parts, "unchecked "+u.Resource[strings.LastIndex(u.Resource, ":")+1:])
	}
	return strings.Join(parts, "; ")
}

func expect(t *testing.T, name, want string, steps ...string) {
	t.Helper()
	expectOf(t, name, want, preview("", steps...))
}

func expectOf(t *testing.T, name, want, text string) {
	t.Helper()
	report, err := judge(text)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if diff := cmp.Diff(want, outline(report)); diff != "" {
		t.Errorf("%s (-want +got):\n%s%v", name, diff, report.Unchecked)
	}
}

const (
	roleInputs   = `"name": "api", "assumeRolePolicy": "{}"`
	roleARN      = `"arn": "arn:aws:iam::123456789012:role/api"`
	attachInputs = `"role": "api", "policyArn": ` + basic
)

var (
	plainRole = state(roleInputs, roleARN+`, "managedPolicyArns": [`+basic+`], "inlinePolicies": []`)
	attached  = state(attachInputs, "")
)

func TestTheOrderOfStepsDecidesAReplacement(t *testing.T) {
	create := step("create-replacement", attachment, attached, attached)
	replace := step("replace", attachment, attached, attached)
	remove := step("delete-replaced", attachment, state(attachInputs, "", `"delete": true`), "")
	expect(t, "create first", gone+"; self-erase", create, replace, remove)
	expect(t, "delete first", "role/api Basic interrupted; gap", remove, replace, create)
	expect(t, "a new name", gone+"; self-erase",
		step("create", attachment+"-2", "", attached), step("delete", attachment, attached, ""))
	expect(t, "an alias", "", same(attachment+"-2", attached))
	expect(t, "left over from an earlier one", gone+"; self-erase",
		same(attachment, attached), step("delete", attachment, state(attachInputs, "", `"delete": true`), ""))

	other := state(`"role": "api", "policyArn": `+extra, "")
	expect(t, "a shifted list", gone+"; role/api Extra removed; self-erase",
		step("delete-replaced", attachment, attached, ""), step("replace", attachment, attached, other),
		step("create-replacement", attachment, attached, other), step("delete", attachment+"-1", other, ""))
}

func TestSomeDeletesMakeNoCall(t *testing.T) {
	expect(t, "a plain one", gone, same(role, plainRole), step("delete", attachment, attached, ""))
	for _, mark := range []string{`"retainOnDelete": true`, `"external": true`, `"deletedWith": ` + urn("a:b:C::parent")} {
		expect(t, mark, "", step("delete", attachment, state(attachInputs, "", mark), ""),
			step("delete", "a:b:C::parent", state("", ""), ""))
	}
	expect(t, "a target that stays", gone,
		step("delete", attachment, state(attachInputs, "", `"deletedWith": `+urn(role)), ""), same(role, plainRole))
	expect(t, "a discard", "", step("discard", attachment, attached, ""))
}

func TestOnlyInputsArmARole(t *testing.T) {
	tagged := state(roleInputs+`, "tags": {"costCentre": "a"}`, "")
	listing := state(roleInputs+`, "managedPolicyArns": [`+extra+`]`, "")
	expect(t, "outputs", "", step("update", role, plainRole, tagged), same(attachment, attached))
	expect(t, "inputs", gone+"; flap", step("update", role, plainRole, listing), same(attachment, attached))
	wasListing := state(roleInputs+`, "managedPolicyArns": [`+basic+`]`, roleARN)
	expect(t, "the list is taken out of the code", "", step("update", role, wasListing, tagged))
	expect(t, "it is emptied", gone, step("update", role, wasListing, state(roleInputs+`, "managedPolicyArns": []`, "")))

	block := func(action string) string {
		return state(roleInputs+`, "inlinePolicies": [{"name": "own", "policy": `+allow(action)+`}]`, roleARN)
	}
	expect(t, "an inline policy", "role/api own narrowed; gap", step("update", role, block("s3:*"), block("s3:Get*")))

	exclusive := step("create", "aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive::only", "",
		state(`"roleName": "api", "policyArns": [`+basic+`]`, ""))
	expect(t, "old outputs are not the whole list", "unchecked only", same(role, plainRole), exclusive)
}

func TestAnAccountWideAttachmentsOutputsShowWhatItAdopted(t *testing.T) {
	const inputs = `"name": "wide", "policyArn": ` + basic + `, "roles": ["job"]`
	own, adopted := state(inputs, ""), state(inputs, `"roles": ["job", "api"], "users": ["ana"]`)
	const stripped = gone + "; user/ana Basic removed; cross-stack-detach"
	expect(t, "an update", stripped, step("update", wide, adopted, own))
	expect(t, "no change yet", "hazard", step("same", wide, adopted, own))
	// A refresh reads the live list into the inputs too.
	refreshed := state(`"name": "wide", "policyArn": `+basic+`, "roles": ["job", "api"], "users": ["ana"]`, "")
	expectOf(t, "after a refresh", stripped,
		preview(`"update": 1`, step("update", wide, own, refreshed), step("update", wide, refreshed, own)))
}

func TestWhatARefreshFoundIsNoCall(t *testing.T) {
	refresh, found := step("refresh", role, plainRole, plainRole), step("delete", attachment, attached, "")
	expectOf(t, "it is put back", "",
		preview(`"create": 1`, refresh, found, same(role, state(roleInputs, roleARN)), step("create", attachment, "",
			attached)))
	expectOf(t, "it is gone from the code too", "", preview(`"same": 1`, refresh, found, same(role, plainRole)))
	expectOf(t, "it is really deleted", gone,
		preview(`"delete": 1`, refresh, step("refresh", attachment, attached, attached), same(role, plainRole), found))
}

func TestUnknownsAreTracedToTheirResources(t *testing.T) {
	text := func(action string) string { return state(`"name": "reads", "role": "api", "policy": `+action, "") }
	expect(t, "a text", "role/api reads unknown", step("update", inline, text(allow("s3:*")), text(unknown)))

	moved := state(roleInputs+`, "path": "/a/"`, "")
	again := state(`"role": `+unknown+`, "policyArn": `+basic, "", `"propertyDependencies": {"role": [`+urn(role)+`]}`)
	remove, create := step("delete-replaced", role, plainRole, ""), step("create-replacement", role, plainRole, moved)
	report, err := judge(preview("", step("delete-replaced", attachment, attached, ""), remove, create,
		step("create-replacement", attachment, attached, again)))
	if err != nil || strings.Contains(outline(report), "removed") {
		t.Errorf("an attachment that follows its role: %v, %s", err, outline(report))
	}
	report, err = judge(preview("", remove, create, same(attachment, attached)))
	if got := outline(report); err != nil || !strings.Contains(got, gone) || !strings.HasSuffix(got, "replacement") {
		t.Errorf("one that does not: %v, %s", err, got)
	}
}

func TestOtherTypes(t *testing.T) {
	const principal = `"arn:aws:iam::123456789012:role/api"`
	remove := func(resource, inputs string) string { return step("delete", resource, state(inputs, ""), "") }
	expect(t, "an entry", "role/api prod removed; cluster-lockout",
		remove("aws:eks/accessEntry:AccessEntry::e", `"clusterName": "prod", "principalArn": `+principal))
	expect(t, "a bucket's policy", "bucket/b resource-policy removed",
		remove("a:b:Site$aws:s3/bucketPolicy:BucketPolicy::p", `"bucket": "b", "policy": `+allow("s3:*")))
	expect(t, "a permission", "function/f in removed", remove("aws:lambda/permission:Permission::p",
		`"function": "f", "statementId": "in", "action": "lambda:InvokeFunction", "principal": "sns.amazonaws.com"`))
	auth := func(mappings string) string {
		return state(`"metadata": {"name": "aws-auth", "namespace": "kube-system"}, "data": {"mapRoles": "`+mappings+`"}`, "")
	}
	expect(t, "aws-auth", "role/api <unnamed> removed; cluster-lockout", step("update",
		"kubernetes:core/v1:ConfigMap::auth",
		auth(`- {rolearn: 'arn:aws:iam::123456789012:role/api', groups: [a]}`), auth("[]")))
	expect(t, "those that are not understood", "unchecked b; unchecked basic; unchecked a; unchecked c",
		remove("aws:ssoadmin/permissionSet:PermissionSet::a", ""), remove("aws-native:iam:Role::b", ""),
		remove("kubernetes:rbac.authorization.k8s.io/v1:RoleBinding::c", ""), remove("aws:ec2/vpc:Vpc::d", ""),
		remove("kubernetes:apps/v1:Deployment::e", ""), step("teleport", attachment, attached, attached))
}

func TestSecrets(t *testing.T) {
	hidden := state(`"name": "api", "assumeRolePolicy": "[secret]"`, roleARN)
	expect(t, "a text that stays", "", step("update", role, hidden, hidden, `"diffReasons": ["tags"]`))
	expect(t, "one that changes", "role/api trust unknown",
		step("update", role, hidden, hidden, `"diffReasons": ["assumeRolePolicy"]`))
	list := state(roleInputs+`, "managedPolicyArns": "[secret]"`, roleARN)
	expect(t, "a list", "unchecked api", step("update", role, list, list))

	const marked = `{"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "plaintext": "hunter2"}`
	leaky := state(`"role": "[secret]", "policyArn": `+marked,
		`"role": "hunter2", "policyArn": "arn:aws:iam::aws:policy/hunter2"`)
	report, err := judge(`{"config": {"shop:key": "hunter2"}, "diagnostics": [{"message": "hunter2", "severity": "info"}],
		"steps": [` + step("delete", attachment, leaky, "") + `]}`)
	if err != nil {
		t.Fatal(err)
	}
	if text, err := json.Marshal(report); err != nil || report.Safe || strings.Contains(string(text), "hunter2") {
		t.Errorf("%v, %s", err, text)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	root := same("pulumi:pulumi:Stack::shop-prod", state("", ""))
	for want, text := range map[string]string{
		"the unchanged resources":   preview(`"same": 4`, root),
		"steps of its replacements": preview(`"replace": 1`, root, step("replace", attachment, attached, attached)),
		"leaves out its steps":      `{"changeSummary": {"delete": 1}}`,
		"the preview failed":        `{"steps": [], "diagnostics": [{"severity": "error", "message": "hunter2"}]}`,
		"a Pulumi stack's state":    `{"version": 3, "deployment": {"resources": []}}`,
		"engine events":             `{"sequence": 0, "preludeEvent": {}}` + "\n" + `{"sequence": 1}`,
		"the preview of a refresh": preview("", step("refresh", role, plainRole, plainRole), step("delete",
			attachment, attached, "")),
		"something follows":          preview("", root) + preview("", root),
		"step 1 has no op or no URN": `{"steps": [null]}`,
		"it is not the JSON":         `{"steps": [{"op":`,
	} {
		_, err := judge(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expectOf(t, "a stack with nothing in it", "", preview(`"same": 1`, root))
}

func FuzzPreviews(f *testing.F) {
	f.Add(preview(`"same": 1`, same(role, plainRole), step("delete", attachment, attached, "")))
	f.Add(preview("", step("refresh", wide, attached, attached), step("create-replacement", wide, attached, plainRole)))
	f.Add(preview("", step("create", "kubernetes:core/v1:ConfigMap::a", "", state(`"metadata": `+unknown, ""))))
	f.Fuzz(func(t *testing.T, text string) {
		first, err := judge(text)
		if err != nil {
			return
		}
		if second, _ := judge(text); outline(first) != outline(second) {
			t.Errorf("first %q, and then %q", outline(first), outline(second))
		}
	})
}
