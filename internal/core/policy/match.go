package policy

import (
	"strings"
	"unicode/utf8"
)

// Match reports whether text fits a pattern in which * is any run of characters and ? is any one.
//
// It goes through both from the left. At a mismatch it returns to the latest *, and lets that take one more character.
func Match(pattern, text string) bool {
	width := func(at int) int {
		_, n := utf8.DecodeRuneInString(text[at:])
		return n
	}
	p, t := 0, 0           // how much of the pattern and of the text is matched
	star, starEnd := -1, 0 // where the latest * is, and where the text that it takes ends
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, starEnd = p, t
			p++
		case p < len(pattern) && pattern[p] == '?':
			p, t = p+1, t+width(t)
		case p < len(pattern) && pattern[p] == text[t]:
			p, t = p+1, t+1
		case star >= 0:
			starEnd += width(starEnd)
			p, t = star+1, starEnd
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// MatchFold is Match without regard to letter case.
func MatchFold(pattern, text string) bool {
	return Match(strings.ToLower(pattern), strings.ToLower(text))
}

// Includes reports whether one pattern is certain to match all that another does. A plain text is a pattern too.
func Includes(wide, narrow string) bool {
	if wide == narrow {
		return true
	}
	// Match would take a * for the one character that a ? wants, and it stands for any number.
	isDoubtful := strings.Contains(wide, "?") && strings.Contains(narrow, "*")
	return !isDoubtful && Match(wide, narrow)
}
