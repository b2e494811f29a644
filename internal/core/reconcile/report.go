package reconcile

import (
	"slices"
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
	// Removals and Denials are those that are in no finding.
	Removals []finding.Removal
	Denials  []finding.UnexplainedDenials
}

// NewSurvey judges, at one time, the facts of a log that opened at another.
func NewSurvey(facts *fact.Set, s *settings.Settings, opened, now time.Time) Survey {
	detector := detect.New(facts, owner.NewSummarizer(facts, s), s, now)
	detector.Opened = opened
	result := judgeAll(detector, facts)
	findings := Findings(result.Verdicts, s, now)
	for i := range findings {
		canary.Disarm(&findings[i], facts.History)
	}
	slices.SortFunc(findings, finding.Worst)
	slices.SortStableFunc(result.Denials, func(a, b finding.UnexplainedDenials) int { return b.Count - a.Count })
	return Survey{findings, result.Unexplained, result.Denials}
}

// All gives the findings in a set of facts that goes back far enough, and the removals that are in none.
func All(facts *fact.Set, s *settings.Settings, now time.Time) ([]finding.Finding, []finding.Removal) {
	survey := NewSurvey(facts, s, time.Time{}, now)
	return survey.Findings, survey.Removals
}

// Judge applies the rules to every subject of a complete set of facts.
func Judge(facts *fact.Set, s *settings.Settings, now time.Time) detect.Result {
	return judgeAll(detect.New(facts, owner.NewSummarizer(facts, s), s, now), facts)
}

func judgeAll(detector *detect.Detector, facts *fact.Set) detect.Result {
	var bySubject [][]finding.Verdict // joined once, since a list that keeps growing briefly takes twice its size
	var all detect.Result
	for _, subject := range facts.Subjects() {
		result := detector.Judge(subject)
		bySubject = append(bySubject, result.Verdicts)
		all.Unexplained = append(all.Unexplained, result.Unexplained...)
		all.Denials = append(all.Denials, result.Denials...)
		detector.Histories.Forget(subject)
	}
	all.Verdicts = slices.Concat(bySubject...)
	return all
}
