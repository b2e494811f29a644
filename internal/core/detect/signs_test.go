package detect_test

import (
	"testing"
)

func TestTheAdviceFollowsTheSigns(t *testing.T) {
	const (
		read    = "ssm:GetParameter"
		revoked = "revoked-in-use open high confirmed: role/app Shared"
	)
	tell(t, map[string]func(*story){
		"attached twice and detached once": func(s *story) {
			s.version(shared, "v1", allow(read)).attach(app, shared).after(day).attach(app, shared).after(day).
				detach(app, shared).deny(app, read).gives(revoked).says("a second time", "terraform state rm")
		},
		"attached again by hand": func(s *story) {
			s.version(shared, "v1", allow(read)).attach(app, shared).by(person).after(day).attach(app, shared).
				by(terraform).after(day).detach(app, shared).deny(app, read).gives(revoked).neverSays("a second time")
		},
		"attached twice before an earlier detach": func(s *story) {
			s.version(shared, "v1", allow(read)).attach(app, shared).attach(app, shared).after(day).detach(app, shared).
				after(2*day).attach(app, shared).after(2*day).detach(app, shared).deny(app, read).
				gives(revoked).neverSays("a second time")
		},
	})
}
