package reconcile

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// Survey is all that the rules make of a complete set of facts.
type Survey struct {
	Findings []finding.Finding
	// Changes are the lasting net losses that are in no finding, the likeliest harm first. UnreadWrites counts the writes
	// over a text that is not known, whose loss cannot be worked out.
	Changes      []finding.RunChange
	UnreadWrites int
	// Removals and Denials are those that are in no finding.
	Removals []finding.Removal
	Denials  []finding.UnexplainedDenials
}

// NewSurvey judges, at one time, the facts of a log that opened at another.
func NewSurvey(facts *fact.Set, s *settings.Settings, opened, now time.Time) Survey {
	result := judgeAll(facts, s, opened, now, &detect.Listing{Runs: facts})
	removals := withoutRepeats(result)
	findings := Findings(result.Verdicts, s, now)
	for i := range findings {
		canary.Disarm(&findings[i], facts.History)
	}
	slices.SortFunc(findings, finding.Worst)
	slices.SortStableFunc(result.Denials, func(a, b finding.UnexplainedDenials) int { return b.Count - a.Count })
	changes := Changes(result, false, s)
	slices.SortFunc(changes, finding.Likeliest)
	return Survey{findings, changes, unreadWrites(result), removals, result.Denials}
}

// withoutRepeats gives the removals but for the narrowings of a policy that are told of under one of its holders.
func withoutRepeats(result detect.Result) []finding.Removal {
	told := map[string]bool{}
	for i := range result.Verdicts {
		told[result.Verdicts[i].Event] = true
	}
	for _, r := range result.Unexplained {
		if r.Holder != finding.AnyHolder {
			told[r.EventID] = true
		}
	}
	return slices.DeleteFunc(result.Unexplained, func(r finding.Removal) bool {
		return r.Holder == finding.AnyHolder && told[r.EventID]
	})
}

// All gives the findings in a set of facts that goes back far enough, and the removals that are in none.
func All(facts *fact.Set, s *settings.Settings, now time.Time) ([]finding.Finding, []finding.Removal) {
	survey := NewSurvey(facts, s, time.Time{}, now)
	return survey.Findings, survey.Removals
}

// Judge applies the rules to every subject of a complete set of facts.
func Judge(facts *fact.Set, s *settings.Settings, now time.Time) detect.Result {
	return judgeAll(facts, s, time.Time{}, now, nil)
}

// maxDetectors limits how many subjects are judged at once. Each detector builds its own copy of the histories and the
// runs that many subjects share.
const maxDetectors = 4

// judgeAll shares the subjects out among some detectors. No judgement depends on another, so the result is the same.
func judgeAll(facts *fact.Set, s *settings.Settings, opened, now time.Time, listing *detect.Listing) detect.Result {
	subjects := facts.Subjects()
	results := make([]*detect.Result, len(subjects)) // nil for most, on which there is nothing to say
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxDetectors) {
		workers.Go(func() {
			detector := detect.New(facts, owner.NewSummarizer(facts, s), s, now)
			detector.Opened, detector.Listing = opened, listing
			for place := int(taken.Add(1)) - 1; place < len(subjects); place = int(taken.Add(1)) - 1 {
				result := detector.Judge(subjects[place])
				detector.Histories.Forget(subjects[place])
				if !result.IsEmpty() {
					results[place] = new(result)
				}
			}
		})
	}
	workers.Wait()
	return inOneResult(slices.DeleteFunc(results, func(r *detect.Result) bool { return r == nil }))
}

func inOneResult(results []*detect.Result) detect.Result {
	var bySubject [][]finding.Verdict // joined once, since a list that keeps growing briefly takes twice its size
	var all detect.Result
	for _, result := range results {
		bySubject = append(bySubject, result.Verdicts)
		all.Unexplained = append(all.Unexplained, result.Unexplained...)
		all.Denials = append(all.Denials, result.Denials...)
		all.Changes = append(all.Changes, result.Changes...)
		all.References = append(all.References, result.References...)
		all.Held, all.Unread = append(all.Held, result.Held...), append(all.Unread, result.Unread...)
	}
	all.Verdicts = slices.Concat(bySubject...)
	return all
}
