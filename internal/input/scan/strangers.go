package scan

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"

	"holdfast/internal/core/finding"
)

// strangers adds up the denials of callers that have no history for a rule to read: the root user, another account or
// an AWS service. They can only be listed. It is safe for concurrent use.
type strangers struct {
	mu   sync.Mutex
	rows map[strangerKey]finding.UnexplainedDenials
	// seen has a hash of each denial's id, so that a record which is given twice counts once.
	seen map[uint64]struct{}
	seed maphash.Seed
}

type strangerKey struct{ account, principal, action string }

func newStrangers() *strangers {
	return &strangers{
		rows: map[strangerKey]finding.UnexplainedDenials{},
		seen: map[uint64]struct{}{},
		seed: maphash.MakeSeed(),
	}
}

// add takes a row that stands for one denial.
func (s *strangers) add(denial finding.UnexplainedDenials) {
	hash := maphash.String(s.seed, denial.EventID)
	key := strangerKey{denial.Account, denial.Principal, denial.Action}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isRepeat := s.seen[hash]; isRepeat {
		return
	}
	s.seen[hash] = struct{}{}

	old, isListed := s.rows[key]
	row := old
	isFirst := cmp.Or(denial.First.Compare(old.First), cmp.Compare(denial.EventID, old.EventID)) < 0
	if !isListed || isFirst {
		row = denial
	}
	row.Count, row.Last = old.Count+1, finding.Later(old.Last, denial.First)
	s.rows[key] = row
}

// list gives the rows in a fixed order. It leaves out the callers from some accounts, whose own logs have the same
// denials under the caller's name.
func (s *strangers) list(covered []string) []finding.UnexplainedDenials {
	var rows []finding.UnexplainedDenials
	for _, row := range s.rows {
		if !slices.Contains(covered, row.Principal) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b finding.UnexplainedDenials) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Principal, b.Principal),
			cmp.Compare(a.Action, b.Action))
	})
	return rows
}
