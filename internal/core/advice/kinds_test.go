package advice

import (
	"os"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestEveryRowOfTheTableIsComplete(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	scopes := []finding.Scope{finding.RunScope, finding.ChangeScope, finding.HolderScope, finding.ClusterScope}
	seen := map[finding.Kind]bool{}
	for _, k := range kinds {
		if k.name == "" || seen[k.name] || !slices.Contains(scopes, k.scope) || k.explain == nil {
			t.Errorf("the row %+v lacks a name of its own, a scope or an explanation", k)
		}
		seen[k.name] = true
		f := finding.Finding{Kind: k.name, Losses: []finding.Loss{{Holder: "role/app", Grant: "inline/work"}}}
		if summary := Summary(&f); !strings.HasPrefix(summary, "role/app") || strings.Contains(summary, "$") {
			t.Errorf("%s has the summary %q", k.name, summary)
		}
		if !strings.Contains(string(manual), "\n## "+string(k.name)+"\n") {
			t.Errorf("docs/findings.md has no section on %s", k.name)
		}
	}
}

func TestOnlyWhatAToolTookByMistakeCanBeRestored(t *testing.T) {
	got := slices.DeleteFunc(append(Kinds(), finding.Test), func(k finding.Kind) bool { return !Restorable(k) })
	if want := []finding.Kind{finding.CrossStackDetach, finding.SelfErase}; !slices.Equal(got, want) {
		t.Errorf("%v can be restored, want %v", got, want)
	}
}

func TestEveryEdgeInIAMHasACommand(t *testing.T) {
	for _, edge := range fact.EdgeTypes() {
		isPartOfEntry := edge.Effect == fact.Connects // entry.go has the commands for those
		if edge.InSnapshots && !isPartOfEntry && regrants[edge] == nil {
			t.Errorf("%s has no row in regrants", edge.Spelling)
		}
	}
}

func TestASummaryDoesNotRewordANameInIt(t *testing.T) {
	f := finding.Finding{
		Kind: finding.Flap, Status: finding.Resolved, Confidence: finding.Possible,
		Losses: []finding.Loss{{Holder: "role/who keeps lost $lost things", Grant: "inline/work", Removals: 2}},
	}
	if got, want := Summary(&f), "role/who keeps lost $lost things kept losing inline/work: 2 times."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func changeBy(tool fact.Tool, grant fact.Grant) *finding.Verdict {
	change := &finding.Change{Event: finding.Event{Actor: fact.Actor{Tool: tool}}, Effect: finding.Removed, Grant: grant}
	basis := &finding.Basis{Holder: "role/app", Grant: grant, Change: change}
	return &finding.Verdict{Explanation: finding.Explanation{Basis: basis}}
}

func TestEveryPieceOfAdviceIsFilledIn(t *testing.T) {
	for topic, texts := range byTool {
		for tool := range texts {
			for _, grant := range []fact.Grant{"arn:aws:iam::aws:policy/CNI", "inline/work", fact.Trust} {
				text := textFor(topic, changeBy(tool, grant))
				if text.reason == "" || text.fix == "" || strings.Contains(text.reason+text.fix, "$") {
					t.Errorf("topic %d for %q on %s: %+v", topic, tool, grant, text)
				}
			}
		}
	}
}

func TestThePatchNamesTheRolesOwnAPIGroup(t *testing.T) {
	for want, object := range map[string]finding.Crossplane{
		"kubectl patch role.iam.aws.upbound.io/app-x7 --type": {Kind: clusterRole, Name: "app-x7"},
		"kubectl patch role.iam.aws.m.upbound.io/app-x7 --namespace team": {
			Kind: namespacedRole, Name: "app-x7", Namespace: "team",
		},
		"kubectl get role.iam.aws.m.upbound.io -A": {Kind: namespacedRole, Name: "app-x7"},
		"which has no such field":                  {Kind: "role.iam.aws.crossplane.io", Name: "app-x7"},
		"aws iam get-role --role-name app":         {Name: "--all"},
	} {
		v := changeBy(fact.Crossplane, "arn:aws:iam::aws:policy/CNI")
		v.Basis.Crossplane = &object
		var cause, fix writer
		advise(fight, v, &cause, &fix)
		if !strings.Contains(fix.steps.String(), want) {
			t.Errorf("%+v gives no %q:\n%s", object, want, fix.steps)
		}
	}
}

func TestANamespacedObjectIsNotToldToSetADeletionPolicy(t *testing.T) {
	v := changeBy(fact.Crossplane, "inline/work")
	v.Basis.Crossplane = &finding.Crossplane{Kind: namespacedRole}
	fix := textFor(erased, v).fix
	if strings.Contains(fix, "deletionPolicy") || !strings.Contains(fix, "managementPolicies") {
		t.Error(fix)
	}
}
