package hazard

import (
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Mend is a stopgap policy that somebody pasted from Holdfast's advice. No stack manages it.
type Mend struct {
	// Read means that its text is known. Needed then holds its statements that the holder is not known to do
	// as well without, and is empty if it can go.
	Read   bool
	Needed []policy.Statement
	// Unread names the holder's other policies whose text is not known.
	Unread []string
}

// mendName matches the names that the advice gives, and not those of the company Mend's integrations.
var mendName = regexp.MustCompile(`^mend-[0-9a-f]{4,}$`)

// IsMend reports whether a policy has the name of a stopgap.
func IsMend(g fact.Grant) bool { return mendName.MatchString(strings.ToLower(g.Name())) }

// findLeftoverMends reports each stopgap policy that a holder still has.
func (a *account) findLeftoverMends(life *history.Lifetime, result *Result) {
	for _, edge := range policiesOf(life) {
		grant := edge.step.Grant()
		takenIntoCode := edge.granter() != nil && edge.granter().Actor.Tool.IsDeploy()
		if !IsMend(grant) || takenIntoCode {
			continue
		}
		victims := []Victim{a.victim(edge)}
		result.addIn(a, Hazard{
			Type: LeftoverMend, Subject: fact.EdgeKey(life.Holder, grant), Confidence: finding.Confirmed,
			Victims: victims, Evidence: granters(victims), Mend: a.weighMend(edge),
		})
	}
}

// weighMend finds the statements of a stopgap without which the holder would lose something. Other stopgaps do not
// count, or two could each be removed for the sake of the other.
func (a *account) weighMend(edge held) *Mend {
	rest := a.histories.Holdings(edge.life).Identity(endOfTime, nil)
	isOwn := func(p access.Policy) bool { return p.Name == string(edge.step.Grant()) }
	own := slices.IndexFunc(rest.Policies.Policies, isOwn)
	if own < 0 || rest.Policies.Policies[own].Document == nil {
		return &Mend{}
	}
	statements := rest.Policies.Policies[own].Document.Statements
	others := slices.DeleteFunc(rest.Policies.Policies, func(p access.Policy) bool { return IsMend(fact.Grant(p.Name)) })
	rest.Policies = access.Whole(others...)

	mend := &Mend{Read: true}
	for _, name := range rest.Policies.Unread() {
		mend.Unread = append(mend.Unread, fact.Grant(name).Name())
	}
	for _, statement := range statements {
		with := rest
		with.Policies.Policies = append(slices.Clip(others), access.Policy{Document: policy.Read(statement.Text())})
		lost := access.Lost(access.Links{Caller: with}, access.Links{Caller: rest}, principalOf(edge.life))
		if len(lost) > 0 || statement.IsDeny() {
			mend.Needed = append(mend.Needed, statement)
		}
	}
	return mend
}

// findUnattachedMends lists the managed stopgaps that nobody holds. They hurt no one, but nothing will delete them.
func (a *account) findUnattachedMends(result *Result) {
	for _, subject := range a.policies {
		grant := fact.Grant(subject.Name)
		isLeft := IsMend(grant) && len(a.attached[subject.Name]) == 0 && !a.histories.PolicyDeleted(a.id, grant)
		if isLeft {
			result.addIn(a, Hazard{Type: LeftoverMend, Subject: grant.Name()})
		}
	}
}
