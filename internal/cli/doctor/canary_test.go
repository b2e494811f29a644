package doctor

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// deployment is an account's IAM, and a table that keeps up with it until a test breaks something.
type deployment struct {
	role               string
	hasRole, hasPolicy bool
	facts              []*fact.Fact
	calls              int

	// afterCall is given the number of each call once it has taken effect, and returns its error.
	afterCall func(n int) error
	denied    bool
	stores    int // how many facts reach the table
	muted     string

	noFinding, unpublished, noSlack bool
}

func (d *deployment) record(ctx context.Context, op fact.Op) error {
	if err := ctx.Err(); err != nil {
		panic("a call was made with a context that had ended")
	}
	d.calls++
	d.facts = append(d.facts, &fact.Fact{
		Op: op, Holder: fact.NewHolder(fact.Role, d.role), Grant: fact.Inline(canary.PolicyName),
	})
	return d.afterCall(d.calls)
}

func (d *deployment) CreateRole(ctx context.Context, role string) error {
	if d.denied {
		return ErrDenied
	}
	d.role, d.hasRole = role, true
	return d.record(ctx, fact.OpCreate)
}

func (d *deployment) PutPolicy(ctx context.Context, _ string) error {
	d.hasPolicy = true
	return d.record(ctx, fact.OpGrant)
}

func (d *deployment) DeletePolicy(ctx context.Context, _ string) error {
	d.hasPolicy = false
	return d.record(ctx, fact.OpRemove)
}

func (d *deployment) DeleteRole(ctx context.Context, _ string) error {
	if d.hasPolicy {
		return errors.New("DeleteConflict")
	}
	d.hasRole = false
	return d.record(ctx, fact.OpDelete)
}

func (d *deployment) Changes(context.Context, string, time.Time) ([]*fact.Fact, error) {
	unrelated := []*fact.Fact{{Op: fact.OpCreate, Holder: "role/another"}}
	return append(unrelated, d.facts[:min(d.stores, len(d.facts))]...), nil
}

func (d *deployment) Findings(context.Context, finding.Status, int) ([]finding.Finding, error) {
	flapOf := func(id, role string) finding.Finding {
		losses := []finding.Loss{{Holder: fact.NewHolder(fact.Role, role)}}
		return finding.Finding{ID: id, Kind: finding.Flap, Canary: true, Losses: losses}
	}
	if d.noFinding {
		return []finding.Finding{flapOf("earlier", canary.RolePrefix+"earlier")}, nil
	}
	return []finding.Finding{flapOf("abc", d.role)}, nil
}

func (d *deployment) Record(context.Context, string) (*reconcile.Record, error) {
	return &reconcile.Record{Finding: finding.Finding{Muted: d.muted}, Alerted: "signature"}, nil
}

func (d *deployment) HasUnsentAlert(context.Context, string, string) (bool, error) {
	return d.unpublished, nil
}

func (d *deployment) Thread(context.Context, string) (store.Thread, error) {
	if d.noSlack {
		return store.Thread{}, nil
	}
	return store.Thread{Revision: 1}, nil
}

func newDeployment() *deployment {
	return &deployment{stores: 100, afterCall: func(int) error { return nil }}
}

func (d *deployment) fly(ctx context.Context) []Check {
	s := settings.Default()
	c := &Canary{
		IAM: d, Store: d, Settings: &s, Patience: time.Minute,
		Destinations: []Destination{{Name: "Slack", Outlet: settings.SlackOutlet, Thread: d.Thread}},
		Sleep:        func(context.Context, time.Duration) {}, Progress: func(string) {},
	}
	return c.Run(ctx, time.Time{})
}

func TestACanaryNamesTheHopThatItMissedAndTheLastThatItReached(t *testing.T) {
	for _, c := range []struct {
		damage          func(*deployment)
		missed, reached string
		flaps           bool
	}{
		{func(d *deployment) { d.stores = 0 }, "creation did not reach the table within 1 min", "IAM created", false},
		{func(d *deployment) { d.stores = 5 }, "not all of the flap's events", "IAM took the flap", true},
		{func(d *deployment) { d.noFinding = true }, "raised no finding", "ingest stored the flap", true},
		{func(d *deployment) { d.muted = "March" }, "a mute covers it: March", "the evaluator raised", true},
		{func(d *deployment) { d.unpublished = true }, "was not published", "the evaluator raised", true},
		{func(d *deployment) { d.noSlack = true }, "did not reach the Slack function", "the alert was published", true},
	} {
		d := newDeployment()
		c.damage(d)
		checks := d.fly(t.Context())
		missed, reached, _ := strings.Cut(checks[0].Detail, "Last hop reached: ")
		if checks[0].Status != Fault || !strings.Contains(missed, c.missed) || !strings.HasPrefix(reached, c.reached) {
			t.Errorf("got %+v, want %q after %q", checks[0], c.missed, c.reached)
		}
		const createAndCleanUp = 3
		if flapped := d.calls > createAndCleanUp; flapped != c.flaps || d.hasRole || checks[1].Status != OK {
			t.Errorf("%s: %d calls, and the clean-up is %+v", c.missed, d.calls, checks[1])
		}
	}
}

// callsToFlap is the creation, the first put, and two removals that are each put back.
const callsToFlap = 6

func TestACanaryThatGetsThroughIsNoFault(t *testing.T) {
	d := newDeployment()
	checks := d.fly(t.Context())
	if HasFault(checks) || !strings.Contains(checks[0].Detail, "finding abc") || d.hasRole || d.calls != callsToFlap+2 {
		t.Errorf("after %d calls: %+v", d.calls, checks)
	}
}

func TestTheRoleGoesWhereverACanaryIsInterruptedOrLosesAnAnswer(t *testing.T) {
	for stopAt := 1; stopAt <= callsToFlap; stopAt++ {
		for _, says := range []string{"interrupted", "timeout"} {
			ctx, interrupt := context.WithCancel(t.Context())
			d := newDeployment()
			d.afterCall = func(n int) error {
				switch {
				case n != stopAt:
				case says == "interrupted":
					interrupt()
				default:
					return errors.New(says)
				}
				return nil
			}
			checks := d.fly(ctx)
			interrupt()
			if d.hasRole || !strings.Contains(checks[0].Detail, says) || checks[1].Status != OK {
				t.Errorf("%s at call %d: %+v", says, stopAt, checks)
			}
		}
	}
}

func TestARoleThatCannotBeDeletedIsNamedWithItsCommands(t *testing.T) {
	d := newDeployment()
	d.afterCall = func(n int) error {
		if n > callsToFlap {
			return errors.New("ExpiredToken")
		}
		return nil
	}
	cleanUp := d.fly(t.Context())[1]
	if cleanUp.Status != Fault || !strings.HasSuffix(cleanUp.Fix, "aws iam delete-role --role-name "+d.role) {
		t.Errorf("got %+v", cleanUp)
	}
}

func TestADeniedCanaryHasNothingToCleanUp(t *testing.T) {
	d := newDeployment()
	d.denied = true
	checks := d.fly(t.Context())
	if len(checks) != 1 || !strings.Contains(checks[0].Fix, "iam:CreateRole") || d.calls > 0 {
		t.Errorf("got %+v", checks)
	}
}
