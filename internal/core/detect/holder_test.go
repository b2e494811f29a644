package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestOrdinaryWorkIsQuiet(t *testing.T) {
	const revoke = `{"Statement":{"Effect":"Deny","Action":"*","Resource":"*",` +
		`"Condition":{"DateLessThan":{"aws:TokenIssueTime":"2026-03-02T09:00:00Z"}}}}`
	tell(t, map[string]func(*story){
		"a teardown, with denials on the way": func(s *story) {
			working(s).drop().deny(app, send).after(40 * minute).delete(app).isQuiet()
		},
		"short-lived roles under one name": func(s *story) {
			for range 4 {
				s.after(5*minute).create(app).attach(app, cni).after(minute).detach(app, cni).delete(app)
			}
			s.isQuiet()
		},
		"a whole life in one second": func(s *story) {
			s.create(app).after(0).attach(app, cni).after(0).detach(app, cni).after(0).delete(app).isQuiet()
		},
		"a role replaced in one second": func(s *story) {
			s.create(app).attach(app, cni).after(day).detach(app, cni).after(0).delete(app).after(0).create(app).after(0).
				attach(app, cni).isQuiet()
		},
		"renaming a policy": func(s *story) { working(s).write(app, "inline/new", allow(send, read)).drop().isQuiet() },
		"rewriting a document every second": func(s *story) {
			s.watch("role/app").by(crossplane)
			for range 200 {
				s.put(app, allow(send, read)).put(app, allow("SQS:receivemessage", send))
			}
			s.isQuiet()
		},
		"denials while a grant propagates": func(s *story) {
			s.put(app, allow(send)).deny(app, send).deny(app, send).isQuiet()
		},
		"a broker's loans": func(s *story) {
			for range 3 {
				s.after(5*minute).by(job).attach(app, cni).after(3*hour).detach(app, cni).deny(app, send)
			}
			s.isQuiet()
		},
		"a broker's next loan under the same name": func(s *story) {
			working(s.by(job)).drop().put(app, allow(read)).deny(app, send).isQuiet()
		},
		"a rollback": func(s *story) {
			s.by(cloudFormation).create(app).put(app, allow(send)).after(hour).drop().deny(app, send).isQuiet()
		},
		"revoking sessions": func(s *story) {
			s.by(person).write(app, "inline/AWSRevokeOlderSessions", revoke).denyFor(app, send, "").
				denyFor(app, read, fact.ReasonExplicit).isQuiet()
		},
		"a cleanup tool fails on a protected role": func(s *story) {
			s.denyFor("role/job", "iam:DetachRolePolicy", fact.ReasonExplicit).deny("role/job", "iam:DeleteRole").isQuiet()
		},
	})
}

func TestWhatIsNoLoan(t *testing.T) {
	tell(t, map[string]func(*story){
		"CloudFormation, after an hour": func(s *story) {
			s.by(cloudFormation).put(app, allow(send)).after(hour+second).drop().deny(app, send).gives(revoked)
		},
		"an old policy that was just edited": func(s *story) {
			working(s.by(cloudFormation)).put(app, allow("sqs:*")).after(10*minute).drop().deny(app, send).gives(revoked)
		},
		"another principal's grant": func(s *story) {
			working(s).by(job).put(app, allow("sqs:*")).drop().deny(app, send).gives(revoked)
		},
		"a narrowing": func(s *story) {
			working(s.by(job)).put(app, allow(read)).deny(app, send).gives(revoked)
		},
	})
}

func TestSnapshots(t *testing.T) {
	tie := func(s *story) *story {
		return s.snapshot(cni).after(day).attach(app, cni).after(0).detach(app, cni)
	}
	tell(t, map[string]func(*story){
		"a baseline is no change": func(s *story) { s.watch("*").snapshot(cni).after(hour).snapshot(cni, ecr).isQuiet() },
		"a baseline shows an edge present": func(s *story) {
			s.snapshot(cni).after(day).attach(app, cni).after(30*minute).detach(app, cni).
				gives("self-erase open high confirmed: role/app CNI")
		},
		"a baseline shows an edge absent": func(s *story) {
			s.snapshot().after(day).attach(app, cni).detach(app, cni).isQuiet()
		},
		"a baseline gives the earlier text": func(s *story) {
			s.snapshot().last().Observed.Edges = []fact.ObservedEdge{{Grant: "inline/work", Document: allow(send)}}
			s.after(day).put(app, allow(read)).after(day).deny(app, send).gives(revoked)
		},
		"a tie settled as absent": func(s *story) {
			tie(s).after(hour).snapshot().gives("self-erase open high confirmed: role/app CNI").
				lost(finding.Absent, 1, hour+minute)
		},
		"a tie settled as present": func(s *story) {
			tie(s).after(hour).snapshot(cni).gives("gap resolved low confirmed: role/app CNI")
		},
		"a stale read just after a change": func(s *story) {
			s.by(otherTeam).attach(app, cni).after(day).by(terraform).detach(app, cni).snapshot(cni).gives(crossLikely)
		},
		"a missed attach resolves a finding": func(s *story) {
			s.by(otherTeam).attach(app, cni).after(day).by(terraform).detach(app, cni).after(hour).snapshot(cni).
				gives("cross-stack-detach resolved high likely: role/app CNI")
		},
		"an inferred removal gives way to the late event": func(s *story) {
			s.watch("role/app").by(otherTeam).attach(app, cni).after(hour).snapshot(cni).after(hour).snapshot().
				gives("watched-loss open high confirmed: role/app CNI").says("no event explains")
			s.after(-30*minute).by(terraform).detach(app, cni).wait(30*minute).gives(crossLikely).
				lost(finding.Absent, 1, 31*minute)
		},
	})
}

func TestAChangeSettlesFromItsArrival(t *testing.T) {
	tell(t, map[string]func(*story){"a late detach": func(s *story) {
		s.list(cni).detach(app, cni).last().Arrived = s.now.Add(hour)
		s.wait(hour - second).isQuiet()
		s.wait(second).gives(crossLikely)
	}})
}
