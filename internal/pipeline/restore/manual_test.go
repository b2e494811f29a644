package restore

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
)

const (
	limits      = "arn:aws:iam::" + account + ":policy/limits"
	otherLimits = "arn:aws:iam::" + account + ":policy/other-limits"
)

var queue = fact.ObservedEdge{Grant: fact.Inline("queue"), Document: allowing("sqs:ReceiveMessage")}

func (w *world) operator() *Operator {
	return &Operator{Store: w, IAM: w.iam, Settings: w.settings, Sleep: func(time.Duration) {}}
}

// equip gives the role a managed policy, an inline one and a boundary, and takes a snapshot.
func (w *world) equip() {
	w.iam.policies[limits] = allowing("sqs:*")
	w.iam.set(fact.ObservedEdge{Grant: orders})
	w.iam.set(queue)
	w.iam.set(fact.ObservedEdge{Grant: fact.Boundary, Policy: limits})
	w.snapshot()
}

// remarks lists the items of a plan that have anything to say beyond being present.
func remarks(plan []Item) []string {
	var lines []string
	for _, it := range plan {
		if it.Action != Present || it.Warning != "" {
			line := fmt.Sprint(it.Action, " ", it.Grant.Name(), ": ", it.Refusal, " ", it.Warning)
			lines = append(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return lines
}

func TestAPlanAsOfATimeSaysWhatHasChanged(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*world)
		want   string
	}{
		"nothing": {func(*world) {}, ""},
		"only a text's layout": {
			func(w *world) { w.iam.policies[orders] = "\n" + w.iam.policies[orders] },
			"",
		},
		"a policy that is still attached": {
			func(w *world) { w.iam.policies[orders] = allowing("s3:GetObject") },
			"present orders: " + textChanged,
		},
		"a policy that was detached": {
			func(w *world) { w.iam.remove(orders); w.iam.policies[orders] = allowing("*") },
			"add orders: " + textChanged,
		},
		"a policy whose text was never seen": {
			func(w *world) { delete(w.snapshots, fact.DocumentSubject(account, orders)) },
			"present orders: " + textUnknown,
		},
		"an inline policy": {
			func(w *world) { w.iam.set(fact.ObservedEdge{Grant: queue.Grant, Document: allowing("*")}) },
			"refuse queue: " + needsRollback,
		},
		"the trust policy": {
			func(w *world) {
				w.iam.set(fact.ObservedEdge{Grant: fact.Trust, Document: trusting("ec2.amazonaws.com")})
			},
			"warn trust: " + textChanged,
		},
		"the boundary's text": {
			func(w *world) { w.iam.policies[limits] = allowing("s3:*") },
			"warn boundary: " + textChanged,
		},
		"another boundary": {
			func(w *world) { w.iam.set(fact.ObservedEdge{Grant: fact.Boundary, Policy: otherLimits}) },
			"warn boundary: it was " + limits + " then, and is " + otherLimits + " now",
		},
		"no boundary": {
			func(w *world) { w.iam.remove(fact.Boundary) },
			"warn boundary: it had a boundary then, and has none now",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.equip()
			test.change(w)
			plan, err := w.operator().PlanHolder(t.Context(), account, api, w.now)
			w.check(err)
			if got := strings.Join(remarks(plan), "\n"); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAPlanWarnsOfABoundaryThatIsNew(t *testing.T) {
	w := newWorld(t)
	w.snapshot()
	w.iam.set(fact.ObservedEdge{Grant: fact.Boundary, Policy: limits})
	plan, err := w.operator().PlanHolder(t.Context(), account, api, w.now)
	w.check(err)
	want := []string{"warn boundary: it had no boundary then, and has " + limits + " now"}
	if diff := cmp.Diff(want, remarks(plan)); diff != "" {
		t.Error(diff)
	}
	if err := w.operator().Apply(t.Context(), &plan[0]); err == nil || w.iam.grants > 0 {
		t.Errorf("applying a warning gave %v, and %d writes", err, w.iam.grants)
	}
}

func TestAnItemIsCheckedAgainWhenItIsApplied(t *testing.T) {
	w := newWorld(t)
	w.equip()
	w.iam.remove(orders)
	w.iam.remove(queue.Grant)
	plan, err := w.operator().PlanHolder(t.Context(), account, api, w.now)
	w.check(err)
	if diff := cmp.Diff([]string{"add orders:", "add queue:"}, remarks(plan)); diff != "" {
		t.Fatal(diff)
	}

	w.check(w.operator().Apply(t.Context(), &plan[1]))
	if got, _ := w.iam.role.Edge(queue.Grant); got != queue {
		t.Errorf("the inline policy is %+v", got)
	}
	w.iam.role.ID = "AROA2"
	err = w.operator().Apply(t.Context(), &plan[0])
	if err == nil || !strings.Contains(err.Error(), "has another id") || w.iam.role.Has(orders) {
		t.Errorf("for a role that was created again, got %v", err)
	}
}

func TestAPlanForAFindingListsItsLosses(t *testing.T) {
	w := newWorld(t)
	w.settings.Restore.Policies = nil
	w.strip()
	w.expect("refused allow-list")
	plan, err := w.operator().PlanFinding(t.Context(), w.alerts[0].ID)
	w.check(err)
	if diff := cmp.Diff([]string{"add orders:"}, remarks(plan)); diff != "" {
		t.Error(diff)
	}
}

func TestNoPlanIsMadeForAnotherAccount(t *testing.T) {
	w := newWorld(t)
	_, err := w.operator().PlanHolder(t.Context(), "222222222222", api, w.now)
	if err == nil || !strings.Contains(err.Error(), "these credentials are for "+account) {
		t.Errorf("got %v", err)
	}
}
