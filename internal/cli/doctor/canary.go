package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
)

// ErrDenied means that AWS refused a call for want of a permission, and so that the call changed nothing.
var ErrDenied = errors.New("not permitted")

// ScratchIAM makes a canary's calls in one account, with a person's credentials. To delete what is not there succeeds.
type ScratchIAM interface {
	CreateRole(ctx context.Context, role string) error
	PutPolicy(ctx context.Context, role string) error
	DeletePolicy(ctx context.Context, role string) error
	DeleteRole(ctx context.Context, role string) error
}

// CanaryStore is where a canary's progress shows.
type CanaryStore interface {
	Changes(ctx context.Context, account string, since time.Time) ([]*fact.Fact, error)
	Findings(ctx context.Context, status finding.Status, limit int) ([]finding.Finding, error)
	Record(ctx context.Context, id string) (*reconcile.Record, error)
	HasUnsentAlert(ctx context.Context, account, findingID string) (bool, error)
}

// Canary is the check of `doctor --canary`. It makes a harmless flap in one account, and follows it through the
// deployment. A hop is one stage of that journey, whose end can be seen in IAM or in the table.
type Canary struct {
	IAM          ScratchIAM
	Account      string
	Store        CanaryStore
	Destinations []Destination
	Settings     *settings.Settings
	// Patience is how long each hop may take.
	Patience time.Duration
	Sleep    func(context.Context, time.Duration)
	// Progress is told of each hop as it is reached.
	Progress func(line string)
}

const (
	// betweenCalls puts each call in a second of its own, since CloudTrail's times have only whole seconds.
	betweenCalls = 1100 * time.Millisecond
	// timeForIAM bounds the calls that an interrupt must not cut short.
	timeForIAM      = time.Minute
	cleanUpAttempts = 5
)

// flight is one run of a canary.
type flight struct {
	*Canary
	role  string
	began time.Time
	// roleMayExist is set from the moment that IAM is asked for the role, since the answer may be lost.
	roleMayExist bool
	// writes counts the calls that have changed the role, and findingID is set once its finding is known.
	writes    int
	findingID string
}

type hop struct {
	// reached and missed say that the hop was, or was not, completed. Advice is for when it is missed.
	reached, missed, advice string
	run                     func(context.Context) error
}

// Run returns how far the canary got and, if it made a role, whether that is gone. It deletes the role however the run
// ends, and even once the context has been cancelled.
func (c *Canary) Run(ctx context.Context, now time.Time) (checks []Check) {
	f := &flight{Canary: c, role: canary.RolePrefix + randomName(), began: now}
	defer func() {
		if f.roleMayExist {
			checks = append(checks, f.cleanUp(ctx))
		}
	}()
	return []Check{f.follow(ctx)}
}

func (f *flight) follow(ctx context.Context) Check {
	reached := "none"
	for _, h := range f.hops() {
		err := h.run(ctx)
		if err == nil {
			reached = h.reached
			f.Progress(reached)
			continue
		}
		problem, advice := h.missed+": "+err.Error(), h.advice
		if ctx.Err() != nil {
			problem, advice = "interrupted", ""
		} else if errors.Is(err, errTimedOut) {
			problem = h.missed + " within " + finding.Duration(f.Patience)
		}
		return Check{Fault, "canary", f.Account, problem + ". Last hop reached: " + reached, advice}
	}
	return Check{OK, "canary", f.Account, "the flap became the finding " + f.findingID + ", and " + reached, ""}
}

// hops lists the stages in order. The flap waits until the role's creation is stored, because the evaluator knows a
// canary by that fact: without it the flap would be a real finding.
func (f *flight) hops() []hop {
	const iamAdvice = "The canary needs iam:CreateRole, PutRolePolicy, DeleteRolePolicy and DeleteRole on role/" +
		canary.RolePrefix + "*, which the operator policy does not give."
	const deliveryAdvice = "The break is in the trail, the forwarding rule, the audit bus or the ingest function: " +
		"see the checks above. CloudTrail can also be late, so try a longer --wait."
	readLog := func(function string) string {
		return "Read the log /" + f.Settings.Name + "/" + function + ", and see docs/runbook.md#overdue."
	}
	hops := []hop{
		{"IAM created the role " + f.role, "IAM did not create the role", iamAdvice, f.create},
		{"ingest stored the role's creation", "the role's creation did not reach the table", deliveryAdvice, f.awaitEvents},
		{"IAM took the flap", "IAM did not take the flap", iamAdvice, f.flap},
		{"ingest stored the flap", "not all of the flap's events reached the table", deliveryAdvice, f.awaitEvents},
		{"the evaluator raised the finding", "the evaluator raised no finding", readLog("evaluate"), f.awaitFinding},
		{
			"the alert was published to " + f.Settings.Named(settings.AlertTopic), "the alert was not published",
			readLog("evaluate"), f.awaitPublished,
		},
	}
	for _, to := range f.Destinations {
		hops = append(hops, hop{
			"the alert reached the " + to.Name + " function, which sends no canary",
			"the alert did not reach the " + to.Name + " function",
			"Check the topic's subscription and the " + to.Name + " queues. " + readLog(string(to.Outlet)),
			func(ctx context.Context) error { return f.awaitThread(ctx, to) },
		})
	}
	return hops
}

// write makes one call on the role. An interrupt stops the next call and not this one, which could otherwise take
// effect after the clean-up.
func (f *flight) write(ctx context.Context, call func(context.Context, string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeForIAM)
	defer cancel()
	f.writes++
	return call(ctx, f.role)
}

func (f *flight) create(ctx context.Context) error {
	f.roleMayExist = ctx.Err() == nil
	err := f.write(ctx, f.IAM.CreateRole)
	if errors.Is(err, ErrDenied) {
		f.roleMayExist = false
	}
	return err
}

// flap puts the policy, and then removes it and puts it back as often as makes a flap.
func (f *flight) flap(ctx context.Context) error {
	calls := []func(context.Context, string) error{f.IAM.PutPolicy}
	for range f.Settings.Windows.FlapCount {
		calls = append(calls, f.IAM.DeletePolicy, f.IAM.PutPolicy)
	}
	for _, call := range calls {
		f.Sleep(ctx, betweenCalls)
		if err := f.write(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

// cleanUp deletes the policy and the role. IAM is eventually consistent, and can refuse to delete a role whose policy
// has only just gone, so it tries a few times.
func (f *flight) cleanUp(ctx context.Context) Check {
	const name = "canary clean-up"
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeForIAM)
	defer cancel()
	var err error
	for range cleanUpAttempts {
		policyErr := f.IAM.DeletePolicy(ctx, f.role) // it matters only if the role cannot go
		roleErr := f.IAM.DeleteRole(ctx, f.role)
		if roleErr == nil {
			return Check{OK, name, f.Account, "the role " + f.role + " is gone", ""}
		}
		err = errors.Join(policyErr, roleErr)
		f.Sleep(ctx, betweenCalls)
	}
	return Check{
		Fault, name, f.Account, "the role " + f.role + " could not be deleted: " + err.Error(),
		fmt.Sprintf("Nobody can assume it. To delete it: aws iam delete-role-policy --role-name %s --policy-name %s; "+
			"aws iam delete-role --role-name %[1]s", f.role, canary.PolicyName),
	}
}
