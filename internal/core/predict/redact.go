package predict

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// hidden stands where a sensitive value would.
const hidden = "(sensitive)"

// redactor strikes the plans' sensitive values from a report. It works on the finished text, because the same value
// can also come from a resource that does not mark it, from a snapshot or from a log.
type redactor struct{ replacer *strings.Replacer }

func newRedactor(plans []*plan.Plan) redactor {
	var secrets []string
	for _, p := range plans {
		for _, secret := range p.Secrets {
			secrets = append(secrets, advice.Spellings(secret)...)
		}
	}
	// The longest is tried first, so that a secret which starts with another goes whole.
	secrets = distinct(secrets)
	slices.SortStableFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, secret, hidden)
		}
	}
	if len(pairs) == 0 {
		return redactor{}
	}
	return redactor{strings.NewReplacer(pairs...)}
}

func (r redactor) strike(texts ...*string) {
	for _, text := range texts {
		*text = r.replacer.Replace(*text)
	}
}

// list returns a copy, since effects share their lists.
func (r redactor) list(texts []string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		r.strike(&texts[i])
	}
	return texts
}

func (r redactor) edge(h *fact.Holder, g *fact.Grant) { r.strike((*string)(h), (*string)(g)) }

func (r redactor) report(report *plan.Report) {
	if r.replacer == nil {
		return
	}
	for i := range report.Effects {
		r.effect(&report.Effects[i])
	}
	for i := range report.Findings {
		r.finding(&report.Findings[i])
	}
	for i := range report.Changes {
		r.change(&report.Changes[i])
	}
	for i := range report.Unchecked {
		r.strike(&report.Unchecked[i].Resource, &report.Unchecked[i].Reason)
	}
	report.Notes, report.Sources = r.list(report.Notes), r.list(report.Sources)
}

func (r redactor) effect(e *plan.Effect) {
	r.edge(&e.Holder, &e.Grant)
	r.strike(&e.Resource, &e.Account)
	e.Lost = plan.Lost{
		Actions: r.list(e.Lost.Actions), Resources: r.list(e.Lost.Resources),
		Principals: r.list(e.Lost.Principals), Rights: r.list(e.Lost.Rights),
	}
	for i := range e.Used {
		r.strike(&e.Used[i].Action, &e.Used[i].Resource, &e.Used[i].Caller)
	}
}

func (r redactor) finding(f *finding.Finding) {
	r.strike(&f.Summary, &f.Cause, &f.Fix, &f.Account, &f.Actor, &f.Owner, &f.Remover, &f.Cluster.Name)
	for _, steps := range []finding.Steps{f.CauseSteps, f.FixSteps} {
		for i := range steps {
			r.strike(&steps[i].Text)
		}
	}
	for i := range f.Losses {
		r.edge(&f.Losses[i].Holder, &f.Losses[i].Grant)
	}
	for i := range f.Evidence {
		r.strike(&f.Evidence[i].Actor)
	}
	f.Resources = r.list(f.Resources)
}

func (r redactor) change(c *finding.RunChange) {
	r.strike(&c.Summary, &c.Account, &c.Actor, &c.Stack, &c.By)
	for _, rows := range [][]finding.Access{c.Lost, c.Gained} {
		for i := range rows {
			a := &rows[i]
			r.edge(&a.Holder, &a.Grant)
			r.strike((*string)(&a.Of), (*string)(&a.RenamedTo), &a.Given, &a.OnlyIf, &a.Unless, &a.Use)
			a.Actions, a.Resources, a.Unread = r.list(a.Actions), r.list(a.Resources), r.list(a.Unread)
			a.Workloads, a.NamedBy = r.list(a.Workloads), r.list(a.NamedBy)
			for j, part := range a.Except {
				a.Except[j] = finding.Permissions{Actions: r.list(part.Actions), Resources: r.list(part.Resources)}
			}
		}
	}
}
