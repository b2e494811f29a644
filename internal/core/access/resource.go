package access

import (
	"cmp"
	"regexp"
	"strings"

	"holdfast/internal/core/policy"
)

// matchResource compares one Resource pattern with the request's resource.
func (e *evaluation) matchResource(pattern string, hasVariables bool) truth {
	switch {
	case pattern == "*":
		return yes
	case e.Resource == "":
		return maybe
	case e.assumed != nil && pattern == e.Resource: // Diff asks about a pattern itself, variables and all
		return yes
	}
	sure := yes
	if hasVariables {
		pattern, sure = e.substitute(pattern)
	}
	if e.ByName {
		return min(sure, matchByName(pattern, e.Resource))
	}
	if hasWildType(pattern) && e.assumed == nil {
		sure = min(sure, maybe)
	}
	return min(sure, truthOf(matchARN(pattern, e.Resource)))
}

// secretSuffix matches the six random characters that Secrets Manager puts after a secret's name.
var secretSuffix = regexp.MustCompile(`-[A-Za-z0-9]{6}$`)

// matchByName compares a pattern with an ARN that lacks a secret's suffix, or an IAM resource's path. A name is
// unique in its account, so a pattern that spells the name out is taken to have the missing part right. One that
// picks by path, such as role/team/*, may or may not match.
func matchByName(pattern, resource string) truth {
	if strings.Contains(resource, ":secretsmanager:") {
		suffix := cmp.Or(secretSuffix.FindString(pattern), "-??????")
		return truthOf(matchARN(pattern, resource+suffix))
	}
	asGiven := truthOf(matchARN(pattern, resource))
	pathStart, pathEnd := strings.IndexByte(pattern, '/'), strings.LastIndexByte(pattern, '/')
	if pathStart == pathEnd {
		return asGiven
	}
	withoutPath := truthOf(matchARN(pattern[:pathStart]+pattern[pathEnd:], resource))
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

// arnSegments is how many parts an ARN has. The last may have colons of its own.
const arnSegments = 6

// matchARN matches the first five segments one by one, since a wildcard does not reach across their colons.
// A pattern that stops early with a wildcard covers the segments that it leaves out.
func matchARN(pattern, resource string) bool {
	for range arnSegments - 1 {
		wanted, restOfPattern, goesOn := strings.Cut(pattern, ":")
		if !goesOn {
			break
		}
		given, restOfResource, found := strings.Cut(resource, ":")
		if !found || !policy.Includes(wanted, given) {
			return false
		}
		pattern, resource = restOfPattern, restOfResource
	}
	return policy.Includes(pattern, resource)
}
