package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
)

func TestTwoDeploymentsCloseTogetherAreNotOne(t *testing.T) {
	replaceEntry := func(s *story, times int) *story {
		s.create(app).entry(fact.OpCreateEntry, app)
		for range times {
			s.after(2*hour).entry(fact.OpDeleteEntry, app).entry(fact.OpCreateEntry, app)
		}
		return s
	}
	tell(t, map[string]func(*story){
		"a swap, and then a replacement": func(s *story) {
			s.create(app).attach(app, cni).after(day).attach(app, ecr).detach(app, cni).after(10*minute).
				detach(app, ecr).delete(app).create(app).attach(app, ecr).wait(hour).isQuiet()
		},
		"a detach, and then a replacement by the next apply": func(s *story) {
			s.create(app).attach(app, cni).after(day).detach(app, cni).after(10 * minute).
				by(nextApply).delete(app).create(app).wait(hour).isQuiet()
		},
		"an unchanged write, and then a move to a managed policy": func(s *story) {
			s.create(app).put(app, allow(send)).after(day).put(app, allow(send)).after(10*minute).
				attach(app, shared).drop().isQuiet()
		},
		"an access entry is replaced twice": func(s *story) {
			replaceEntry(s, 2).gives("flap open medium confirmed: role/app prod")
		},
		"or four times": func(s *story) { replaceEntry(s, 4).gives("flap open medium confirmed: role/app prod") },
	})
}
