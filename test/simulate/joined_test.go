package simulate

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
)

// job signs in from a repository, and returns the session. All jobs share a role and a session name.
func (s *story) job(repository string) actor {
	by := actor{role: "deploy-ci", session: "GitHubActions", agent: terraform, key: s.w.id("ASIA")}
	s.then(func() {
		c := apiCall{service: "sts", event: "AssumeRoleWithWebIdentity"}
		c.response.Credentials.AccessKeyID, c.response.Subject = by.key, "repo:example/"+repository+":pull_request"
		s.log(by, c)
	})
	return by
}

// joinedFindings tells the failures whose findings are put together from several subjects.
func joinedFindings(s *story) {
	s.unjudged = true
	bastion := s.name("bastion")
	s.create(s.job("platform"), bastion)
	s.attach(s.job("security"), bastion, s3Policy)
	s.later()
	s.detach(s.job("platform"), bastion, s3Policy)

	workers, shared := []string{s.name("a"), s.name("b"), s.name("c")}, s.customerPolicy("shared")
	by := s.job("platform")
	s.version(by, shared, "sqs:SendMessage", "s3:GetObject")
	for _, name := range workers {
		s.create(by, name)
		s.attach(by, name, shared)
	}
	s.later()
	s.version(s.job("platform"), shared, "s3:GetObject")
	for _, name := range workers {
		s.later()
		s.use(name, "sqs:SendMessage")
	}

	c, tenant := s.cluster(), s.name("tenant")
	s.then(func() { c.writeRole("create", tenant, "pods", "services") })
	s.then(func() { c.writeBinding("create", tenant) })
	for turn := range 5 {
		s.wait(time.Minute, time.Hour)
		s.then(func() { c.writeRole("update", tenant, "services") })
		if turn == 3 {
			s.then(func() { c.list(tenant, "pods") })
		}
		s.then(func() { c.writeRole("update", tenant, "pods", "services") })
	}
}

func TestSimulationOfJoinedFindings(t *testing.T) {
	for seed := range uint64(12) {
		late := []time.Duration{90 * time.Minute, 4 * day}[seed%2]
		w := newWorld(seed, weather{faults: 0.04, repeats: 0.1, delay: 40 * time.Second, lates: 0.2, late: late})
		w.addSlack()
		joinedFindings(w.addAccount().story("joined", epoch))
		w.simulate()
		if len(w.problems) > 0 {
			t.Fatalf("seed %d:\n%s", seed, strings.Join(w.problems[:min(len(w.problems), 4)], "\n"))
		}
		widest := map[finding.Kind]int{}
		for _, a := range w.alerts {
			widest[a.Kind] = max(widest[a.Kind], len(a.Losses))
		}
		if widest[finding.CrossStackDetach] != 1 || widest[finding.RevokedInUse] != 3 || widest[finding.Flap] == 0 {
			t.Errorf("seed %d: the most losses in an alert of each kind are %v", seed, widest)
		}
	}
}
