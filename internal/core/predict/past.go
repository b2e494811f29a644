package predict

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// endOfTime is after every fact.
var endOfTime = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// past answers questions from the history, with the histories and the owners that scan uses.
type past struct {
	source   History
	settings *settings.Settings
	index    *history.Index
	owners   *owner.Registry
}

func newPast(source History, s *settings.Settings) *past {
	return &past{source, s, history.NewIndex(source, s), owner.New(owner.NewSummarizer(source, s), s)}
}

// spelling gives a subject's holder in the letter case of its records.
func (p *past) spelling(s fact.Subject) fact.Holder {
	if facts := p.source.History(s); len(facts) > 0 && facts[0].Holder != "" {
		return facts[0].Holder
	}
	return fact.Holder(s.Name)
}

// lifetime is the holder's present one, or nil if the history has none.
func (p *past) lifetime(h *holder) *history.Lifetime {
	subject := fact.HolderSubject(h.account, h.name)
	if h.name.IsResource() {
		subject = fact.NewResource(h.name.Kind(), h.name.Name(), h.region, h.account).Subject()
	}
	life := p.index.Timeline(subject).At(endOfTime)
	if life == nil || life.Ended != nil {
		return nil
	}
	return life
}

func (p *past) text(account string, arn fact.Grant) string {
	_, content := p.index.Document(fact.DocumentSubject(account, arn)).At(endOfTime, nil)
	return content.Text
}

// grants lists the calls that have written an edge since it was last removed, in order.
func grants(life *history.Lifetime, g fact.Grant) []*history.Step {
	edge := life.Edge(g)
	if edge == nil {
		return nil
	}
	var steps []*history.Step
	for _, s := range edge.Steps {
		switch {
		case s.After == finding.Absent:
			steps = nil
		case s.Action == history.Granted && s.Fact.InRun() && !s.Restorer:
			steps = append(steps, s)
		}
	}
	return steps
}

// runHas reports whether the run of a fact has a fact that fits.
func (p *past) runHas(f *fact.Fact, fits func(*fact.Fact) bool) bool {
	run := owner.FindRun(p.source, f, p.settings.Windows)
	return run != nil && slices.ContainsFunc(run.Facts, fits)
}
