package access

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
)

// PrincipalTag starts the condition key of each of a caller's tags.
const PrincipalTag = "aws:principaltag/"

// valuesOf returns a condition key's values, and whether they are known. The key is in lower case.
func (e *evaluation) valuesOf(key string) ([]string, bool) {
	if values, given := e.Context[key]; given {
		return values, true
	}
	value, isAbsent := e.derive(key)
	if value == "" {
		return nil, isAbsent
	}
	return []string{value}, true
}

// derive works out a key from who asks for what. The value is empty if the key is absent, or is not known.
func (e *evaluation) derive(key string) (value string, isAbsent bool) {
	if tag, isTag := strings.CutPrefix(key, PrincipalTag); isTag {
		return e.identity.Tags[tag], false // a session can have tags that its role lacks
	}
	resource, _ := fact.ParseARN(e.Resource)
	issuer := strings.ToLower(issuerOf(e.Principal.Provider))
	switch key {
	case "aws:securetransport":
		return "true", false
	case "aws:requestedregion":
		return literal(resource.Region), false
	case "aws:resourceaccount":
		return literal(cmp.Or(resource.Account, e.Owner)), false
	case "aws:resourceorgid":
		return e.owners.ID, false
	case issuer + ":sub":
		return e.Principal.Subject, false
	case issuer + ":aud":
		return e.Principal.Audience, false
	default:
		return e.deriveFromCaller(key)
	}
}

// literal is a part of an ARN, or "" if that is a pattern.
func literal(part string) string {
	if strings.ContainsAny(part, "*?$") {
		return ""
	}
	return part
}

func (e *evaluation) deriveFromCaller(key string) (value string, isAbsent bool) {
	caller := e.Principal
	isService := caller.Service != ""
	holder, _ := fact.HolderOfARN(caller.ARN)
	switch key {
	case "aws:principalarn":
		return cmp.Or(e.identity.ARN, caller.ARN), isService
	case "aws:principalaccount":
		return e.account(), isService
	case "aws:principalorgid":
		return e.callers.ID, isService
	case "aws:principalisawsservice":
		return strconv.FormatBool(isService), false
	case "aws:principalservicename":
		return caller.Service, caller.ARN != ""
	case "aws:principaltype":
		return map[string]string{fact.Role: "AssumedRole", fact.User: "User"}[holder.Kind()], false
	case "aws:username":
		if holder.Kind() == fact.User {
			return holder.Name(), false
		}
		return "", holder.Kind() == fact.Role
	default:
		return "", false
	}
}

// variable matches a policy variable, such as ${aws:username} or ${aws:PrincipalTag/team, 'none'}.
var variable = regexp.MustCompile(`\$\{([^},]*)(?:,\s*'([^']*)')?\s*\}`)

// substitute fills in a pattern's variables, and says how sure a match of the result is. One that is not known becomes a
// wildcard, and a match is then only possible. One that is absent, and has no default, lets nothing match.
func (e *evaluation) substitute(pattern string) (string, truth) {
	if !strings.Contains(pattern, "${") {
		return pattern, yes
	}
	sure := yes
	filled := variable.ReplaceAllStringFunc(pattern, func(text string) string {
		parts := variable.FindStringSubmatch(text)
		key, hasDefault := strings.ToLower(strings.TrimSpace(parts[1])), strings.Contains(text, "'")
		values, known := e.valuesOf(key)
		switch {
		case key == "$":
			return key
		case key == "*" || key == "?": // it stands for that very character, which a pattern cannot say
			sure = min(sure, truthOf(e.mentions(key)), maybe)
			return key
		case !known:
			sure = min(sure, maybe)
			return "*"
		case len(values) == 1:
			return values[0]
		default:
			sure = min(sure, truthOf(len(values) == 0 && hasDefault))
			return parts[2]
		}
	})
	return filled, sure
}

// mentions reports whether the request's resource, or any value in its context, has some text in it.
func (e *evaluation) mentions(text string) bool {
	for _, values := range e.Context {
		if strings.Contains(strings.Join(values, " "), text) {
			return true
		}
	}
	return strings.Contains(e.Resource, text)
}
