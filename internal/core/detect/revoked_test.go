package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	revoked      = "revoked-in-use open high confirmed: role/app work"
	revokedMaybe = "revoked-in-use open medium possible: role/app work"
	conditional  = `{"Statement":{"Effect":"Allow","Action":"sqs:*","Resource":"*",` +
		`"Condition":{"IpAddress":{"aws:SourceIp":"192.0.2.0/24"}}}}`
)

// working gives the app both actions, a day before what follows.
func working(s *story) *story { return s.create(app).put(app, allow(send, read)).after(day) }

func TestRevokedInUse(t *testing.T) {
	tell(t, map[string]func(*story){
		"a narrowed document, however much later": func(s *story) {
			working(s).put(app, allow(read)).after(3*day).deny(app, send).gives(revoked).denied(1).
				says("PutRolePolicy", "role/app is denied "+send, "- Allow "+send+" on *", `"Resource":["`+queue+`"]`)
			s.after(hour).write(app, "inline/more", allow("sqs:Send*")).
				gives("revoked-in-use resolved high confirmed: role/app work")
		},
		"a removal by hand": func(s *story) { working(s).by(person).drop().deny(app, send).gives(revoked) },
		"no denial":         func(s *story) { working(s).put(app, allow(read)).isQuiet() },
		"never allowed":     func(s *story) { working(s).put(app, allow(read)).deny(app, "s3:GetObject").isQuiet() },
		"another policy allows it": func(s *story) {
			working(s).write(app, "inline/more", allow(send)).drop().deny(app, send).isQuiet()
		},
		"an explicit deny or an SCP": func(s *story) {
			working(s).drop().denyFor(app, send, fact.ReasonExplicit).denyFor(app, send, fact.ReasonOutside).isQuiet()
		},
		"the last of two policies that allowed it": func(s *story) {
			working(s).write(app, "inline/more", allow(send)).after(day).detach(app, "inline/more").after(day).drop().
				deny(app, send).gives(revoked)
		},
		"two stacks under one name": func(s *story) {
			s.by(token(cloudFormation, "web")).put(app, allow(send)).after(day).by(token(cloudFormation, "data")).
				put(app, allow(read)).deny(app, send).
				gives(revoked).stacks("web", "data").says("defaultPolicyName", "both ARNs")
		},
		"deleted and put back narrower": func(s *story) {
			working(s).drop().put(app, allow(read)).after(hour).deny(app, send).
				gives(revoked, "gap resolved low confirmed: role/app work").says("with other text")
		},
		"a managed policy replaced by a narrower one": func(s *story) {
			s.version(shared, "v1", allow(send, read)).attach(app, shared).after(day)
			s.detach(app, shared).deletePolicy(shared).version(shared, "v1", allow(read)).attach(app, shared).after(hour).
				deny(app, send).
				gives("revoked-in-use open high confirmed: role/app Shared", "gap resolved low confirmed: role/app Shared").
				says("policy/Shared back with other text")
		},
		"a new version, one finding for all its holders": func(s *story) {
			s.version(shared, "v1", allow(send)).attach(app, shared).attach(own, shared).attach(nodes, shared).after(day).
				version(shared, "v2", allow(read))
			s.deny(app, send).deny(own, send).gives("revoked-in-use open high confirmed: role/app Shared, role/own Shared").
				says("also affects role/own", "--version-id v1")
		},
		"an older version made the default": func(s *story) {
			s.version(shared, "v1", allow(read)).version(shared, "v2", allow(send)).attach(app, shared).after(day)
			s.add("SetDefaultPolicyVersion", fact.Fact{Op: fact.OpDefaultVersion, Grant: shared, Version: "v1"}).deny(app, send).
				gives("revoked-in-use open high confirmed: role/app Shared")
		},
		"a version that is not the default": func(s *story) {
			s.version(shared, "v1", allow(send)).attach(app, shared).after(day).version(shared, "v2", allow(read)).last().
				Default = false
			s.deny(app, send).isQuiet()
		},
		"a user leaves a group": func(s *story) {
			s.create("group/dev").put("group/dev", allow(send)).attach("user/bo", "group/dev").after(day).
				detach("user/bo", "group/dev").deny("user/bo", send).
				gives("revoked-in-use open high confirmed: user/bo dev").says("add-user-to-group")
		},
		"a group's policy is narrowed": func(s *story) {
			s.put("group/dev", allow(send)).attach("user/bo", "group/dev").after(day).put("group/dev", allow(read)).
				deny("user/bo", send).
				gives("revoked-in-use open high confirmed: user/bo work").says("of group/dev")
		},
		"a boundary": func(s *story) {
			working(s).version(limits, "v1", allow(read)).bound(app, limits).denyFor(app, send, fact.ReasonBoundary).
				gives("revoked-in-use open high confirmed: role/app boundary").
				says("policy/Limits", "delete-role-permissions-boundary")
		},
		"someone else deletes the role soon after": func(s *story) {
			working(s).drop().deny(app, send).after(30 * minute).by(job).delete(app).
				gives("revoked-in-use resolved high confirmed: role/app work")
		},
		"a denial after the role is gone": func(s *story) {
			working(s).drop().after(2*hour).delete(app).deny(app, send).isQuiet()
		},
		"a flood is one finding": func(s *story) {
			working(s).drop()
			for range 500 {
				s.deny(app, send)
			}
			s.gives(revoked).says("at least 40 calls denied")
		},
		"impact comes first": func(s *story) {
			working(s).by(otherTeam).attach(app, cni).by(terraform).put(app, allow(read)).after(day).detach(app, cni).
				deny(app, send).deny(app, send).gives(crossLikely).denied(2)
		},
		"but not for denials that had begun": func(s *story) {
			working(s).by(otherTeam).attach(app, cni).by(terraform).put(app, allow(read)).deny(app, send).after(day).
				detach(app, cni).deny(app, send).
				gives(crossLikely, revoked).denied(2)
		},
	})
}

func TestRevokedWhereTextIsNotKnown(t *testing.T) {
	tell(t, map[string]func(*story){
		"denials within 15 minutes": func(s *story) {
			s.drop().after(15*minute).deny(app, send).after(hour).deny(app, send).gives(revokedMaybe).denied(2).says("not known")
		},
		"denials that begin later": func(s *story) { s.drop().after(15*minute+second).deny(app, send).isQuiet() },
		"denials that are not new": func(s *story) { s.deny(app, send).after(hour).drop().deny(app, send).isQuiet() },
		"a boundary's denials":     func(s *story) { s.drop().denyFor(app, send, fact.ReasonBoundary).isQuiet() },
		"overwritten":              func(s *story) { s.put(app, allow(read)).deny(app, send).gives(revokedMaybe) },
		"the new text is omitted": func(s *story) {
			working(s).put(app, "").deny(app, send).gives(revokedMaybe).says("new text is not known")
		},
		"the new text is malformed": func(s *story) {
			working(s).put(app, `{"Statement":`).deny(app, send).gives(revokedMaybe)
		},
		"a swap that denials follow": func(s *story) {
			s.attach(app, ecr).detach(app, cni).after(5*minute).deny(app, send).
				gives("revoked-in-use open medium possible: role/app CNI")
		},
		"allowed under a condition": func(s *story) {
			s.create(app).put(app, conditional).after(day).drop().deny(app, send).gives(revokedMaybe).says("condition")
		},
		"a condition that was failing already": func(s *story) {
			s.create(app).put(app, conditional).after(day).deny(app, send).after(hour).drop().deny(app, send).isQuiet()
		},
		"a condition is added": func(s *story) {
			working(s).put(app, conditional).deny(app, send).gives("revoked-in-use open high likely: role/app work")
		},
		"a known boundary over policies that are not known": func(s *story) {
			s.attach(app, cni).after(day).version(limits, "v1", allow(read)).bound(app, limits).
				denyFor(app, send, fact.ReasonBoundary).
				gives("revoked-in-use open medium possible: role/app boundary").says("The boundary does not allow this")
		},
	})
}

func TestRevokedInKubernetes(t *testing.T) {
	const lost = "revoked-in-use open high confirmed: serviceaccount/team/flux sync"
	bound := func(s *story) *story {
		return s.clusterRole("create", "reader", "pods", "services").bind("reader").after(day)
	}
	tell(t, map[string]func(*story){
		"a narrowed role loses the binding": func(s *story) {
			bound(s).clusterRole("update", "reader", "services").refuse("pods", 6, 5*minute).gives(lost).
				says("clusterrole/reader")
			s.clusterRole("update", "reader", "*").gives("revoked-in-use resolved high confirmed: serviceaccount/team/flux sync")
		},
		"Flux prunes the binding first": func(s *story) {
			bound(s).by(as(fact.Flux, "role/flux")).unbind().refuse("pods", 1, 0).gives(lost).
				lost(finding.Absent, 1, minute+second).says("releases first")
		},
		"bound again to a lesser role": func(s *story) {
			bound(s).clusterRole("create", "lesser", "services").unbind().bind("lesser").refuse("pods", 1, 0).gives(lost)
		},
		"a binding that was never seen": func(s *story) {
			s.unbind().refuse("pods", 1, 0).gives("revoked-in-use open medium possible: serviceaccount/team/flux sync")
		},
		"refused what it never had": func(s *story) { bound(s).unbind().refuse("nodes", 1, 0).isQuiet() },
	})
}

func TestANarrowMendOfAWiderLoss(t *testing.T) {
	const upload = "s3:PutObject"
	mended := func(s *story) *story {
		s.create(app).put(app, allow(send, read, upload)).after(day).put(app, allow(read)).deny(app, send)
		return s.after(hour).by(person).write(app, "inline/mend", allow(send))
	}
	const resolved = "revoked-in-use resolved high confirmed: role/app work"
	tell(t, map[string]func(*story){
		"says what is still lost": func(s *story) { mended(s).gives(resolved).says("Still lost: " + upload + " on *.") },
		"leaves a watched holder's finding open": func(s *story) {
			mended(s.watch("role/app")).gives(revoked).says("Still lost: "+upload, "--policy-name work")
			s.after(hour).write(app, "inline/rest", allow(upload)).gives(resolved)
		},
		"is not offered to a watched holder": func(s *story) {
			working(s.watch("role/app")).put(app, allow(read)).deny(app, send).gives(revoked).neverSays("mend-")
		},
		"of a removal, whose text is not known": func(s *story) {
			s.watch("role/app").detach(app, cni).deny(app, send).after(hour).write(app, "inline/mend", allow(send))
			s.gives("revoked-in-use open medium possible: role/app CNI").says("allowed again since")
		},
		"closes it where that is all that was lost": func(s *story) {
			working(s.watch("role/app")).put(app, allow(read)).deny(app, send)
			s.after(hour).write(app, "inline/mend", allow(send)).gives(resolved).neverSays("Still lost")
		},
	})
}

func TestALoggedRefusalOutranksTheHistory(t *testing.T) {
	tell(t, map[string]func(*story){
		"in a cluster": func(s *story) {
			s.maps(app).after(hour).unmapped(app).gives("cluster-lockout open high likely: role/app prod").says("missing")
			s.wait(3 * hour).gives("cluster-lockout resolved high likely: role/app prod")
		},
		"but not while new access takes effect": func(s *story) { s.maps().after(day).maps(app).unmapped(app).isQuiet() },
		"in RBAC": func(s *story) {
			s.clusterRole("create", "reader", "pods").bind("reader").after(day).refuse("pods", 6, 5*minute).
				gives("silent-denial open low confirmed: serviceaccount/team/flux prod")
		},
		"in IAM": func(s *story) {
			working(s).by(otherTeam).attach(app, cni).after(day).by(terraform).detach(app, cni).deny(app, send).
				gives(crossLikely).denied(1)
		},
		"but not where IAM gives no reason": func(s *story) {
			working(s).by(otherTeam).attach(app, cni).after(day).by(terraform).detach(app, cni).denyFor(app, send, "").
				gives(crossLikely).denied(0)
		},
	})
}
