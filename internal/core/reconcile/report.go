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

// All gives the findings in a complete set of facts at one time. It also returns the removals that are in no finding.
func All(facts *fact.Set, s *settings.Settings, now time.Time) ([]finding.Finding, []finding.Removal) {
	verdicts, unexplained := Judge(facts, s, now)
	findings := Findings(verdicts, s, now)
	for i := range findings {
		canary.Disarm(&findings[i], facts.History)
	}
	slices.SortFunc(findings, finding.Worst)
	return findings, unexplained
}

// Judge applies the rules to every subject of a complete set of facts.
func Judge(facts *fact.Set, s *settings.Settings, now time.Time) ([]finding.Verdict, []finding.Removal) {
	detector := detect.New(facts, owner.NewSummarizer(facts, s), s, now)
	var bySubject [][]finding.Verdict // joined once, since a list that keeps growing briefly takes twice its size
	var unexplained []finding.Removal
	for _, subject := range facts.Subjects() {
		result := detector.Judge(subject)
		bySubject = append(bySubject, result.Verdicts)
		unexplained = append(unexplained, result.Unexplained...)
		detector.Histories.Forget(subject)
	}
	return slices.Concat(bySubject...), unexplained
}
