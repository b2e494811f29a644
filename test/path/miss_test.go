package path

import (
	"strings"
	"testing"
)

func TestADenialThatFollowsNoLoss(t *testing.T) {
	const trustsWeb = `{"Effect":"Allow","Action":"sts:AssumeRoleWithWebIdentity",` +
		`"Principal":{"Federated":"` + provider + `"},` +
		`"Condition":{"StringEquals":{"` + issuer + `:sub":"system:serviceaccount:apps:web"}}}`
	tell(t, map[string]func(*story){
		"has the trust policy that names another service account": func(s *story) {
			s.createRole("app", trustsWeb).after(day).refuseToken("app", "system:serviceaccount:apps:api", 3)
			row := s.expect().Denials[0]
			const both = "is system:serviceaccount:apps:web there, and system:serviceaccount:apps:api in this call"
			if !strings.Contains(row.Cause, both) || row.NearestMiss.Written.Name != "CreateRole" {
				s.t.Errorf("the cause is %q", row.Cause)
			}
			for _, part := range []string{"update-assume-role-policy", "apps:web", "apps:api"} {
				if !strings.Contains(row.Command, part) {
					s.t.Errorf("no %q in %q", part, row.Command)
				}
			}
		},
		"has no advice where nothing is near": func(s *story) {
			s.createRole("app").put("app", "work", allow("s3:*")).after(day).deny(app, 3, send, queue, noIdentity)
			if row := s.expect().Denials[0]; row.Cause+row.Fix+row.Command != "" {
				s.t.Errorf("got %+v", row)
			}
		},
		"gives a finding with no proved cause its nearest miss": func(s *story) {
			s.put("app", "work", `{"Effect":"Allow","Action":"`+send+`","Resource":"`+queue+`-old"}`)
			s.deny(app, 3, send, queue, noIdentity).expect("revoked-in-use medium open: role/app inline/work").
				says("nearest miss is a statement in inline/work", queue+"-old there", "with PutRolePolicy")
		},
	})
}
