package cli

import (
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/applog"
	"holdfast/internal/input/scan"
)

// addLogged adds to a scan's facts the refusals in workloads' logs that a loss explains, and gives the time of the
// last. They are from its files, and from some searches. It sums up the rest, without their resources.
func addLogged(
	result *scan.Result, searches []*applog.Found, s *settings.Settings, now time.Time,
) (time.Time, []finding.UnexplainedDenials) {
	detector := detect.New(result.Facts, owner.NewSummarizer(result.Facts, s), s, now)
	var pinned []*fact.Fact
	var rest []finding.UnexplainedDenials
	for _, caller := range result.Logged.Subjects() {
		inTrail := result.Facts.Denials(caller)
		for _, refusal := range result.Logged.Denials(caller) {
			if applog.IsInTrail(refusal, inTrail) {
				continue
			}
			if f := detector.Pin(refusal); f != nil {
				pinned = append(pinned, f)
			} else {
				rest = countUnexplained(rest, refusal)
			}
		}
	}
	for _, found := range searches {
		for _, samples := range found.Pinned {
			pinned = append(pinned, samples.Ends()...)
		}
		for _, refusal := range found.Unpinned.Ends() {
			rest = countUnexplained(rest, refusal)
		}
	}
	var last time.Time
	for _, f := range pinned {
		result.Facts.Add(f)
		last = finding.Later(last, f.Time)
	}
	return last, rest
}

// countUnexplained adds a refusal to the row of its caller and action. One caller's refusals come together, in order.
func countUnexplained(rows []finding.UnexplainedDenials, f *fact.Fact) []finding.UnexplainedDenials {
	for i := len(rows) - 1; i >= 0 && rows[i].Account == f.Account && rows[i].Principal == string(f.Holder); i-- {
		if row := &rows[i]; row.Action == f.Denial.Action {
			row.Count, row.Last = row.Count+1, f.Time
			row.AtLeast = row.Count >= 2*fact.SampleSize
			return rows
		}
	}
	return append(rows, finding.UnexplainedDenials{
		Account: f.Account, Principal: string(f.Holder), Action: f.Denial.Action, Blames: f.Denial.Blames(),
		Count: 1, First: f.Time, Last: f.Time, EventID: f.ID,
	})
}
