package detect_test

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

func TestACommandAllowsForWhatHasHappenedSince(t *testing.T) {
	const lost = "watched-loss open high confirmed: role/app Shared"
	narrowed := func(s *story) *story {
		s.watch("role/app").version(shared, "v1", allow(send, read)).attach(app, shared)
		return s.after(day).version(shared, "v2", allow(read))
	}
	tell(t, map[string]func(*story){
		"the earlier version was deleted": func(s *story) {
			narrowed(s).add("DeletePolicyVersion", fact.Fact{Op: fact.OpDeleteVersion, Grant: shared, Version: "v1"})
			s.gives(lost).says("create-policy-version").neverSays("set-default", "delete-policy-version")
		},
		"five versions have crowded it out": func(s *story) {
			narrowed(s)
			for n := 3; n <= 6; n++ {
				s.version(shared, fmt.Sprint("v", n), allow(read))
			}
			s.gives(lost).says("Warning:", "delete-policy-version", "create-policy-version").neverSays("set-default")
		},
		"AWS narrowed its own policy": func(s *story) {
			s.watch("role/app").version(cni, "v1", allow(send, read)).attach(app, cni).after(day).version(cni, "v2", allow(read))
			s.gives("watched-loss open high confirmed: role/app CNI").neverSays("aws iam")
		},
		"a policy of unknown text was deleted": func(s *story) {
			s.watch("role/app").detach(app, shared).deletePolicy(shared).gives(lost).says("deleted").neverSays("aws iam")
		},
		"the group was deleted": func(s *story) {
			s.watch("user/bo").attach("user/bo", "group/dev").after(day).detach("user/bo", "group/dev").delete("group/dev")
			s.gives("watched-loss open high confirmed: user/bo dev").says("deleted").neverSays("aws iam")
		},
		"other inline text has taken the room": func(s *story) {
			half, other := allowOn(strings.Repeat("x", 5200), send), allowOn(strings.Repeat("y", 5200), send)
			s.watch("role/app").create(app).put(app, half).after(day).drop().after(hour).write(app, "inline/new", other)
			s.gives("watched-loss open high confirmed: role/app work").says("create-policy").neverSays("put-role-policy")
		},
		"undoing a rewrite by hand is no new loss": func(s *story) {
			s.watch("role/app").create(app).put(app, allow(send)).after(day).put(app, allow(read))
			s.after(hour).by(person).put(app, allow(send)).
				gives("watched-loss resolved high confirmed: role/app work").lost(finding.Present, 1, hour)
		},
		"a shared policy is mended after the holder has gone": func(s *story) {
			narrowed(s).after(2*hour).delete(app).after(day).version(shared, "v3", allow(send, read))
			s.gives("watched-loss resolved high confirmed: role/app Shared").lost(finding.Absent, 1, 2*hour)
		},
		"a role is refused after it was made again": func(s *story) {
			s.create(nodes).by(eks).maps(nodes).after(day).by(terraform).maps().after(day).delete(nodes)
			s.after(day).create(nodes).after(day).unmapped(nodes).gives(nodesOut)
		},
	})
}

// TestTextFromALogStaysText puts a forged line, and forged inline code, into every name of a story of each kind.
func TestTextFromALogStaysText(t *testing.T) {
	const forged = "x\n  forged `forged`\n---\nforged: "
	role, policy := fact.Holder("role/"+forged), shared+forged
	tool := token(as(fact.Terraform, "role/"+forged), forged)
	tell(t, map[string]func(*story){
		"flap": func(s *story) {
			s.by(as(fact.Crossplane, "role/"+forged)).create(role, "crossplane-name="+forged, "crossplane-kind="+forged)
			for range 3 {
				s.after(hour).attach(role, policy).after(hour).detach(role, policy)
			}
			s.checkInert(finding.Flap)
		},
		"cross-stack": func(s *story) {
			s.by(token(otherTeam, "a"+forged)).attach(role, policy).after(day).by(tool).detach(role, policy)
			s.checkInert(finding.CrossStackDetach)
		},
		"self-erase": func(s *story) {
			s.by(tool).attach(role, policy).after(day).attach(role, policy).detach(role, policy).checkInert(finding.SelfErase)
		},
		"gap": func(s *story) {
			working(s).drop().reject().last().Error = forged
			s.checkInert(finding.Gap)
		},
		"lockout": func(s *story) {
			mapped := fact.AuthMap{Mappings: []fact.Mapping{{ARN: arnOf(app), Username: forged, Groups: []string{forged}}}}
			s.auth(mapped).after(day).by(tool).auth(fact.AuthMap{Broken: "mapRoles" + forged})
			s.checkInert(finding.ClusterLockout)
		},
		"stranded": func(s *story) {
			s.denyDelete(app, fact.CloudFormation, fact.Cluster{Region: forged, Name: forged}).
				checkInert(finding.StrandedCluster)
		},
		"revoked": func(s *story) {
			working(s).put(app, allowOn(forged, send)).deny(app, read).last().Denial.Resource = forged
			s.checkInert(finding.RevokedInUse)
		},
		"silent": func(s *story) { s.refuse(forged, 6, 5*minute).checkInert(finding.SilentDenial) },
		"watched": func(s *story) {
			s.watch("*").create(role).put(role, allowOn(forged, send)).after(day).put(role, allow(read))
			s.checkInert(finding.WatchedLoss)
		},
	})
}

// checkInert looks at a story's one finding as JSON and email give it.
func (s *story) checkInert(kind finding.Kind) {
	s.t.Helper()
	findings := s.judge()
	if len(findings) != 1 || findings[0].Kind != kind {
		s.t.Fatalf("got %q, want one %s", outline(findings), kind)
	}
	f := findings[0]
	text := strings.Join([]string{f.Summary, f.Cause, f.Fix, f.Losses[0].Command, notice.Letter(&f)}, "\n")
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(strings.TrimSpace(line), "forged") {
			s.t.Errorf("a log's text starts a line: %s", line)
		}
	}
	for _, step := range append(append(f.CauseSteps, f.FixSteps...), f.Losses[0].Steps...) {
		if !step.IsBlock() && strings.Contains(step.Text+f.Summary, "`forged`") {
			s.t.Errorf("a log's text is inline code: %s", step.Text)
		}
	}
	if !strings.Contains(text, `\n  forged`) {
		s.t.Errorf("the text is not shown at all:\n%s", text)
	}
}
