package inventory

import (
	"fmt"

	"holdfast/internal/core/finding"
)

// Unread is a read that gave no answer. Whatever it was for is unknown, and never absent.
type Unread struct {
	What string
	// Action is the IAM action of the call. Reason is AWS's error code, or a few words of ours. It is never AWS's own
	// message, which could quote anything.
	Action, Reason string
	// Throttled means that AWS's limits, or the time, cut the read short.
	Throttled bool `json:",omitempty"`
}

// Explain words some failed reads, in one sentence for each action and reason.
func Explain(unread []Unread) []string {
	type cause struct{ action, reason string }
	var causes []cause
	what := map[cause][]string{}
	for _, u := range unread {
		c := cause{u.Action, u.Reason}
		if what[c] == nil {
			causes = append(causes, c)
		}
		what[c] = append(what[c], u.What)
	}
	var sentences []string
	for _, c := range causes {
		sentence := fmt.Sprintf("Not read, and so not known: %s (%s: %s).", finding.List(what[c], 3), c.action, c.reason)
		sentences = append(sentences, finding.OneLine(sentence))
	}
	return sentences
}
