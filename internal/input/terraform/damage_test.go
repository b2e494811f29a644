package terraform_test

import (
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/terraform"
)

var damages = flag.Int("damages", 40, "how many damaged copies of each plan to check")

func samplePlans(t testing.TB) [][]byte {
	files, _ := filepath.Glob("../../../testdata/plans/*/input/plan.json")
	var plans [][]byte
	for _, file := range append(files, "../../cli/testdata/sensitive/plan.json") {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		plans = append(plans, data)
	}
	return plans
}

// judgeAnything takes whatever reads as a plan on through the rules and the advice, and reports whether it did read.
func judgeAnything(t *testing.T, data []byte) bool {
	p, err := terraform.Read("plan", data, false)
	if err != nil {
		return false
	}
	everyone := settings.Default()
	everyone.Watch = []string{"*"}
	in := predict.Input{Plans: []*plan.Plan{p}, Settings: &everyone, Deployer: "role/ci-deploy"}
	r := predict.Check(in, predict.Judgement{})
	isOpen := func(e plan.Effect) bool { return e.Fate == plan.AtRisk || e.Fate == plan.Unknown }
	isNamed := func(row finding.Access) bool { return row.Holder != finding.AnyHolder }
	loses := slices.ContainsFunc(r.Effects, isOpen) || slices.ContainsFunc(r.Lost(), isNamed)
	if r.Safe && loses {
		t.Errorf("safe, although every holder is watched: %s\n%s", digest(r), data)
	}
	return true
}

func FuzzRead(f *testing.F) {
	for _, data := range samplePlans(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { judgeAnything(t, data) })
}

// Most changes to a plan's bytes are no longer JSON. These keep it JSON, and so reach the rules.
func TestADamagedPlanIsJudgedOrRefused(t *testing.T) {
	random, judged := rand.New(rand.NewPCG(1, 1)), 0
	for _, data := range samplePlans(t) {
		for range *damages {
			var tree any
			if err := json.Unmarshal(data, &tree); err != nil {
				t.Fatal(err)
			}
			damaged, _ := json.Marshal(damage(random, "", tree))
			if judgeAnything(t, damaged) {
				judged++
			}
		}
	}
	if judged < *damages {
		t.Errorf("only %d damaged plans were judged", judged)
	}
}

// damage swaps a few of a plan's actions, types and values for others.
func damage(random *rand.Rand, key string, value any) any {
	pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
	switch roll := random.IntN(200); {
	case key == "actions" && roll < 60:
		return pick([]string{"create"}, []string{"update"}, []string{"delete"}, []string{"no-op"}, []string{"forget"},
			[]string{"create", "delete"}, []string{"delete", "create"})
	case key == "type" && roll < 40:
		return pick("aws_iam_role", "aws_iam_user", "aws_iam_policy", "aws_iam_policy_attachment", "aws_eks_cluster",
			"aws_eks_access_entry", "aws_iam_role_policies_exclusive", "aws_lambda_permission", "aws_kms_key_policy",
			"aws_iam_group_membership", "aws_eks_addon", "aws_cloudwatch_event_bus_policy", "kubernetes_service_account")
	case key == "after_unknown" && roll < 40:
		return map[string]any{pick("role", "policy_arn", "name", "roles", "policy", "permissions_boundary").(string): true}
	case key != "" && roll == 0:
		return pick(nil, "", true, []any{}, map[string]any{})
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			value[name] = damage(random, name, value[name])
		}
	case []any:
		for i := range value {
			value[i] = damage(random, "item", value[i])
		}
	}
	return value
}
