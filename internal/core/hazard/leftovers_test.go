package hazard_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/hazard"
)

const oldID, newID = "AROAOLDOLDOLDOLDOLD11", "AROANEWNEWNEWNEWNEW22"

func trust(effect, principals string) string {
	return `{"Statement":[{"Effect":"` + effect + `","Action":"sts:AssumeRole","Principal":{"AWS":[` + principals + `]}}]}`
}

func withTrust(text string) fact.Observation {
	return fact.Observation{Edges: []fact.ObservedEdge{{Grant: fact.Trust, Document: text}}}
}

func (s *story) createWithID(h fact.Holder, id string) *story {
	return s.add(fact.Fact{Op: fact.OpCreate, Holder: h, HolderID: id, HolderARN: arnOf(h)})
}

func (s *story) write(h fact.Holder, g fact.Grant, text string) *story {
	return s.add(fact.Fact{Op: fact.OpGrant, Holder: h, Grant: g, Document: text})
}

func TestDeletedPrincipal(t *testing.T) {
	const dead = hazard.DeletedPrincipal
	byARN, byID := trust("Allow", `"`+arnOf("role/app")+`"`), trust("Allow", `"`+oldID+`"`)
	const mended = `{"AWS":["arn:aws:iam::123456789012:role/app"]}`
	tell(t, map[string]func(*story){
		"an id that nothing explains": func(s *story) {
			s.observe("role/data", withTrust(byID))
			s.expect(dead, "confirmed data:trust").saying("AttributeValue=" + oldID).never("update-assume-role-policy")
		},
		"an id whose role was made again": func(s *story) {
			s.run(terraform).createWithID("role/app", oldID).run(terraform).delete("role/app").createWithID("role/app", newID)
			s.observe("role/app", fact.Observation{ID: newID}).observe("role/data", withTrust(byID))
			s.expect(dead, "confirmed data:trust").saying("update-assume-role-policy --role-name data", mended)
		},
		"an id that the earlier text explains": func(s *story) {
			s.run(terraform).write("role/data", fact.Trust, byARN)
			s.observe("role/app", fact.Observation{ID: newID}).observe("role/data", withTrust(byID))
			s.expect(dead, "confirmed data:trust").saying(oldID+" was "+arnOf("role/app"), mended)
		},
		"logs alone": func(s *story) {
			s.run(terraform).write("role/data", fact.Trust, byARN).run(otherTeam).delete("role/app").create("role/app", "")
			s.expect(dead, "confirmed data:trust").saying("exists again with another id")
		},
		"written again since": func(s *story) {
			s.run(terraform).write("role/data", fact.Trust, byARN).run(otherTeam).delete("role/app").create("role/app", "")
			s.run(terraform).write("role/data", fact.Trust, byARN).expect(dead)
		},
		"a Deny, an account and a living id": func(s *story) {
			s.observe("role/a", withTrust(trust("Deny", `"`+oldID+`"`)))
			s.observe("role/b", withTrust(trust("Allow", `"123456789012","`+newID+`"`)))
			s.observe("role/app", fact.Observation{ID: newID}).expect(dead)
		},
	})
}

func allow(action string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"` + action + `","Resource":"*"}]}`
}

func TestLeftoverMend(t *testing.T) {
	const mend, stopgap = hazard.LeftoverMend, "inline/mend-0a1b2c3d"
	const managed = "arn:aws:iam::" + account + ":policy/mend-0a1b2c3d"
	tell(t, map[string]func(*story){
		"the holder's own policy covers it": func(s *story) {
			s.run(person).write("role/api", stopgap, allow("s3:GetObject")).write("role/api", "inline/own", allow("s3:Get*"))
			s.expect(mend, "confirmed api:mend-0a1b2c3d").
				saying("no longer needs", "delete-role-policy --role-name api --policy-name mend-0a1b2c3d").never("Warning")
		},
		"it is still needed": func(s *story) {
			s.run(person).write("role/api", stopgap, allow("s3:GetObject")).write("role/api", "inline/own", allow("sqs:*"))
			s.attach("role/api", basic)
			s.expect(mend, "confirmed api:mend-0a1b2c3d").saying("depends on", "s3:GetObject", "Warning", "Basic was not read")
		},
		"what it allows is outside the boundary": func(s *story) {
			const limit = "arn:aws:iam::" + account + ":policy/limit"
			s.run(person).write("role/api", stopgap, allow("s3:GetObject"))
			s.add(fact.Fact{Op: fact.OpVersion, Grant: limit, Default: true, Document: allow("sqs:*")})
			s.add(fact.Fact{Op: fact.OpGrant, Holder: "role/api", Grant: fact.Boundary, Policy: limit})
			s.expect(mend, "confirmed api:mend-0a1b2c3d").saying("no longer needs")
		},
		"two do not cover each other": func(s *story) {
			s.run(person).write("role/api", stopgap, allow("s3:*")).write("role/api", "inline/mend-ffff0000", allow("s3:*"))
			s.expect(mend, "confirmed api:mend-0a1b2c3d", "confirmed api:mend-ffff0000").never("no longer needs")
		},
		"a managed one": func(s *story) {
			s.observe("user/bo", holds("", managed))
			s.expect(mend, "confirmed bo:mend-0a1b2c3d").saying("detach-user-policy", "delete-policy", "text is not in")
		},
		"one that nobody holds": func(s *story) {
			s.run(person).add(fact.Fact{Op: fact.OpVersion, Grant: managed, Default: true, Document: allow("s3:*")})
			s.expect(mend, "unsure").saying("mend-0a1b2c3d")
		},
		"another name, or taken into code": func(s *story) {
			s.run(person).write("role/api", "inline/mend-scanner", allow("s3:*"))
			s.run(terraform).write("role/api", stopgap, allow("s3:*")).expect(mend)
		},
	})
}
