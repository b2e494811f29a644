package hazard

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/settings"
)

// endOfTime is later than every fact, so a history as of then is how things stand.
var endOfTime = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// world is what all the accounts share.
type world struct {
	facts     *fact.Set
	settings  *settings.Settings
	histories *history.Index
	runs      *owner.Summarizer
	owners    *owner.Registry
	// byID holds every role and user whose id is known, the deleted ones too.
	byID map[string]*history.Lifetime
	// exists holds the lifetimes that have not ended.
	exists map[*history.Lifetime]bool
}

// account is how one account's IAM stands after the last fact.
type account struct {
	*world
	id string
	// holders are the roles, users and groups that exist, in order of their names.
	holders []*history.Lifetime
	// attached lists the holders of each managed policy, by the policy's key.
	attached map[string][]held
	// removals lists the calls that detached each managed policy, by its key.
	removals map[string][]*fact.Fact
	// policies are the subjects of the managed policies that have any fact.
	policies []fact.Subject
}

// held is an edge that is there now, as its last step left it.
type held struct {
	life *history.Lifetime
	step *history.Step
}

func readAccounts(in Input) []*account {
	if in.Facts == nil {
		return nil
	}
	runs := owner.NewSummarizer(in.Facts, in.Settings)
	w := &world{
		facts: in.Facts, settings: in.Settings, histories: history.NewIndex(in.Facts, in.Settings),
		runs: runs, owners: owner.New(runs, in.Settings),
		byID: map[string]*history.Lifetime{}, exists: map[*history.Lifetime]bool{},
	}
	var accounts []*account
	for _, subject := range in.Facts.Subjects() {
		if len(accounts) == 0 || accounts[len(accounts)-1].id != subject.Account {
			accounts = append(accounts, &account{
				world: w, id: subject.Account, attached: map[string][]held{}, removals: map[string][]*fact.Fact{},
			})
		}
		a := accounts[len(accounts)-1]
		if subject.Kind == fact.OfDocument {
			a.policies = append(a.policies, subject)
		}
		if subject.Kind == fact.OfHolder && isInIAM(fact.Holder(subject.Name)) {
			a.addHolder(w.histories.Timeline(subject), in.Snapshots[a.id])
		}
	}
	return accounts
}

func isInIAM(h fact.Holder) bool {
	return slices.Contains([]string{fact.Role, fact.User, fact.Group}, h.Kind())
}

func (a *account) addHolder(timeline history.Timeline, snapshot time.Time) {
	for _, life := range timeline {
		if life.ID != "" {
			a.byID[life.ID] = life
		}
	}
	if len(timeline) == 0 {
		return
	}
	life := timeline[len(timeline)-1]
	facts := a.facts.History(fact.HolderSubject(a.id, life.Holder))
	for _, f := range facts {
		if f.Op == fact.OpRemove && f.Grant.IsManaged() {
			a.removals[f.Grant.Key()] = append(a.removals[f.Grant.Key()], f)
		}
	}
	missedBySnapshot := facts[len(facts)-1].Time.Before(snapshot)
	if life.Ended != nil || missedBySnapshot {
		return
	}
	a.holders = append(a.holders, life)
	a.exists[life] = true
	for _, h := range policiesOf(life) {
		if grant := h.step.Grant(); grant.IsManaged() {
			a.attached[grant.Key()] = append(a.attached[grant.Key()], h)
		}
	}
}

// current returns the holder that has a name now, or nil.
func (w *world) current(account string, h fact.Holder) *history.Lifetime {
	life := w.histories.Timeline(fact.HolderSubject(account, h)).At(endOfTime)
	if !w.exists[life] {
		return nil
	}
	return life
}

// policiesOf lists the managed and inline policies that a holder has now.
func policiesOf(life *history.Lifetime) []held {
	var all []held
	for _, edge := range life.Edges {
		last := edge.Last()
		isPolicy := edge.Grant.IsManaged() || edge.Grant.IsInline()
		if isPolicy && last != nil && last.After == finding.Present {
			all = append(all, held{life, last})
		}
	}
	return all
}

func principalOf(life *history.Lifetime) fact.Requester {
	return access.PrincipalIn(fact.PartitionOfARNs(life.ARN), life.Account, life.Holder)
}

// trustOf returns a role's trust policy, or nil if its text is not known.
func trustOf(life *history.Lifetime) *policy.Document {
	edge := life.Edge(fact.Trust)
	if edge == nil {
		return nil
	}
	_, content := edge.At(endOfTime, nil)
	return content.Document
}

// granter is the call that made the edge, or nil if no log shows it.
func (h held) granter() *fact.Fact {
	if granter := h.step.Granter; granter != nil && granter.InRun() {
		return granter
	}
	return nil
}

func (a *account) victim(h held) Victim {
	return Victim{Holder: h.life.Holder, Grant: h.step.Grant(), Stack: a.stackOf(h).Stack, Granter: h.granter()}
}

// stackOf names the stack that owns an edge. The edge's last step may be older than the holder's tags, so those are
// also read as they are now.
func (a *account) stackOf(h held) owner.Name {
	name := a.owners.OfEdge(h.life, h.step)
	madeByOwnPipeline := h.granter() == nil || h.life.Created == nil ||
		a.settings.SamePipeline(a.id, h.life.Created.Actor, h.granter().Actor)
	if !name.Known() && madeByOwnPipeline {
		return a.owners.OfHolder(h.life, endOfTime)
	}
	return name
}

// otherWriter reports whether two calls are known to come from different stacks, CI projects, pipelines or tools.
// Users and Identity Center roles are people, who share stacks, so two of them prove nothing.
func (a *account) otherWriter(first, second *fact.Fact) bool {
	if first.Actor.Tool != second.Actor.Tool {
		return true
	}
	one, other := a.owners.OfCall(first), a.owners.OfCall(second)
	if one.Known() && other.Known() {
		return !one.Is(other)
	}
	if a.owners.OtherProjects(first, second) {
		return true
	}
	bothPipelines := first.Actor.IsTeamRole() && second.Actor.IsTeamRole()
	return bothPipelines && !a.settings.SamePipeline(a.id, first.Actor, second.Actor)
}

// isUnmodifiable reports whether IAM refuses every change to the holder's policies.
func isUnmodifiable(life *history.Lifetime) bool {
	key := life.Holder.Key()
	return strings.HasPrefix(key, "role/awsservicerolefor") || strings.HasPrefix(key, "role/awsreservedsso_")
}

// granters lists the calls that made some victims' edges.
func granters(victims []Victim) []*fact.Fact {
	var calls []*fact.Fact
	for _, v := range victims {
		if v.Granter != nil {
			calls = append(calls, v.Granter)
		}
	}
	return calls
}

func stronger(a, b finding.Confidence) finding.Confidence {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}
