package terraform_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/terraform"
)

// values are a resource's attributes. The text "?" stands for one that is known only after the apply.
type values map[string]any

func (v values) with(changed values) values {
	all := maps.Clone(v)
	maps.Copy(all, changed)
	return all
}

// change is one resource of a plan. Refers has, for each argument that its code sets, what that refers to.
type change struct {
	address, actions      string
	before, after, stored values
	refers                map[string]string
}

func create(address string, after values) change {
	return change{address: address, actions: "create", after: after}
}

func keep(address string, v values) change {
	return change{address: address, actions: "no-op", before: v, after: v}
}

func remove(address string, before values) change {
	return change{address: address, actions: "delete", before: before}
}

func update(address string, before, changed values) change {
	return change{address: address, actions: "update", before: before, after: before.with(changed)}
}

func replace(address string, before, changed values) change {
	return update(address, before, changed).as("delete,create")
}

func (c change) as(actions string) change { c.actions = actions; return c }

// drifted says what the state held before the refresh.
func (c change) drifted(was values) change { c.stored = c.before.with(was); return c }

func (c change) setting(argument, reference string) change {
	c.refers = map[string]string{argument: reference}
	return c
}

// unknowns splits a value as a plan does: into what is known, and a mask of the rest.
func unknowns(value any) (known, mask any) {
	switch value := value.(type) {
	case values:
		fields, masks := values{}, values{}
		for name, field := range value {
			fields[name], masks[name] = unknowns(field)
		}
		maps.DeleteFunc(fields, func(name string, _ any) bool { return masks[name] == true })
		return fields, masks
	case []any:
		items, masks := make([]any, len(value)), make([]any, len(value))
		for i, item := range value {
			items[i], masks[i] = unknowns(item)
		}
		return items, masks
	default:
		if value == "?" {
			return nil, true
		}
		return value, false
	}
}

func planOf(changes ...change) []byte {
	var entries, drift, code []values
	for _, c := range changes {
		mode := "managed"
		rest, isData := strings.CutPrefix(c.address, "data.")
		if isData {
			mode = "data"
		}
		resourceType, _, _ := strings.Cut(rest, ".")
		step := values{"actions": strings.Split(c.actions, ","), "before": c.before}
		if c.after != nil {
			step["after"], step["after_unknown"] = unknowns(c.after)
			expressions := values{}
			for argument, reference := range c.refers {
				expressions[argument] = values{"references": strings.Fields(reference)}
			}
			code = append(code, values{"address": c.address, "expressions": expressions})
		}
		entries = append(entries, values{"address": c.address, "mode": mode, "type": resourceType, "change": step})
		if c.stored != nil {
			drift = append(drift, values{"address": c.address, "change": values{"before": c.stored}})
		}
	}
	data, _ := json.Marshal(values{
		"format_version": "1.2", "resource_changes": entries, "resource_drift": drift,
		"configuration": values{"root_module": values{"resources": code}},
	})
	return data
}

func check(t *testing.T, in predict.Input, j predict.Judgement, files ...[]byte) *plan.Report {
	t.Helper()
	in.Settings = new(settings.Default())
	for i, data := range files {
		p, err := terraform.Read(fmt.Sprint("plan", i), data, len(files) > 1)
		if err != nil {
			t.Fatal(err)
		}
		in.Plans = append(in.Plans, p)
	}
	return predict.Check(in, j)
}

// digest spells a report in one line: each effect, and then each finding's kind and each unchecked resource.
func digest(r *plan.Report) string {
	var parts []string
	for _, e := range r.Effects {
		parts = append(parts, fmt.Sprintf("%s %s %s", e.Holder, e.Grant.Name(), e.Fate))
	}
	for _, f := range r.Findings {
		parts = append(parts, string(f.Kind))
	}
	for _, u := range r.Unchecked {
		parts = append(parts, "unchecked "+u.Resource)
	}
	return strings.Join(parts, "; ")
}

// story is a plan, its digest, and some words that its first finding has.
type story struct {
	changes []change
	want    string
	says    string
}

func tell(t *testing.T, stories map[string]story) {
	t.Helper()
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			// The order of a plan's resources says nothing.
			backward := slices.Clone(s.changes)
			slices.Reverse(backward)
			for _, changes := range [][]change{s.changes, backward} {
				expect(t, check(t, predict.Input{}, predict.Judgement{}, planOf(changes...)), s.want, s.says)
			}
		})
	}
}

func expect(t *testing.T, r *plan.Report, want, says string) {
	t.Helper()
	if got := digest(r); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
	for _, f := range r.Findings[:min(1, len(r.Findings))] {
		words := f.Summary + "\n" + f.Cause + "\n" + f.Fix
		if !strings.Contains(words, says) || f.Cause == "" || f.Fix == "" || strings.Contains(words, "%!") {
			t.Errorf("never says %q:\n%s", says, words)
		}
	}
}

const (
	iam      = "arn:aws:iam::123456789012:"
	readOnly = "arn:aws:iam::aws:policy/ReadOnlyAccess"
)

func document(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

func allow(action string) string {
	return `{"Effect":"Allow","Action":"` + action + `","Resource":"*"}`
}

func admit(kind, principal, action string) string {
	return `{"Effect":"Allow","Principal":{"` + kind + `":"` + principal + `"},"Action":"` + action + `"}`
}

func role(name string, policies ...any) values {
	return values{
		"name": name, "arn": iam + "role/" + name, "managed_policy_arns": append([]any{}, policies...),
		"inline_policy": []any{}, "assume_role_policy": document(admit("Service", "ec2.amazonaws.com", "sts:AssumeRole")),
	}
}

// remade is what a replacement leaves unknown in a role.
var remade = values{"arn": "?", "path": "/new/", "managed_policy_arns": "?", "inline_policy": "?"}

func attached(role string, arn string) values { return values{"role": role, "policy_arn": arn} }
