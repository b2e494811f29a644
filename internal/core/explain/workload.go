package explain

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// Workload is a function, an ECS service or a pod's service account that was asked about in place of its role. Its
// JSON is a public contract.
type Workload struct {
	Holder fact.Holder `json:"holder"`
	// Role is the ARN of the role that its code runs as. Since is the call that gave it that role, if the history has it.
	Role  string `json:"role"`
	Since *Event `json:"since,omitempty"`
	// Untrusted means that the role's trust policy does not let the workload in. The rest is then about that policy.
	Untrusted   bool          `json:"untrusted,omitempty"`
	NearestMiss *finding.Miss `json:"nearest_miss,omitempty"`
	Fix         finding.Steps `json:"fix_steps,omitempty"`
}

// WorkloadAt finds the role of a workload at a time. It is nil if the history shows none.
func WorkloadAt(histories *history.Index, subject fact.Subject, t time.Time) *Workload {
	life := histories.Timeline(subject).At(t)
	if life == nil || hasEnded(life, t) {
		return nil
	}
	link, content := life.RunsAs(t)
	if link == nil {
		return nil
	}
	w := &Workload{Holder: life.Holder, Role: content.Policy}
	if given := link.GranterAt(t); given != nil && given.Op != fact.OpObserve {
		w.Since = new(eventOf(given))
	}
	isChained := link.Grant.Type() == fact.PodIdentity && content.Via != "" // another role assumes it
	if !isChained {
		w.checkTrust(histories, link.Grant.Type(), t)
	}
	return w
}

// checkTrust notes whether the role's trust policy keeps the workload out, whatever the role may do.
func (w *Workload) checkTrust(histories *history.Index, link *fact.EdgeType, t time.Time) {
	target, _ := access.Request{Action: "sts:AssumeRole", Resource: w.Role}.Target()
	role := histories.Target(target, t)
	if role == nil || hasEnded(role, t) {
		return
	}
	q := question{histories: histories, target: histories.Holdings(role)}
	for _, request := range w.requestsForRole(link, q.target.Resource(t, nil)) {
		q.request = request
		if !q.decide(t, nil).Decision.Refuses() {
			continue
		}
		obstacles := q.obstacles(t, nil)
		w.Untrusted, w.NearestMiss = true, firstMiss(obstacles)
		if link != fact.PodIdentity && !q.changesAfter(t) { // Pod Identity needs two actions, and a mend adds one
			w.Fix = advice.Remedy(obstacles, target.Account)
		}
		return
	}
}

// requestsForRole lists the calls by which the workload gets its role. No log ties a cluster to its OIDC provider, so
// a service account's token is tried only against a trust policy that names just one.
func (w *Workload) requestsForRole(link *fact.EdgeType, trust access.Resource) []access.Request {
	by := func(who fact.Requester, action string) access.Request {
		return access.Request{Principal: who, Action: action, Resource: w.Role}
	}
	switch {
	case link == fact.ExecutionRole:
		return []access.Request{by(fact.Requester{Service: "lambda.amazonaws.com"}, "sts:AssumeRole")}
	case link == fact.TaskRole:
		return []access.Request{by(fact.Requester{Service: "ecs-tasks.amazonaws.com"}, "sts:AssumeRole")}
	case link == fact.PodIdentity:
		pods := fact.Requester{Service: fact.PodsService}
		return []access.Request{by(pods, "sts:AssumeRole"), by(pods, "sts:TagSession")}
	case w.Holder.Kind() != fact.ServiceAccount, len(trust.Policy.Policies) != 1:
		return nil
	}
	providers := trust.Policy.Policies[0].Document.Principals("Federated")
	if len(providers) != 1 {
		return nil
	}
	subject := "system:serviceaccount:" + strings.Replace(w.Holder.Name(), "/", ":", 1)
	token := fact.Requester{Provider: providers[0], Subject: subject, Audience: "sts.amazonaws.com"}
	return []access.Request{by(token, "sts:AssumeRoleWithWebIdentity")}
}

// lines says which role a workload has, and whether it can assume it. The workload may be nil.
func (w *Workload) lines() []string {
	if w == nil {
		return nil
	}
	lines := []string{string(w.Holder) + " runs as " + w.Role}
	if w.Since != nil {
		lines[0] += ", since " + w.Since.Line()
	}
	if !w.Untrusted {
		return lines
	}
	lines = append(lines, "But the role's trust policy does not let it in, so none of its calls can work.")
	return slices.Concat(lines, statementMissLines(w.NearestMiss), fixLines(w.Fix))
}
