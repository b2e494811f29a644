package policy

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// Match reports whether text fits a pattern in which * is any run of characters and ? is any one.
func Match(pattern, text string) bool {
	width := func(at int) int { _, n := utf8.DecodeRuneInString(text[at:]); return n }
	i, j, star, resume := 0, 0, -1, 0
	for j < len(text) {
		switch {
		case i < len(pattern) && pattern[i] == '*':
			star, resume = i, j
			i++
		case i < len(pattern) && pattern[i] == '?':
			i, j = i+1, j+width(j)
		case i < len(pattern) && pattern[i] == text[j]:
			i, j = i+1, j+1
		case star >= 0:
			resume += width(resume)
			i, j = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[i:], "*") == ""
}

// MatchFold is Match without regard to letter case.
func MatchFold(pattern, text string) bool {
	return Match(strings.ToLower(pattern), strings.ToLower(text))
}

// truth is three-valued logic, ordered so that "and" is min and "or" is max.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func (t truth) not() truth { return yes - t }

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func anyOf(patterns []string, test func(string) truth) truth {
	result := no
	for _, p := range patterns {
		result = max(result, test(p))
	}
	return result
}

var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// matchResource compares one Resource pattern with a request's resource, which is empty if it is not known.
func matchResource(pattern, resource string, variables bool) truth {
	switch {
	case pattern == "*":
		return yes
	case resource == "":
		return maybe
	case variables && variable.MatchString(pattern):
		return min(maybe, truthOf(Match(variable.ReplaceAllString(pattern, "*"), resource)))
	case wildType(pattern):
		return min(maybe, truthOf(matchARN(pattern, resource)))
	default:
		return truthOf(matchARN(pattern, resource))
	}
}

// wildType reports whether an ARN has a wildcard in its resource type, as in ro*/admin. AWS does not support one
// there, so what it matches is not certain. An S3 object's ARN has a bucket in that place, and no type.
func wildType(pattern string) bool {
	p := strings.SplitN(pattern, ":", 6)
	if len(p) < 6 || p[2] == "s3" && p[3]+p[4] == "" {
		return false
	}
	end := strings.IndexAny(p[5], "/:")
	return end >= 0 && strings.ContainsAny(p[5][:end], "*?")
}

// matchARN matches the first five segments one by one, since a wildcard does not reach across their colons.
// A pattern that stops early with a wildcard covers the segments that it leaves out.
func matchARN(pattern, resource string) bool {
	p := strings.SplitN(pattern, ":", 6)
	r := strings.SplitN(resource, ":", len(p))
	if len(p) != len(r) {
		return false
	}
	for i := range p {
		if !Match(p[i], r[i]) {
			return false
		}
	}
	return true
}
