package detect_test

import (
	"fmt"
	"testing"

	"holdfast/internal/core/fact"
)

// job signs in from a project with a new key, and makes some calls with it.
func (s *story) job(project string, calls func()) *story {
	key, session := fmt.Sprint("key-", len(s.facts)), s.actor
	session.Project = project
	s.after(hour).add("AssumeRoleWithWebIdentity", fact.Fact{Op: fact.OpSignIn, Actor: session, KeyHash: key})
	first := len(s.facts)
	calls()
	for _, f := range s.facts[first:] {
		f.KeyHash = key
	}
	return s
}

func TestProjectsTellStacksApart(t *testing.T) {
	const platform, security = "github.com/example/platform", "github.com/example/security"
	const crossStack = "cross-stack-detach open high likely: role/app Shared"
	tell(t, map[string]func(*story){
		"two repositories": func(s *story) {
			s.job(security, func() { s.attach(app, shared) }).job(platform, func() { s.detach(app, shared) }).
				gives(crossStack).stacks(security, "").says("as role/ci from "+platform, "deploy "+security+" again")
		},
		"one repository": func(s *story) {
			s.job(platform, func() { s.attach(app, shared) }).job(platform, func() { s.detach(app, shared) }).isQuiet()
		},
		"a sign-in that the log lacks": func(s *story) {
			s.attach(app, shared).last().KeyHash = "unseen"
			s.job(platform, func() { s.detach(app, shared) }).isQuiet()
		},
		"two repositories that name one stack": func(s *story) {
			s.by(token(terraform, "app"))
			s.job(security, func() { s.attach(app, shared) }).job(platform, func() { s.detach(app, shared) }).isQuiet()
		},
		"the holder is the remover's, and the grant is not": func(s *story) {
			s.job(platform, func() { s.create(app, "stack", "app") }).job(security, func() { s.attach(app, shared) })
			s.by(token(terraform, "app")).job(platform, func() { s.detach(app, shared) }).gives(crossStack)
		},
		"a stack that moves to another repository": func(s *story) {
			s.job(security, func() { s.attach(app, shared) }).
				job(platform, func() { s.detach(app, shared).put(app, allow("s3:*")) }).
				gives("cross-stack-detach open medium possible: role/app Shared")
		},
		"a fight between two": func(s *story) {
			for range 3 {
				s.job(platform, func() { s.put(app, allow("s3:*")) }).job(security, func() { s.put(app, allow("s3:*", "sqs:*")) })
			}
			s.gives("flap open high confirmed: role/app work").says(platform, security).neverSays("same identity")
		},
		"any finding names the project and the person": func(s *story) {
			s.actor.Person = "ana"
			s.put(app, allow("s3:*")).job(platform, func() { s.drop() }).deny(app, "s3:GetObject")
			found := s.gives("revoked-in-use open high confirmed: role/app work").says("from " + platform + " for ana")
			if found.Origin.Project != platform || found.Origin.Person != "ana" {
				t.Errorf("the origin is %+v", found.Origin)
			}
		},
	})
}
