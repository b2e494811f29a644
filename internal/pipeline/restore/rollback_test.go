package restore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
)

func TestARollbackWritesOnlyOverTheTextThatWasShown(t *testing.T) {
	w := newWorld(t)
	w.equip()
	earlier := w.iam.policies[orders]
	w.iam.policies[orders] = allowing("s3:GetObject")
	w.iam.set(fact.ObservedEdge{Grant: queue.Grant, Document: allowing("sqs:GetQueueUrl")})
	operator := w.operator()
	operator.Rollback = true
	plan, err := operator.PlanHolder(t.Context(), account, api, w.now)
	w.check(err)
	want := []string{
		"present orders: " + textChanged, "rollback orders: this changes the policy for everyone who holds it",
		"rollback queue:",
	}
	if diff := cmp.Diff(want, remarks(plan)); diff != "" {
		t.Fatal(diff)
	}

	w.check(operator.Apply(t.Context(), &plan[1]))
	if w.iam.policies[orders] != earlier {
		t.Errorf("the managed policy is %s", w.iam.policies[orders])
	}
	w.iam.set(fact.ObservedEdge{Grant: queue.Grant, Document: allowing("sqs:PurgeQueue")})
	err = operator.Apply(t.Context(), &plan[2])
	if !strings.Contains(fmt.Sprint(err), "changed since the plan") || w.iam.grants != 1 {
		t.Errorf("over a text that nobody was shown: %v, after %d writes", err, w.iam.grants)
	}
}
