package advice

import "holdfast/internal/core/finding"

// Kinds lists the kinds that rules raise, in their order of precedence.
func Kinds() []finding.Kind { return finding.Kinds() }

// Restorable reports whether automatic restore may put back what a finding of a kind lost.
func Restorable(kind finding.Kind) bool {
	return kind == finding.CrossStackDetach || kind == finding.SelfErase
}
