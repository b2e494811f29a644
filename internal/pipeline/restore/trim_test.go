package restore

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func allowingEach(actions ...string) string {
	var statements []string
	for _, action := range actions {
		statements = append(statements, `{"Effect":"Allow","Action":"`+action+`","Resource":"*"}`)
	}
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

// rewrite has a stack make a new default version of the policy orders.
func (w *world) rewrite(stack string, actions ...string) {
	w.now = w.now.Add(3 * time.Hour)
	w.iam.policies[orders] = allowingEach(actions...)
	by := named(terraform("ci-new", fmt.Sprint("apply-", w.events)), stack)
	w.deliver(&fact.Fact{
		Time: w.now, Actor: by, Op: fact.OpVersion, Grant: orders, Document: w.iam.policies[orders],
		Version: fmt.Sprint("v", w.events+1), Default: true,
	})
}

// trim has the stack platform take an action out of a shared policy that the stack orders had attached to its role.
// It returns the finding's id.
func (w *world) trim() string {
	w.t.Helper()
	w.rewrite("platform", "sqs:SendMessage", "s3:GetObject", "kms:Decrypt")
	w.attach(named(oldCI, "orders"), api)
	w.snapshot()
	w.rewrite("platform", "s3:GetObject", "kms:Decrypt")
	w.expect("refused not-an-attachment")
	if kind := w.alerts[0].Kind; kind != finding.CrossStackDetach {
		w.t.Fatalf("the trim is a %s", kind)
	}
	return w.alerts[0].ID
}

func TestATrimmedPolicyIsLeftAloneUnlessAPersonAsksForARollback(t *testing.T) {
	w := newWorld(t)
	plan, err := w.operator().PlanFinding(t.Context(), w.trim())
	w.check(err)
	if diff := cmp.Diff([]string{"refuse orders: " + needsRollback}, remarks(plan)); diff != "" {
		t.Error(diff)
	}
}

func TestATrimmedPolicyThatItsOwnerThenDetachesStaysDetached(t *testing.T) {
	w := newWorld(t)
	id := w.trim()
	w.detach(named(terraform("ci-old", "apply-9"), "orders"), api)
	w.check(w.wait(15 * time.Minute))
	operator := w.operator()
	operator.Rollback = true
	plan, err := operator.PlanFinding(t.Context(), id)
	w.check(err)
	for _, it := range plan {
		if it.Writes() {
			t.Errorf("the plan would %s %s", it.Action, it.Grant)
		}
	}
	if w.iam.grants > 0 {
		t.Errorf("IAM had %d writes", w.iam.grants)
	}
}

func TestTheRollbackOfATrimUndoesNothingElse(t *testing.T) {
	w := newWorld(t)
	id := w.trim()
	w.rewrite("orders", "s3:GetObject", "sns:Publish")
	w.check(w.wait(15 * time.Minute))
	operator := w.operator()
	operator.Rollback = true
	plan, err := operator.PlanFinding(t.Context(), id)
	w.check(err)
	want := []string{"rollback orders: this changes the policy for everyone who holds it"}
	if diff := cmp.Diff(want, remarks(plan)); diff != "" {
		t.Fatal(diff)
	}
	w.check(operator.Apply(t.Context(), &plan[0]))
	if text := w.iam.policies[orders]; !sameMeaning(text, allowingEach("s3:GetObject", "sns:Publish", "sqs:SendMessage")) {
		t.Errorf("the policy is now %s", text)
	}
}
