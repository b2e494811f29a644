package cfn_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cfn"
)

// template joins resources, and perhaps further sections, each of which is one line of YAML.
func template(lines ...string) string {
	var resources, sections string
	for _, line := range lines {
		name, _, _ := strings.Cut(line, ":")
		if slices.Contains([]string{"Parameters", "Conditions", "Mappings", "Outputs", "Transform"}, name) {
			sections += line + "\n"
		} else {
			resources += "  " + line + "\n"
		}
	}
	return sections + "Resources:\n  Other: {Type: AWS::EC2::VPC}\n" + resources
}

func resource(id, resourceType, properties string, attributes ...string) string {
	more := strings.Join(attributes, ", ")
	return fmt.Sprintf("%s: {Type: '%s', Properties: {%s}, %s}", id, resourceType, properties, more)
}

func allow(action, target string) string {
	return "{Version: 2012-10-17, Statement: [{Effect: Allow, Action: " + action + ", Resource: " + target + "}]}"
}

func admit(principal string) string {
	return "{Statement: [{Effect: Allow, Action: '*', Principal: {AWS: " + principal + "}}]}"
}

func role(id, properties string) string {
	return resource(id, "AWS::IAM::Role", "AssumeRolePolicyDocument: "+admit("'123456789012'")+", "+properties)
}

func inline(id, name, roles, document string, attributes ...string) string {
	properties := "PolicyName: " + name + ", Roles: [" + roles + "], PolicyDocument: " + document
	return resource(id, "AWS::IAM::Policy", properties, attributes...)
}

var (
	worker = role("Worker", "RoleName: worker")
	reads  = inline("Reads", "reads", "!Ref Worker", allow("'s3:GetObject'", "'*'"))
)

func stack(t *testing.T, text string) *cfn.Stack {
	t.Helper()
	parsed, err := cfn.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return &cfn.Stack{Template: parsed, Nested: map[string]*cfn.Stack{}}
}

// plansOf gives an error as something unchecked, where each test will see it.
func plansOf(deployments ...*cfn.Deployment) []*plan.Plan {
	plans, err := cfn.Plans(deployments)
	if err != nil {
		return []*plan.Plan{{Unchecked: []plan.Unchecked{{Resource: err.Error()}}}}
	}
	return plans
}

func judge(deployments ...*cfn.Deployment) *plan.Report {
	in := predict.Input{Plans: plansOf(deployments...), Settings: new(settings.Default())}
	return predict.Check(in, predict.Judgement{})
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
		parts = append(parts, "unchecked "+u.Resource)
	}
	return strings.Join(parts, "; ")
}

func asJSON(t *testing.T, r *plan.Report) string {
	t.Helper()
	text, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// change is two templates, given by the lines that both have and those that only one has.
type change struct {
	name            string
	both, old, next []string
	want            string
}

func lines(all ...string) []string { return all }

func (c change) deployment(t *testing.T) *cfn.Deployment {
	t.Helper()
	old, next := template(append(c.old, c.both...)...), template(append(c.next, c.both...)...)
	return &cfn.Deployment{Name: "Shop", Old: stack(t, old), New: stack(t, next)}
}

func check(t *testing.T, changes []change) {
	t.Helper()
	for _, c := range changes {
		report := judge(c.deployment(t))
		if diff := cmp.Diff(c.want, outline(report)); diff != "" {
			t.Errorf("%s (-want +got):\n%s%v", c.name, diff, report.Unchecked)
		}
		// No template loses anything against itself.
		same := c.deployment(t)
		same.Old = same.New
		if report := judge(same); len(report.Effects)+len(report.Findings) > 0 {
			t.Errorf("%s, against itself: %s", c.name, outline(report))
		}
	}
}
