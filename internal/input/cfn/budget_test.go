package cfn_test

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/input/cfn"
)

// doubled is a text, repeated two to the power of some times.
func doubled(times int, text string) string {
	value := "'" + text + "'"
	for range times {
		value = "{'Fn::Sub': ['${a}${a}', {a: " + value + "}]}"
	}
	return value
}

// copies is a list of one item, repeated two to the power of some times.
func copies(times int, item string) string {
	return "{'Fn::Split': [',', " + doubled(times, item+",") + "]}"
}

// numbered joins some copies of a text, in which # is each one's number and @ the number before that.
func numbered(count int, text, separator string) string {
	all := make([]string, count)
	for i := range all {
		all[i] = strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(text)
	}
	return strings.Join(all, separator)
}

func readsOf(target string) string { return inline("Reads", "reads", "worker", allow("'a:B'", target)) }

// Without the budget, each of these takes minutes or gigabytes, and so runs into the test's time limit.
func TestWhatMultipliesIsRefusedOrAnswered(t *testing.T) {
	refused, narrowed := "unchecked "+cfn.ErrTooLarge.Error(), "role/worker reads narrowed"
	onRoles := func(roles, target string) string {
		return resource("Reads", "AWS::IAM::Policy",
			"PolicyName: reads, Roles: "+roles+", PolicyDocument: "+allow("'a:B'", target))
	}
	const inMap = "!FindInMap [M, !Ref 'AWS::Region', c]"
	for name, c := range map[string]struct {
		next []string
		want string
	}{
		"Sub of nothing": {lines(readsOf(doubled(60, ""))), narrowed},
		"Sub":            {lines(readsOf(doubled(60, "x"))), refused},
		"Join":           {lines(readsOf("!Join [" + doubled(17, "x") + ", " + copies(17, "") + "]")), refused},
		"Split":          {lines(readsOf(copies(22, "a"))), refused},
		"ToJsonString": {
			lines(readsOf(strings.Repeat("{'Fn::ToJsonString': [", 60) + "x" + strings.Repeat("]}", 60))), refused,
		},
		"a list parameter": {lines(
			"Parameters: {L: {Type: CommaDelimitedList, Default: '"+strings.Repeat(",", 30000)+"'}}",
			readsOf("["+numbered(3000, "{Ref: L}", ", ")+"]")), refused},
		"FindInMap": {lines(
			"Mappings: {M: {"+numbered(5000, "r#: {c: v#}", ", ")+"}}", readsOf("["+numbered(300, inMap, ", ")+"]")), refused},
		"names made of names": {lines(
			numbered(60, resource("B#", "AWS::S3::Bucket", "BucketName: !Sub '${B@}${B@}'"), "\n  ")), refused},
		"a long text on many roles": {lines(onRoles(copies(15, "a"), doubled(16, "x"))), refused},
		"one role many times":       {lines(onRoles(copies(15, "worker"), "x")), narrowed},
		"actions times resources": {
			lines(inline("Reads", "reads", "worker", allow(copies(15, "a:B"), copies(15, "x")))), refused,
		},
		"conditions": {lines(
			"Conditions: {"+numbered(8, "C#: !Or ["+strings.Repeat("{Condition: C@}, ", 300)+"]", ", ")+
				", C0: !Equals [!Ref 'AWS::Region', a]}",
			readsOf("!If [C8, a, b]")), narrowed + "; unchecked Reads"},
		"ForEach": {lines(readsOf("'*'"), strings.Repeat("'Fn::ForEach::L': [N, [a, b, c, d], {", 40)+
			strings.Repeat("}]", 40)), "unchecked Fn::ForEach::L"},
	} {
		if got := outline(judge(change{old: lines(readsOf("'*'")), next: c.next}.deployment(t))); got != c.want {
			t.Errorf("%s: got %.200q, want %q", name, got, c.want)
		}
	}
}

func TestNestedStacksThatMultiplyAreRefused(t *testing.T) {
	nest := func(id, file string) string { return resource(id, "AWS::CloudFormation::Stack", "TemplateURL: "+file) }
	texts := map[string]string{"queues": template(numbered(500, resource("Q#", "AWS::SQS::Queue", ""), "\n  "))}
	for i := range 9 {
		output := "Outputs: {O: {Value: !Select [0, [" + numbered(20, "{'Fn::GetAtt': N.Outputs.O}", ", ") + "]]}}"
		texts[fmt.Sprint("out", i)] = template(nest("N", fmt.Sprint("out", i+1)), output)
		texts[fmt.Sprint("fan", i)] = template(numbered(9, nest("N#", fmt.Sprint("fan", i+1)), "\n  "))
	}
	for root, want := range map[string]string{
		template(nest("N", "out0"), readsOf("{'Fn::GetAtt': N.Outputs.O}")): cfn.ErrTooLarge.Error(),
		template(numbered(2000, nest("N#", "queues"), "\n  ")):              cfn.ErrTooLarge.Error(),
		template(nest("N", "fan0")):                                         "more than the limit of 2500 nested stacks",
	} {
		s, err := cfn.WithNested(stack(t, root).Template, files(texts), ".")
		if err == nil {
			_, err = cfn.Plans([]*cfn.Deployment{{New: s}})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %q", root, err, want)
		}
	}
}

// CloudFormation's own limits are 500 resources in a template, and 2,500 in one operation.
func TestTheLargestAppsAreWithinTheBudget(t *testing.T) {
	document := allow("["+numbered(10, "'s3:Action#'", ", ")+"]",
		"["+numbered(5, "!Sub 'arn:${AWS::Partition}:s3:::bucket-#/*'", ", ")+"]")
	pair := role("R#", "") + "\n  " + inline("P#", "p", "{Ref: R#}", document)
	text := template(numbered(250, pair, "\n  "))
	var app []*cfn.Deployment
	for i := range 20 {
		app = append(app, &cfn.Deployment{Name: fmt.Sprint(i), Old: stack(t, text), New: stack(t, text)})
	}
	if _, err := cfn.Plans(app); err != nil {
		t.Errorf("twenty full stacks: %v", err)
	}

	root := template(numbered(125, resource("N#", "AWS::CloudFormation::Stack", "TemplateURL: part"), "\n  "))
	folder := files(map[string]string{"part": template(numbered(10, pair, "\n  "))})
	s, err := cfn.WithNested(stack(t, root).Template, folder, ".")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := cfn.Plans([]*cfn.Deployment{{Old: s, New: s}}); err != nil {
		t.Errorf("one small template, nested 125 times: %v", err)
	}
}
