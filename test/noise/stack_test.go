package noise

import (
	"fmt"
	"time"
)

type tool string

const (
	terraform      tool = terraformAgent
	pulumi         tool = pulumiAgent
	crossplane     tool = crossplaneAgent
	cloudFormation tool = cfnAgent
)

const adminRole = "AWSReservedSSO_Admin_0a1b2c3d4e5f6071"

// stack is one team's infrastructure, with the state that its tool keeps. Its changes follow each other at random, so
// they meet in ways that nobody scripted.
type stack struct {
	writer
	name       string
	tool       tool
	deployRole string
	// repository is set if its jobs sign in with OIDC.
	repository string
	// tagged means that its roles carry its name, and hasToken that its user agent does.
	tagged, hasToken bool

	workloads []*workload
	owned     []*resource
	// onNodes are the policies that it has attached to the node role, which every stack shares.
	onNodes []string
	// team is used only by the platform's stack.
	team team
}

func (o *organization) newStack() *stack {
	s := &stack{
		writer: writer{organization: o, now: epoch.Add(o.between(0, day))},
		name:   o.fresh("stack"),
		tool: pick(o, []tool{
			terraform, terraform, terraform, terraform, terraform,
			cloudFormation, cloudFormation, pulumi, pulumi, crossplane,
		}),
		tagged: o.chance(0.4),
	}
	// Most stacks share one deploy role, some have their own, and a few are applied from laptops.
	s.deployRole = pick(o, []string{"ci", "ci", "ci", "ci", s.name + "-deploy", s.name + "-deploy", adminRole})
	s.hasToken = (s.tool == terraform || s.tool == pulumi) && o.chance(0.2)
	isCI := (s.tool == terraform || s.tool == pulumi) && s.deployRole != adminRole
	if isCI && o.chance(0.5) {
		s.repository = pick(o, []string{s.name, "infrastructure"})
	}
	return s
}

// begin starts a run: one apply, or one other session.
func (s *stack) begin(work string) {
	s.work, s.pending = work, true
	s.by = caller{account, s.deployRole, s.fresh("run"), string(s.tool)}
	switch {
	case s.tool == cloudFormation:
		s.by.role, s.by.session = "cfn-exec", "AWSCloudFormation"
	case s.tool == crossplane:
		s.by.role, s.by.session = "crossplane", fmt.Sprint("provider-", s.now.Unix()/3600)
	case s.deployRole == adminRole:
		s.by.session = pick(s.organization, []string{"ana@example.com", "bo@example.com"})
	}
	if s.hasToken {
		s.by.agent += " holdfast-stack/" + s.name
	}
	if s.repository != "" {
		s.signIn(s.repository)
	}
	if s.tool == cloudFormation {
		s.operate("UpdateStack")
	}
}

// nextRun goes on with the same work in a later run.
func (s *stack) nextRun(least, most time.Duration) {
	s.wait(least, most)
	s.begin(s.work)
}

// work is one kind of ordinary change. It makes no call if the stack has nothing that it applies to.
type work struct {
	name   string
	weight int
	do     func(*stack)
}

func (s *stack) choose(mix []work) work {
	total := 0
	for _, w := range mix {
		total += w.weight
	}
	n := s.IntN(total)
	for _, w := range mix {
		if n < w.weight {
			return w
		}
		n -= w.weight
	}
	return mix[0]
}

// live does work until the organization's time is up. Runs come in bursts, as on a working day.
func (s *stack) live(mix []work) {
	for s.now.Before(epoch.Add(span)) {
		chosen := s.choose(mix)
		s.begin(chosen.name)
		chosen.do(s)
		if s.pending {
			continue
		}
		switch s.IntN(3) {
		case 0:
			s.wait(3*time.Minute, time.Hour)
		case 1:
			s.wait(time.Hour, 8*time.Hour)
		default:
			s.wait(12*time.Hour, 3*day)
		}
	}
	for _, w := range s.workloads {
		s.endHabit(w)
	}
}

// inEitherOrder makes two changes that do not depend on each other. CloudFormation and Pulumi delete last, and
// Terraform and Crossplane keep to no order.
func (s *stack) inEitherOrder(create, remove func()) {
	keepsOrder := s.tool == cloudFormation || s.tool == pulumi
	if keepsOrder || s.chance(0.5) {
		create()
		remove()
		return
	}
	remove()
	create()
}

// onWorkload makes work of a change to one of the workloads that it fits.
func onWorkload(fits func(*workload) bool, change func(*stack, *workload)) func(*stack) {
	return func(s *stack) {
		if w := pickWhere(s.organization, s.workloads, fits); w != nil {
			s.use(w, w.actions[0])
			change(s, w)
		}
	}
}

// onResource makes work of a change to one of the resources that it fits.
func onResource(fits func(*resource) bool, change func(*stack, *resource)) func(*stack) {
	return func(s *stack) {
		if r := pickWhere(s.organization, s.owned, fits); r != nil {
			change(s, r)
		}
	}
}
