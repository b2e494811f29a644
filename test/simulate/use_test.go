package simulate

import (
	"context"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/pipeline/snapshot"
)

// These plots are about a function that uses a service, as IAM's last-accessed data shows.

// lastAccessed is what IAM knows of one role, which has just used SQS.
type lastAccessed plan.UsedRole

func (l lastAccessed) RolesLastUsed(context.Context, string) ([]plan.UsedRole, string, error) {
	return []plan.UsedRole{plan.UsedRole(l)}, "", nil
}

func (l lastAccessed) LastAccessed(string) plan.UseFinder {
	return func(context.Context, []plan.Principal) ([]plan.Use, error) {
		return []plan.Use{{Holder: l.Holder, Service: "sqs", Last: l.Last}}, nil
	}
}

// recordUse has the snapshot function record a role's use, and try again until it has.
func (a *account) recordUse(name string) {
	w, isRecorded := a.w, false
	role := lastAccessed{Principal: plan.Principal{Account: a.id, Holder: holderNamed(name)}, Last: w.now}
	w.invoke("snapshot", func(ctx context.Context) {
		s := w.snapshotter()
		s.Uses = func(string) snapshot.Uses { return role }
		request := snapshot.Request{Account: a.id, Uses: true}
		err := s.Handle(ctx, request, func() time.Time { return w.now }, func() bool { return false })
		w.expect(err)
		isRecorded = err == nil
	})
	if !isRecorded {
		w.after(time.Second, func() { a.recordUse(name) })
	}
}

// dropUsedQueue makes a function that uses SQS, and later has its own stack take that away.
func (s *story) dropUsedQueue(name string) actor {
	by := s.sharedRun(terraform)
	s.create(by, name)
	s.put(by, name, inline, s3Action, sqsAction)
	s.createFunction(by, name)
	s.wait(10*time.Minute, time.Hour)
	s.then(func() { s.recordUse(name) })
	s.later()
	by = s.sharedRun(terraform)
	s.put(by, name, inline, s3Action)
	return by
}

func rightGoesWithItsCode(s *story) {
	name := s.name("app")
	by := s.dropUsedQueue(name)
	s.wait(0, 50*time.Minute)
	s.onFunction(by, "UpdateFunctionCode20150331v2", parameters{FunctionName: name}, true, func() {})
	s.later()
}

func nightlyJobLosesItsRight(s *story) {
	name := s.name("app")
	s.dropUsedQueue(name)
	role := fact.NewHolder(fact.Role, name)
	warning := &planted{kind: finding.RevokedInUse, holder: role, grant: inline, waits: time.Hour}
	s.plant(warning, func() bool { return !s.allows(name, sqsAction) })
	s.later()
	s.sometimes(func() { s.put(s.sharedRun(terraform), name, inline, s3Action, sqsAction) })
}
