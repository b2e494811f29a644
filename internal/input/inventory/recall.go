package inventory

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"holdfast/internal/core/fact"
)

// Date is a time as the AWS CLI prints it: ISO 8601, or seconds since 1970 where cli_timestamp_format is wire.
type Date struct{ time.Time }

// UnmarshalJSON leaves a date of any other form zero. A snapshot is of use without its dates.
func (d *Date) UnmarshalJSON(data []byte) error {
	var seconds float64
	var text string
	if json.Unmarshal(data, &text) == nil {
		d.Time, _ = time.Parse(time.RFC3339, text)
	} else if json.Unmarshal(data, &seconds) == nil {
		d.Time = time.Unix(int64(seconds), 0)
	}
	return nil
}

// upTo returns the date in whole seconds, as CloudTrail has it. It is zero if it is later than the snapshot that
// gives it, since one of the two clocks is then wrong.
func (d Date) upTo(snapshot time.Time) time.Time {
	if !fact.IsEventTime(d.Time) || d.After(snapshot) {
		return time.Time{}
	}
	return d.UTC().Truncate(time.Second)
}

// otherVersions is how many versions are kept besides the default. A customer's policy has no more, and one that AWS
// manages can have hundreds.
const otherVersions = 4

// recall gives the date of the policy's default version, and its newest other versions.
func (p Policy) recall(current Version, at time.Time) *fact.Recall {
	others := slices.DeleteFunc(slices.Clone(p.PolicyVersionList), func(v Version) bool {
		return v.IsDefaultVersion || v.Document == ""
	})
	slices.SortFunc(others, func(a, b Version) int {
		return cmp.Or(len(a.VersionID)-len(b.VersionID), cmp.Compare(a.VersionID, b.VersionID))
	})
	recall := &fact.Recall{Created: current.CreateDate.upTo(at)}
	for _, v := range others[max(0, len(others)-otherVersions):] {
		version := fact.PolicyVersion{ID: v.VersionID, Document: v.Document.compact(), Created: v.CreateDate.upTo(at)}
		recall.Versions = append(recall.Versions, version)
	}
	return recall
}
