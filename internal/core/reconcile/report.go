package reconcile

import (
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// All judges every subject of a complete set of facts at one time. It also returns the removals that are in no finding.
func All(facts *fact.Set, s *settings.Settings, now time.Time) ([]finding.Finding, []finding.Removal) {
	detector := detect.New(facts, owner.NewSummarizer(facts, s), s, now)
	var verdicts []finding.Verdict
	var unexplained []finding.Removal
	for _, subject := range facts.Subjects() {
		result := detector.Judge(subject)
		verdicts, unexplained = append(verdicts, result.Verdicts...), append(unexplained, result.Unexplained...)
	}
	return Findings(verdicts, s, now), unexplained
}
