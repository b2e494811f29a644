package detect_test

import "testing"

func TestOneChangeIsOneFinding(t *testing.T) {
	const (
		send, read = "sqs:SendMessage", "s3:GetObject"
		both       = "revoked-in-use open high confirmed: role/app Shared, role/own Shared"
	)
	grant := func(s *story) *story {
		return s.version(shared, "v1", allow(send, read)).attach(app, shared).attach(own, shared).after(day)
	}
	tell(t, map[string]func(*story){
		"one run detaches a policy from two roles": func(s *story) {
			grant(s).detach(app, shared).after(second).detach(own, shared).deny(app, send).deny(own, send).gives(both)
		},
		"two runs do": func(s *story) {
			grant(s).detach(app, shared).by(nextApply).after(second).detach(own, shared).deny(app, send).deny(own, send).
				gives("revoked-in-use open high confirmed: role/app Shared", "revoked-in-use open high confirmed: role/own Shared")
		},
		"the second holder is denied days later": func(s *story) {
			grant(s).version(shared, "v2", allow(read)).after(minute).deny(app, send).after(3*day).deny(own, send).gives(both)
		},
		"a holder's other loss stays with it": func(s *story) {
			grant(s.put(app, allow("sns:*"))).version(shared, "v2", allow(read)).after(second).drop().
				deny(app, send).deny(app, "sns:Publish").deny(own, send).
				gives("revoked-in-use open high confirmed: role/app Shared, role/app work, role/own Shared")
		},
		"watched holders": func(s *story) {
			grant(s.watch("role/*")).version(shared, "v2", allow(read)).
				gives("watched-loss open high confirmed: role/app Shared, role/own Shared")
		},
		"a fight over the text, and another a month later": func(s *story) {
			grant(s)
			for range 2 {
				for range 2 {
					s.by(otherTeam).version(shared, "v2", allow(read)).after(hour).
						by(terraform).version(shared, "v3", allow(send, read))
				}
				s.after(31 * day)
			}
			s.gives("flap open high confirmed: role/app Shared, role/own Shared",
				"flap resolved high confirmed: role/app Shared, role/own Shared")
		},
	})
}
