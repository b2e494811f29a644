package policy

import (
	"cmp"
	"regexp"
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

// variable matches a policy variable, such as ${aws:username}.
var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// matchResource compares one Resource pattern with a request's resource.
func matchResource(pattern string, req Request, variables bool) truth {
	switch {
	case pattern == "*":
		return yes
	case req.Resource == "":
		return maybe
	case req.ByName:
		return matchByName(pattern, req.Resource, variables)
	default:
		return matchWhole(pattern, req.Resource, variables)
	}
}

// matchWhole compares a pattern with a resource whose whole ARN is known.
func matchWhole(pattern, resource string, variables bool) truth {
	switch {
	case variables && variable.MatchString(pattern):
		return min(maybe, truthOf(Match(variable.ReplaceAllString(pattern, "*"), resource)))
	case hasWildType(pattern):
		return min(maybe, truthOf(matchARN(pattern, resource)))
	default:
		return truthOf(matchARN(pattern, resource))
	}
}

// secretSuffix matches the six random characters that Secrets Manager puts after a secret's name.
var secretSuffix = regexp.MustCompile(`-[A-Za-z0-9]{6}$`)

// matchByName compares a pattern with an ARN that lacks a secret's suffix, or an IAM resource's path. A name is
// unique in its account, so a pattern that spells the name out is taken to have the missing part right. One that
// picks by path, such as role/team/*, may or may not match.
func matchByName(pattern, resource string, variables bool) truth {
	if strings.Contains(resource, ":secretsmanager:") {
		suffix := cmp.Or(secretSuffix.FindString(pattern), "-??????")
		return matchWhole(pattern, resource+suffix, variables)
	}
	asGiven := matchWhole(pattern, resource, variables)
	pathStart, pathEnd := strings.IndexByte(pattern, '/'), strings.LastIndexByte(pattern, '/')
	if pathStart == pathEnd {
		return asGiven
	}
	withoutPath := matchWhole(pattern[:pathStart]+pattern[pathEnd:], resource, variables)
	if strings.ContainsAny(pattern[pathEnd:], "*?") {
		withoutPath = min(maybe, withoutPath)
	}
	return max(asGiven, withoutPath)
}

// hasWildType reports whether an ARN has a wildcard in its resource type, as in ro*/admin. AWS does not support one
// there, so what it matches is not certain. An S3 object's ARN has a bucket in that place, and no type.
func hasWildType(pattern string) bool {
	parts := strings.SplitN(pattern, ":", 6)
	if len(parts) < 6 {
		return false
	}
	service, region, account, resource := parts[2], parts[3], parts[4], parts[5]
	if service == "s3" && region == "" && account == "" {
		return false
	}
	end := strings.IndexAny(resource, "/:")
	return end >= 0 && strings.ContainsAny(resource[:end], "*?")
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
