package hazard

import (
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Mend is a stopgap policy that somebody pasted from Holdfast's advice. No stack manages it.
type Mend struct {
	// Read means that its text is known. Needed then holds its statements that the holder's other policies are not
	// known to cover, and is empty if it can go.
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

// weighMend compares a stopgap with what the holder's other policies allow. Other stopgaps do not count, or two could
// each be removed for the sake of the other.
func (a *account) weighMend(edge held) *Mend {
	own := edge.step.Now.Document
	if grant := edge.step.Grant(); grant.IsManaged() {
		_, content := a.histories.Document(fact.DocumentSubject(a.id, grant)).At(endOfTime, nil)
		own = content.Document
	}
	if own == nil {
		return &Mend{}
	}
	mend := &Mend{Read: true}
	var others []policy.Statement
	for _, p := range a.histories.Holdings(edge.life).Identity(endOfTime, nil).Policies.Policies {
		switch {
		case IsMend(fact.Grant(p.Name)):
		case p.Document == nil:
			mend.Unread = append(mend.Unread, fact.Grant(p.Name).Name())
		default:
			others = append(others, p.Document.Statements...)
		}
	}
	// A Deny elsewhere holds with or without the stopgap.
	others = slices.DeleteFunc(others, func(s policy.Statement) bool { return s.Effect != "Allow" })
	rest := policy.Read(finding.DocumentOf(others))
	for _, statement := range own.Statements {
		alone := policy.Read(finding.DocumentOf([]policy.Statement{statement}))
		if statement.Effect != "Allow" || rest == nil || policy.Compare(alone, rest).Any() {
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
