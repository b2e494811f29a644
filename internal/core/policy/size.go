package policy

import (
	"unicode"

	"holdfast/internal/core/fact"
)

// IAM's limits on a managed policy: the Size of its text, and how many versions it keeps.
const (
	MaxManagedSize = 6144
	MaxVersions    = 5
)

// MaxInlineSize is IAM's limit on the Size of all of a holder's inline policies together.
func MaxInlineSize(h fact.Holder) int {
	return map[string]int{fact.Role: 10240, fact.Group: 5120, fact.User: 2048}[h.Kind()]
}

// Size measures a text as IAM does, in characters other than white space.
func Size(text string) int {
	size := 0
	for _, c := range Plain(text) {
		if !unicode.IsSpace(c) {
			size++
		}
	}
	return size
}
