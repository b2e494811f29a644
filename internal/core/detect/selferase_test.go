package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestSelfErase(t *testing.T) {
	const erased = "self-erase open high confirmed: role/app CNI"
	held := func(s *story) *story { return s.create(app).attach(app, cni).after(2 * day) }
	tell(t, map[string]func(*story){
		"a replacement that creates first": func(s *story) {
			held(s).attach(app, cni).detach(app, cni).gives(erased).lost(finding.Absent, 1, minute).
				says("moved block", "Do not add create_before_destroy")
		},
		"with Pulumi": func(s *story) {
			held(s.by(pulumi)).attach(app, cni).detach(app, cni).gives(erased).says("pulumi refresh", "aliases")
		},
		"an hour later":      func(s *story) { held(s).attach(app, cni).after(hour).detach(app, cni).gives(erased) },
		"later than that":    func(s *story) { held(s).attach(app, cni).after(hour+second).detach(app, cni).isQuiet() },
		"by another session": func(s *story) { held(s).attach(app, cni).by(nextApply).detach(app, cni).isQuiet() },
		"by CloudFormation":  func(s *story) { held(s.by(cloudFormation)).attach(app, cni).detach(app, cni).isQuiet() },
		"the holder goes": func(s *story) {
			held(s).attach(app, cni).detach(app, cni).after(50 * minute).delete(app).isQuiet()
		},
		"applied again": func(s *story) {
			held(s).attach(app, cni).detach(app, cni).after(10*minute).attach(app, cni).
				gives("self-erase resolved high confirmed: role/app CNI")
		},
		"not known before, in one run":  func(s *story) { s.attach(app, cni).detach(app, cni).gives(erased) },
		"not known before, in two runs": func(s *story) { s.attach(app, cni).after(5*minute).detach(app, cni).isQuiet() },
		"known to be absent before":     func(s *story) { s.create(app).attach(app, cni).detach(app, cni).isQuiet() },
		"in one second": func(s *story) {
			held(s).attach(app, cni).after(0).detach(app, cni).gives("self-erase open medium possible: role/app CNI").
				lost(finding.Unknown, 1, 0)
		},
		"ACK's inline policy": func(s *story) {
			s.by(as(fact.ACK, "role/ack")).put(app, allow(send)).drop().gives("self-erase open high confirmed: role/app work").
				says("1.2.3", "put-role-policy")
		},
		"another stack's edge is a cross-stack detach": func(s *story) {
			held(s.by(otherTeam)).by(terraform).attach(app, cni).detach(app, cni).gives(crossLikely)
		},
	})
}
