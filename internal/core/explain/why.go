// Package explain answers an investigator's questions from a history: what happened to a holder or a policy, and
// why a call was or was not allowed.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Answer says whether a holder could make a call at a time. Its JSON is a public contract.
type Answer struct {
	Schema   int         `json:"schema"`
	Account  string      `json:"account"`
	Holder   fact.Holder `json:"holder"`
	Action   string      `json:"action"`
	Resource string      `json:"resource,omitempty"`
	// Cluster and Namespace are set for a Kubernetes call. The namespace is empty at the cluster's scope.
	Cluster   string    `json:"cluster,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	At        time.Time `json:"at"`
	Outcome
	// Known is set where the answer is unknown only for want of a text, and those that are known allow the call.
	Known *Outcome `json:"known,omitempty"`
	// Workload is what was asked about, if that was not the holder itself.
	Workload *Workload `json:"workload,omitempty"`
	// Error is what a pasted error blames, and what became of that.
	Error *Blame `json:"error,omitempty"`
	// Path has the links of an AWS call.
	Path []Link `json:"path,omitempty"`
	// AllowedOn lists the resources for which the holder's policies allow the action, where the question names none.
	// AllowedOnBefore is the same until the Change.
	AllowedOn       []string `json:"allowed_on,omitempty"`
	AllowedOnBefore []string `json:"allowed_on_before,omitempty"`
	// NearestMiss would allow the call but for one thing.
	NearestMiss *finding.Miss `json:"nearest_miss,omitempty"`
	// Fix says what to change, and who can. Command has those of its commands that need no warning.
	Fix     finding.Steps `json:"fix_steps,omitempty"`
	Command string        `json:"command,omitempty"`
	// Leads are the changes to SCPs and RCPs, latest first, where one of those refuses the call.
	Leads []Event `json:"leads,omitempty"`
	// Change is the last change that is known to have altered the answer, and Before is the answer until then.
	Change *Event   `json:"change,omitempty"`
	Before *Outcome `json:"before,omitempty"`
	// PossibleChanges may have taken the call away since then, latest first. Each removed or overwrote a text that
	// is not known, and has not been undone.
	PossibleChanges []Event `json:"possible_changes,omitempty"`
	// Target names the trust or resource policy that was counted, if the history has one.
	Target string `json:"target,omitempty"`
	// Organization means that SCPs and RCPs were counted.
	Organization bool `json:"organization,omitempty"`
	// NotKnown lists what the history lacks that could alter the answer.
	NotKnown []string `json:"not_known,omitempty"`
	// Snapshot is the time of a later snapshot that stands in for what the history lacks.
	Snapshot time.Time `json:"snapshot,omitzero"`
}

// Blame is the reason that an error gives.
type Blame struct {
	// Type is empty for an explicit deny whose type of policy is not named.
	Type     fact.Layer `json:"type,omitempty"`
	Explicit bool       `json:"explicit,omitempty"`
	// Unexplained means that the policies which are known do not show that reason. The error then gives the decision.
	Unexplained bool `json:"unexplained,omitempty"`
	// Mended means that the link has stopped refusing the call. MendedBy is the change, if the history has it.
	Mended   bool   `json:"mended,omitempty"`
	MendedBy *Event `json:"mended_by,omitempty"`
}

// Outcome is a decision and the statement behind it.
type Outcome struct {
	Decision  access.Decision   `json:"decision"`
	Policy    string            `json:"policy,omitempty"`
	Statement *policy.Statement `json:"statement,omitempty"`
}

// Question is a call to ask about.
type Question struct {
	Account string
	Holder  fact.Holder
	// Request needs no principal.
	Request access.Request
	At      time.Time
	// Refusal is what an error said of the call. It is nil unless that gave a reason.
	Refusal *fact.Denial
	// IsPresent means that the links were read from AWS for this question, and not pieced together from a log.
	IsPresent bool
}

// Why decides a call as things stood at a time, by every link on its path that the history has.
func Why(histories *history.Index, asked Question) (*Answer, error) {
	account, h, at := asked.Account, asked.Holder, asked.At
	seen := histories.Timeline(fact.HolderSubject(account, h)).At(at)
	lifetime := cmp.Or(seen, &history.Lifetime{Account: account, Holder: h})
	q := ask(histories, lifetime, asked.Request, at)
	blamesOrganization := asked.Refusal != nil && asked.Refusal.Blames().IsOrganizations()
	if seen == nil && q.target == nil && !blamesOrganization {
		return nil, fmt.Errorf("the history has nothing on %s in account %s up to %s", h, account, finding.Stamp(at))
	}
	if hasEnded(lifetime, at) {
		return nil, goneError(lifetime, histories.Successor(lifetime))
	}
	now := q.decide(at, nil)
	a := &Answer{
		Schema: finding.Schema, Account: account, Holder: lifetime.Holder,
		Action: q.request.Action, Resource: q.request.Resource, At: at, Outcome: q.word(now.Outcome),
		NotKnown: q.notKnown(now), Organization: q.countsOrganization(), AllowedOn: q.scope(at, nil),
	}
	if q.target != nil {
		a.Target = q.targetsPolicy()
	}
	if laterSnapshot := lifetime.LaterSnapshot(at); laterSnapshot != nil {
		a.Snapshot = laterSnapshot.Time
	}
	refusal := q.weighError(a, asked, now)
	q.addObstacles(a, now, refusal)
	if now.ByKnown.Decision == access.Allowed && a.Decision != access.Allowed {
		a.Known = new(q.word(now.ByKnown))
	}
	q.addChanges(a, now)
	return a, nil
}

// weighError notes what an error blames. It returns the refusal if that stands, and otherwise nil.
func (q question) weighError(a *Answer, asked Question, now access.Answer) *fact.Denial {
	refusal := asked.Refusal
	if refusal == nil {
		return nil
	}
	a.Error = &Blame{Type: refusal.Blames(), Explicit: refusal.Reason == fact.ReasonExplicit}
	change, isMended := q.mended(asked, now)
	if !isMended {
		return refusal
	}
	a.Error.Mended = true
	if change != nil {
		a.Error.MendedBy = new(eventOf(change.WithProject(q.histories.Source)))
	}
	return nil
}

// addObstacles adds the path and the fix. The link that a refusal blames, if there is one, gives the decision.
func (q question) addObstacles(a *Answer, now access.Answer, refusal *fact.Denial) {
	obstacles := q.obstacles(a.At, refusal)
	named := ""
	if refusal != nil {
		named = refusal.Policy
		if i := slices.IndexFunc(obstacles, func(o advice.Obstacle) bool { return o.Explains(refusal) }); i >= 0 {
			a.Outcome, a.Error.Unexplained = q.word(obstacles[i].Outcome), obstacles[i].IsUnexplained
		}
	}
	a.Path, a.NearestMiss = q.path(now, obstacles, a.Decision.Refuses()), firstMiss(obstacles)
	if i := slices.IndexFunc(obstacles, func(o advice.Obstacle) bool { return o.Layer.IsOrganizations() }); i >= 0 {
		a.Leads = leadsOf(q.organizationChanges(obstacles[i].Layer, named, a.At))
	}
	if !q.changesAfter(a.At) && (a.Decision.Refuses() || a.NearestMiss != nil) {
		a.Fix = advice.Remedy(obstacles, a.Account)
		a.Command = advice.Commands(a.Fix)
	}
}

// addChanges adds the changes that brought the answer about. Where only the error shows a refusal, what last made the
// known policies allow the call is beside the point.
func (q question) addChanges(a *Answer, now access.Answer) {
	if a.Error != nil && a.Error.Unexplained && !now.ByKnown.Decision.Refuses() {
		if !a.Error.Type.IsOrganizations() {
			a.PossibleChanges = q.possibleChanges(nil, a.At)
		}
		return
	}
	q.addLastChange(a, now.ByKnown.Decision)
	if a.Decision == access.Allowed {
		return
	}
	life := q.caller.Lifetime
	if earlier := cmp.Or(life.Previous, q.histories.Predecessor(life)); earlier != nil && a.Change == nil {
		a.Change, a.Before = q.replacement(ask(q.histories, earlier, q.request, a.At))
	}
	if a.Decision != access.Denied {
		a.PossibleChanges = q.possibleChanges(a.Change, a.At)
	}
}

func goneError(gone, successor *history.Lifetime) error {
	advice := "ask about an earlier time with --at"
	if successor != nil && successor.Holder.Key() != gone.Holder.Key() {
		advice = fmt.Sprintf("ask about %s, which took its place, or about an earlier time with --at", successor.Holder)
	}
	return fmt.Errorf("%s was gone by %s: %s", gone.Holder, finding.Stamp(gone.Ended.Time), advice)
}

// addLastChange finds the latest step by which the known texts came to give some decision. If that hangs on a resource
// which the question leaves out, a step that changed the resources counts too.
func (q question) addLastChange(a *Answer, decision access.Decision) {
	s := q.lastStep(a.At, func(s *history.Step) bool {
		if q.decide(s.Time(), nil).ByKnown.Decision != decision {
			return false
		}
		changesScope := decision == access.Unknown && !slices.Equal(q.scope(s.Time(), s), q.scope(s.Time(), nil))
		return changesScope || q.decide(s.Time(), s).ByKnown.Decision != decision
	})
	if s == nil {
		return
	}
	before := q.decide(s.Time(), s)
	a.Change, a.Before = new(eventOf(s.Fact.WithProject(q.histories.Source))), new(q.word(before.Outcome))
	a.AllowedOnBefore = q.scope(s.Time(), s)
	if s.Fact.Op == fact.OpCreate && s.Action == history.Removed {
		a.Change.Note = q.targetsPolicy() + " still means the earlier one of this name, until it is written again"
	}
	if s.Grant().Type().DecidesCalls() && before.ByKnown.Decision == access.Allowed {
		a.Before = new(q.word(before.ByKnown)) // and what else is not known is listed
	}
}

// replacement names the holder's creation as the change, if the holder that it replaced could make the call. A
// holder is stripped before it is deleted, so the earlier one is asked as it stood before its last removals.
func (q question) replacement(earlier question) (*Event, *Outcome) {
	for _, s := range slices.Backward(earlier.caller.Steps()) {
		if s.Action == history.Removed || s.Action == history.Rejected {
			continue
		}
		before := earlier.decide(s.Time(), nil).ByKnown
		if before.Decision != access.Allowed {
			break
		}
		change := eventOf(q.caller.Lifetime.Facts[0])
		change.Note = tookThePlaceOf(earlier.caller.Lifetime, q.caller.Lifetime)
		return &change, new(q.word(before))
	}
	return nil, nil
}

// possibleChanges lists, latest first, the losses of unknown text that still stand at a time. It goes back as far as
// the known change, which may be nil.
func (q question) possibleChanges(known *Event, at time.Time) []Event {
	var events []Event
	listed := map[string]bool{}
	if known != nil {
		listed[known.EventID] = true
	}
	for _, r := range slices.Backward(q.losses()) {
		if known != nil && r.Time().Before(known.Time) {
			break
		}
		mayMatter := r.Unread && r.Covers(at) && !q.isAllowedBy(r)
		if mayMatter && !listed[r.Step.Fact.ID] {
			listed[r.Step.Fact.ID] = true
			events = append(events, eventOf(r.Step.Fact.WithProject(q.histories.Source)))
		}
	}
	return events
}

// isAllowedBy reports whether the text that a loss wrote, if any, allows the call. To write such a text did not
// take the call away, whatever it overwrote.
func (q question) isAllowedBy(r *history.Loss) bool {
	if r.Grant.Type().Effect == fact.Admits {
		answer := access.DecideBy(r.Step.Now.Document, fact.ResourceLayer, q.request)
		return answer.On(fact.ResourceLayer).ByName().Decision == access.Allowed
	}
	answer := access.DecideBy(r.Step.Now.Document, fact.IdentityLayer, q.request)
	return answer.By(fact.IdentityLayer).Decision == access.Allowed
}
