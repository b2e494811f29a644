package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Portrait is what `holdfast show` says of a holder or a managed policy at one time. Its JSON is a public contract.
type Portrait struct {
	Schema  int       `json:"schema"`
	Account string    `json:"account"`
	Name    string    `json:"name"`
	At      time.Time `json:"at"`
	// Deleted is when it was deleted, if it is gone. Nothing else is then set.
	Deleted time.Time `json:"deleted,omitzero"`

	// May is what it may do, by the texts that are known, after any boundary and Deny.
	May []Right `json:"may"`
	// Admits has who may become a role, or use a resource, by its own policy.
	Admits []Admission `json:"admits"`
	// Workloads run as it, NamedBy have policies that name it, and HeldBy have a managed policy.
	Workloads []string `json:"workloads"`
	NamedBy   []string `json:"named_by"`
	HeldBy    []string `json:"held_by"`
	// RunsAs has a workload's roles.
	RunsAs []string `json:"runs_as"`
	// LastUsed is the latest known use in the 30 days before, and Used has the services that it then called.
	LastUsed time.Time `json:"last_used,omitzero"`
	Used     []string  `json:"used"`

	// Needed gives each known reason not to delete it, and Unknown each thing that the answer lacks.
	Needed  []string `json:"needed"`
	Unknown []string `json:"unknown"`
}

// Right is each of some actions on each of some resources.
type Right struct {
	Actions   []string `json:"actions"`
	Resources []string `json:"resources"`
	If        string   `json:"if,omitempty"`
}

// Admission is one statement of a trust or resource policy.
type Admission struct {
	Principals []string `json:"principals"`
	Actions    []string `json:"actions"`
	If         string   `json:"if,omitempty"`
	IsDeny     bool     `json:"deny,omitempty"`
}

func newPortrait(account, name string, at time.Time) *Portrait {
	none := []string{}
	return &Portrait{
		Schema: finding.Schema, Account: account, Name: name, At: at, May: []Right{}, Admits: []Admission{},
		Workloads: none, NamedBy: none, HeldBy: none, RunsAs: none, Used: none, Needed: none, Unknown: none,
	}
}

// Show describes a role, user, group, resource or workload. Others are the subjects whose policies may name it. It is
// nil if the history has nothing on it by then.
func Show(x *history.Index, subject fact.Subject, others []fact.Subject, at time.Time) *Portrait {
	life := x.Timeline(subject).At(at)
	workloads, uses := x.Workloads(subject, at), fact.UsesOf(x.Source, subject, fact.UseReach, at)
	if life == nil && len(workloads.Some)+len(uses) == 0 {
		return nil
	}
	if life == nil {
		life = &history.Lifetime{Account: subject.Account, Holder: fact.Holder(subject.Name)}
	}
	p := newPortrait(subject.Account, string(life.Holder), at)
	if !life.Survives(at, 0) {
		p.Deleted = life.Ended.Time
		return p
	}
	holdings := x.Holdings(life)
	if subject.Kind == fact.OfHolder {
		p.addRights(holdings.Identity(at, nil), access.PrincipalIn(fact.PartitionOfARNs(life.ARN), life.Account, life.Holder))
		p.addNamers(x, life.Holder, others)
	}
	if life.Holder.Kind() == fact.Role || life.Holder.IsResource() {
		p.addAdmissions(holdings.Resource(at, nil).Policy)
	}
	if life.Holder.Kind() == fact.Role {
		p.addWorkloads(workloads)
		p.addUses(uses)
	}
	p.RunsAs = append(p.RunsAs, life.Roles(at)...)
	return p
}

// ShowPolicy describes a managed policy in one account. Facts are those that name it.
func ShowPolicy(x *history.Index, account string, arn fact.Grant, facts []*fact.Fact, at time.Time) *Portrait {
	document := x.Document(fact.DocumentSubject(account, arn))
	if len(facts)+len(document.Steps) == 0 {
		return nil
	}
	p := newPortrait(account, string(arn), at)
	_, content := document.At(at, nil)
	only := access.Identity{Policies: access.Whole(access.Policy{Name: string(arn), Document: content.Document})}
	only.Boundary = access.Whole()
	p.addRights(only, access.PrincipalIn(fact.PartitionOfARNs(string(arn)), account, "role/*"))
	holders := map[string]bool{}
	for _, f := range facts {
		if life := x.Timeline(f.Subject()).At(at); f.Holder != "" && life != nil && life.Holds(arn, at) {
			holders[string(life.Holder)] = true
		}
	}
	p.HeldBy = append(p.HeldBy, slices.Sorted(maps.Keys(holders))...)
	if len(holders) > 0 {
		p.Needed = append(p.Needed, "it is held by "+finding.List(p.HeldBy, namesShown))
	}
	if !slices.ContainsFunc(facts, func(f *fact.Fact) bool { return f.Event == "CreatePolicy" || f.Observed != nil }) {
		p.Unknown = append(p.Unknown, "who was given it before the history begins")
	}
	return p
}

// namesShown is how many names a reason has before it counts the rest.
const namesShown = 5

func (p *Portrait) addRights(identity access.Identity, principal fact.Requester) {
	for _, grid := range access.Grids(access.Lost(access.Links{Caller: identity}, access.Links{}, principal)) {
		p.May = append(p.May, Right{grid.Actions, grid.Resources, grid.Given})
	}
	for _, name := range slices.Concat(identity.Policies.Unread(), identity.Boundary.Unread()) {
		p.Unknown = append(p.Unknown, "the text of "+name)
	}
	if !identity.Policies.Complete {
		p.Unknown = append(p.Unknown, "the policies that it had before the history begins")
	}
}

func (p *Portrait) addAdmissions(link access.Link) {
	for _, text := range link.Policies {
		if text.Document == nil {
			continue
		}
		for _, s := range text.Document.Statements {
			p.Admits = append(p.Admits, Admission{
				Principals: spell(principalsOf(s.Principal), principalsOf(s.NotPrincipal)),
				Actions:    spell(s.Action, s.NotAction), If: policy.Wording(s.Condition.Tests()), IsDeny: s.IsDeny(),
			})
		}
	}
	if !link.Complete && len(link.Policies) == 0 || len(link.Unread()) > 0 {
		p.Unknown = append(p.Unknown, "who may use it, by its own policy")
	}
}

func principalsOf(p policy.Principal) []string {
	var all []string
	for _, kind := range slices.Sorted(maps.Keys(p)) {
		all = append(all, p[kind]...)
	}
	return all
}

// spell gives a statement's list, or words its negation.
func spell(named, excepted []string) []string {
	if len(excepted) > 0 {
		return []string{"all but " + strings.Join(excepted, ", ")}
	}
	return append([]string{}, named...)
}

func (p *Portrait) addNamers(x *history.Index, holder fact.Holder, others []fact.Subject) {
	isIt := func(arn string) bool {
		named, _ := fact.HolderOfARN(arn)
		return named.Key() == holder.Key() && strings.Contains(arn, ":"+p.Account+":")
	}
	for _, other := range others {
		if other.Kind != fact.OfHolder && other.Kind != fact.OfResource {
			continue
		}
		life := x.Timeline(other).At(p.At)
		if life == nil || !life.Survives(p.At, 0) || !slices.ContainsFunc(life.Named(p.At), isIt) {
			continue
		}
		name := string(life.Holder)
		if life.Account != p.Account {
			name = life.Account + ":" + name
		}
		p.NamedBy = append(p.NamedBy, name)
	}
	if len(p.NamedBy) > 0 {
		p.Needed = append(p.Needed, "it is named in the policy of "+finding.List(p.NamedBy, namesShown))
	}
}

func (p *Portrait) addWorkloads(workloads fact.Workloads) {
	p.Workloads = append(p.Workloads, workloads.Names()...)
	if len(p.Workloads) > 0 {
		p.Needed = slices.Insert(p.Needed, 0, "it is the role of "+finding.List(p.Workloads, namesShown))
	}
	if workloads.Unchecked > 0 {
		p.Unknown = append(p.Unknown, fmt.Sprintf("whether %s still run as it",
			finding.Count(workloads.Unchecked, "earlier workload")))
	}
}

func (p *Portrait) addUses(uses []fact.Use) {
	if len(uses) == 0 {
		p.Unknown = append(p.Unknown, "when it was last used: no use is recorded in the 30 days before")
		return
	}
	p.LastUsed = uses[0].Last
	p.Needed = append(p.Needed, "it was used at "+finding.Stamp(p.LastUsed))
	for _, u := range uses {
		if u.Service != "" && !slices.Contains(p.Used, u.Service) {
			p.Used = append(p.Used, u.Service)
		}
	}
	if len(p.Used) == 0 {
		p.Unknown = append(p.Unknown, "which services it used")
	}
}

// Lines is the portrait for a person. Whether it can be deleted comes first.
func (p *Portrait) Lines() []string {
	lines := []string{fmt.Sprintf("%s in %s, at %s", p.Name, p.Account, finding.Stamp(p.At))}
	switch {
	case !p.Deleted.IsZero():
		return append(lines, "It was deleted at "+finding.Stamp(p.Deleted)+".")
	case len(p.Needed) > 0:
		lines = append(lines, "Not safe to delete: "+strings.Join(p.Needed, "; ")+".")
	default:
		lines = append(lines, "Nothing in the history shows that it is needed. That is no proof that it is safe to delete.")
	}
	var rights, admissions []string
	for _, r := range p.May {
		rights = append(rights, join(" if ", strings.Join(r.Actions, ", ")+" on "+strings.Join(r.Resources, ", "), r.If))
	}
	for _, a := range p.Admits {
		admissions = append(admissions, a.line())
	}
	for _, section := range []struct {
		title string
		items []string
	}{
		{"May do", rights}, {"Who may use it", admissions}, {"Runs as it", p.Workloads}, {"Its roles", p.RunsAs},
		{"Held by", p.HeldBy}, {"Named by", p.NamedBy}, {"Services used", p.Used}, {"Not known", p.Unknown},
	} {
		if len(section.items) > 0 {
			lines = append(lines, "", section.title)
		}
		for _, item := range section.items {
			lines = append(lines, "  "+item)
		}
	}
	return lines
}

func (a Admission) line() string {
	verb := " may "
	if a.IsDeny {
		verb = " is denied "
	}
	return join(" if ", strings.Join(a.Principals, ", ")+verb+strings.Join(a.Actions, ", "), a.If)
}
