package detect

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// No change within reach of a denial is left out for their number. So that the cost does not grow as changes times
// denials, changes are filed by their terms, as package access has them, and a denial is weighed only against those of
// its own.

// unreadTerm has the changes in a journal whose earlier text is not known. Only their time can tie them to a call.
const unreadTerm = "?"

// termsOfDenial lists the terms under which a denial's causes can be.
func termsOfDenial(f *fact.Fact) []string {
	if f.Denial == nil {
		return []string{access.AnyTerm}
	}
	return access.RequestOf(f).Terms()
}

// termsOfLoss lists the terms of the requests that a loss can have changed the answer to. A workload's link has none,
// since its denials are under the name of a role.
func termsOfLoss(l *loss) []string {
	was, now := l.Step.Was.Document, l.Step.Now.Document
	switch {
	case l.isLink():
		return nil
	case l.Imposed != nil:
		return access.TermsOf(l.Imposed)
	case l.Replaced != nil && l.Replaced.Named != "":
		arn, _ := fact.ParseARN(l.Replaced.Named)
		arn.Resource = string(l.Replaced.New.Holder)
		return []string{strings.ToLower(arn.String())}
	case l.Unread, l.Grant.Type().Effect == fact.Limits, l.Grant.Type() == fact.Federation:
		return []string{access.AnyTerm}
	case l.Step.Action == history.Removed && was == nil:
		return access.TermsOf(l.Detached)
	case l.Step.Action == history.Removed:
		return access.TermsOf(was)
	default:
		return slices.Concat(access.TermsOf(was), access.TermsOf(now))
	}
}

// lossIndex is some losses, in order of time, with their positions by term. The positions are found when first needed.
type lossIndex struct {
	losses []*loss
	byTerm map[string][]int
}

func (x *lossIndex) on(term string) []int {
	if x.byTerm == nil {
		x.byTerm = map[string][]int{}
		for i, l := range x.losses {
			terms := termsOfLoss(l)
			slices.Sort(terms)
			for _, term := range slices.Compact(terms) {
				x.byTerm[term] = append(x.byTerm[term], i)
			}
		}
	}
	return x.byTerm[term]
}

// at returns the losses at some positions, in order and each once.
func (x *lossIndex) at(positions []int) []*loss {
	slices.Sort(positions)
	losses := make([]*loss, 0, len(positions))
	for _, i := range slices.Compact(positions) {
		losses = append(losses, x.losses[i])
	}
	return losses
}

// since lists the losses that may bear on a denial, from some time until it.
func (x *lossIndex) since(from time.Time, f *fact.Fact) []*loss {
	var positions []int
	for _, term := range termsOfDenial(f) {
		all := x.on(term)
		start := sort.Search(len(all), func(i int) bool { return !x.losses[all[i]].Time().Before(from) })
		end := sort.Search(len(all), func(i int) bool { return x.losses[all[i]].Time().After(f.Time) })
		positions = append(positions, all[start:max(start, end)]...)
	}
	return x.at(positions)
}

// stepsOn lists, in order, the steps of the holder's links that can alter the answer to a request on some term,
// which may be a scoped one.
func (r *review) stepsOn(term string) []*history.Step {
	if r.steps == nil {
		r.steps = map[string][]*history.Step{}
		for _, s := range r.links.Steps() {
			var terms []string
			for _, text := range r.textsOfStep(s) {
				terms = slices.Concat(terms, access.TermsOf(text), access.ScopedTermsOf(text))
			}
			slices.Sort(terms)
			for _, term := range slices.Compact(terms) {
				r.steps[term] = append(r.steps[term], s)
			}
		}
	}
	return r.steps[term]
}

// textsOfStep lists the texts that a step gave or took. A nil one stands for a step that may bear on any request.
func (r *review) textsOfStep(s *history.Step) []*policy.Document {
	switch edge := s.Grant().Type(); {
	case s.Action == history.Rejected, edge.Effect == fact.Assigns:
		return nil
	case s.Was.Document != nil && s.Now.Document != nil:
		return []*policy.Document{s.Was.Document, s.Now.Document}
	case edge == fact.Attachment && !s.WritesContent():
		return []*policy.Document{r.textAt(s.Grant(), s.Time())}
	case edge.Holds == fact.HoldsText:
		return []*policy.Document{cmp.Or(s.Now.Document, s.Was.Document)}
	default:
		return []*policy.Document{nil}
	}
}

// journalPage is one day of a journal, as one account sees it.
type journalPage struct {
	journal fact.Journal
	account string
	day     time.Time
}

// inJournal lists, the latest first, a journal's changes on some terms from one time until another. Of those whose
// earlier text is not known it has the ones just before the end, and the few nearest that a finding would show.
func (r *review) inJournal(j fact.Journal, since, until time.Time, terms ...string) []*fact.Fact {
	const day = 24 * time.Hour
	var found, unread []*fact.Fact
	for start := since.Truncate(day); !start.After(until); start = start.Add(day) {
		page := journalPage{j, r.subject.Account, start}
		if r.journals[page] == nil {
			r.journals[page] = map[string][]*fact.Fact{}
			for _, change := range j.Read(r.Histories.Source, page.account, start, justBefore(start.Add(day))) {
				for _, term := range r.termsOfChange(j, change) {
					r.journals[page][term] = append(r.journals[page][term], change)
				}
			}
		}
		for _, term := range terms {
			found = append(found, fact.Between(r.journals[page][term], since, until)...)
		}
		inReach := fact.Between(r.journals[page][unreadTerm], since, until)
		recent := fact.Between(inReach, until.Add(-r.windows.DenialOnset.D()), until)
		unread = append(unread, inReach[max(0, len(inReach)-len(recent)-maxLeads):]...)
	}
	found = append(found, unread...)
	slices.SortFunc(found, func(a, b *fact.Fact) int { return fact.Compare(b, a) })
	return slices.Compact(found)
}

// termsOfChange lists the terms of a change in a journal.
func (r *review) termsOfChange(j fact.Journal, change *fact.Fact) []string {
	var text *history.Edge
	switch j {
	case fact.OrgPolicies:
		return []string{access.AnyTerm}
	case fact.Links:
		return termsOfLink(change)
	case fact.Rewrites:
		text = r.document(string(change.Grant))
	default:
		if life := r.Histories.Timeline(change.Subject()).Of(change); life != nil {
			text = life.Edge(change.Grant)
		}
	}
	if text == nil {
		return nil
	}
	_, was := text.At(justBefore(change.Time), nil)
	_, now := text.At(change.Time, nil)
	if was.Document != nil {
		return slices.Concat(access.TermsOf(was.Document), access.TermsOf(now.Document))
	}
	terms := []string{unreadTerm}
	if now.Document != nil && j == fact.Rewrites { // the services that it names tie it to their calls
		for _, term := range access.TermsOf(now.Document) {
			service, _, _ := strings.Cut(term, ":")
			terms = append(terms, service)
		}
	}
	return slices.Compact(terms)
}
