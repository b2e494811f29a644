package cfn_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"holdfast/internal/input/cfn"
)

func TestEveryFormOfATemplateIsRead(t *testing.T) {
	const inJSON = `{"Resources": {"Reads": {"Type": "AWS::IAM::Policy", "Metadata": {"a": "\/\ud83d\ude00"},
		"Properties": {"PolicyName": "reads", "Roles": ["worker"], "PolicyDocument": {}}}}}`
	inYAML := template(inline("Reads", "reads", "worker", "{}"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(inJSON)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"JSON": inJSON, "UTF-16": utf16, "a BOM and CRLF": "\ufeff" + strings.ReplaceAll(inYAML, "\n", "\r\n"),
		"get-template's JSON": `{"TemplateBody": ` + inJSON + `, "StagesAvailable": []}`,
		"get-template's YAML": `{"TemplateBody": ` + strconv.Quote(inYAML) + `}`,
		"anchors": "Metadata: &base {Type: 'AWS::IAM::Policy'}\n" +
			template("Reads: {<<: *base, Properties: {PolicyName: reads, Roles: [worker]}}"),
	} {
		if got := outline(judge(&cfn.Deployment{Old: stack(t, text), New: stack(t, template())})); got != gone {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x]\n")
	for i := 1; i < 14; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	long := "a0: &a0 " + strings.Repeat("x", 20000) + "\n" + numbered(3, "a#: &a# ["+strings.Repeat("*a@, ", 9)+"]", "\n")
	deep := `{"Resources": {}, "A": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}"
	for text, want := range map[string]string{
		"":                           "it has no Resources",
		`{"Resources": []}`:          "it has no Resources",
		`{"Resources": {"A": {`:      "it is not JSON",
		"a: b\n\tc":                  "neither JSON nor YAML",
		`{"Resources": {"A": {}}}`:   "the resource A has no Type",
		`{"Changes": []}`:            "it is a change set",
		`{"TemplateBody": "a: [b"}`:  "its TemplateBody",
		"Resources: &a {A: {B: *a}}": "alias",
		bomb.String():                "alias",

		long: "more than the limit of 4 MiB",
		deep: "more than 200 deep",
	} {
		if _, err := cfn.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func files(texts map[string]string) fstest.MapFS {
	folder := fstest.MapFS{}
	for name, text := range texts {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return folder
}

// app is an assembly in which a nested stack of Prod-Jobs, in a stage, grants to a role that Roles exports.
func app(t *testing.T, hash string, nested ...string) []*cfn.Deployment {
	t.Helper()
	const environment = `"type": "aws:cloudformation:stack", "environment": "aws://123456789012/eu-west-1"`
	hash = strings.Repeat(hash, 64)
	deployments, err := cfn.ReadAssembly(files(map[string]string{
		"manifest.json": `{"artifacts": {"Tree": {"type": "cdk:tree"},
			"Roles": {` + environment + `, "properties": {"templateFile": "roles.json"}},
			"assembly-Prod": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "prod"}}}}`,
		"roles.json": template(worker, "Outputs: {O: {Value: !Ref Worker, Export: {Name: WorkerName}}}"),
		"prod/manifest.json": `{"artifacts": {"ProdJobs": {` + environment + `,
			"properties": {"templateFile": "jobs.json", "stackName": "Prod-Jobs"}}}}`,
		"prod/jobs.json": template(resource("Inner", "AWS::CloudFormation::Stack",
			"TemplateURL: !Sub 'https://s3/"+hash+".json', Parameters: {Role: !ImportValue WorkerName }")),
		"prod/jobs.assets.json": `{"files": {"` + hash + `": {"source": {"path": "inner.json"}}}}`,
		"prod/inner.json":       template(append(nested, "Parameters: {Role: {Type: String}}")...),
	}))
	if err != nil {
		t.Fatal(err)
	}
	return deployments
}

func TestAnAssemblyIsFollowedThroughStagesNestedStacksAndExports(t *testing.T) {
	grant := func(id string) string { return inline(id, "reads", "!Ref Role ", allow("'a:B'", "'*'")) }
	old, next := app(t, "a", grant("Reads")), app(t, "b", grant("Moved"))
	for i, d := range next {
		d.Old = old[i].New
	}
	if d := next[0]; d.StackName != "Prod-Jobs" || d.Account != "123456789012" || d.Region != "eu-west-1" {
		t.Errorf("got %+v", d)
	}
	report := judge(next...)
	if got := outline(report); got != gone+"; self-erase" || !strings.Contains(report.Effects[0].Resource, "Inner/Reads") {
		t.Errorf("got %s", asJSON(t, report))
	}

	// Without the old nested template, a change is not known, and the same upload is no change.
	next[0].Old.Nested = nil
	if got := outline(judge(next...)); got != "unchecked ProdJobs: Inner" {
		t.Errorf("with another upload: %s", got)
	}
	same := app(t, "a", grant("Reads"))[0]
	same.Old = next[0].Old
	if got := outline(judge(same)); got != "" {
		t.Errorf("with the same upload: %s", got)
	}
}

func TestABadAssemblyIsNamed(t *testing.T) {
	const stack = `{"artifacts": {"A": {"type": "aws:cloudformation:stack", "properties": {"templateFile": "a.json"}}}}`
	loop := template(resource("Again", "AWS::CloudFormation::Stack", "TemplateURL: a.json"))
	for want, texts := range map[string]map[string]string{
		"lists no stack":      {"manifest.json": `{"artifacts": {}}`},
		"lookups are missing": {"manifest.json": `{"artifacts": {}, "missing": [{}]}`},
		"the stack A":         {"manifest.json": stack},
		"a.json: it is not":   {"manifest.json": stack, "a.json": "{"},
		"nested without end":  {"manifest.json": stack, "a.json": loop},
		"is not in a folder of its own": {
			"manifest.json": `{"artifacts": {` +
				numbered(2, `"S#": {"type": "cdk:cloud-assembly", "properties": {"directoryName": "s"}}`, ", ") + "}}",
			"s/manifest.json": `{"artifacts": {}}`,
		},
		"folder of its own": {
			"manifest.json": `{"artifacts": {"S": {"type": "cdk:cloud-assembly", "properties": {"directoryName": ".."}}}}`,
		},
	} {
		if _, err := cfn.ReadAssembly(files(texts)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzTemplates(f *testing.F) {
	f.Add(template(worker, reads), template(worker))
	f.Add(template(cleaner("Custom::AWS", "Name: /a/b", "'ssm:*'", "'arn:aws:ssm:::parameter/a/*'")...), template(reads))
	f.Add(template("Conditions: {On: !Equals [!Ref X, a]}", role("A", "RoleName: !If [On, !GetAtt A.Arn, !Sub '${A}']")),
		template(role("A", "Path: !Select [0, !Split [a, !FindInMap [a, b, c]]]")))
	f.Fuzz(func(t *testing.T, old, next string) {
		before, oldErr := cfn.Parse([]byte(old))
		after, err := cfn.Parse([]byte(next))
		if oldErr != nil || err != nil {
			return
		}
		d := &cfn.Deployment{Old: &cfn.Stack{Template: before}, New: &cfn.Stack{Template: after}}
		if first, second := outline(judge(d)), outline(judge(d)); first != second {
			t.Errorf("first %q, and then %q", first, second)
		}
	})
}
