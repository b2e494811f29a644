package scan

import (
	"fmt"
	"slices"
	"testing"

	"holdfast/internal/core/plan"
)

func TestUsageSaysWhenItLeavesTargetsOut(t *testing.T) {
	for targets, want := range map[int]int{maxTargets: 0, maxTargets + 50: 1} {
		var usage Usage
		for i := range 2 * targets {
			usage.Add(plan.Use{Holder: "role/web", Action: "s3:GetObject", Resource: fmt.Sprint(i % targets)})
		}
		all := usage.All()
		leftOut := slices.DeleteFunc(slices.Clone(all), func(u plan.Use) bool { return !u.LeftOut })
		if len(all) != maxTargets+want || len(leftOut) != want {
			t.Errorf("%d targets: kept %d uses, of which %d stand for others", targets, len(all), len(leftOut))
		}
	}
}
