package access

import (
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// narrowestAllow writes the statement that a link needs for the request: one action, on one resource, for one caller.
// It keeps the conditions of the nearest miss, which may be nil. It is nil where a statement would get round a guard,
// or where a name from a log would act as a pattern.
func (e *evaluation) narrowestAllow(layer fact.Layer, near *miss) *policy.Statement {
	resources := e.resourcesToAllow(near)
	if resources == nil || literal(e.Action) == "" || near != nil && near.isGuard {
		return nil
	}
	s := policy.Allow([]string{e.Action}, resources)
	if near != nil {
		s.Condition = near.Statement.Condition
	}
	if layer != fact.ResourceLayer {
		return &s
	}
	switch target, _ := e.Target(); target.Holder.Kind() {
	case fact.Role, fact.Repository:
		s.Resource = nil
	case fact.Key, fact.Secret: // in their own policies, * means just themselves
		s.Resource = []string{"*"}
	}
	return e.forCaller(s, near)
}

// resourcesToAllow is the request's own resource. An S3 object's key is seldom asked for twice, so it stands for its
// bucket's objects, unless the nearest miss is kept to some of those.
func (e *evaluation) resourcesToAllow(near *miss) []string {
	target, isTarget := e.Target()
	bucket, _, isObject := strings.Cut(e.Resource, "/")
	if isTarget && target.Holder.Kind() == fact.Bucket && isObject && literal(bucket) != "" {
		isSomeObjects := func(pattern string) bool { return strings.HasPrefix(pattern, bucket+"/") && pattern != bucket+"/*" }
		if near == nil || !slices.ContainsFunc(near.Statement.Resource, isSomeObjects) {
			return []string{bucket + "/*"}
		}
	}
	if e.Resource != "*" && literal(e.Resource) == "" {
		return nil
	}
	return (&fact.Denial{Resource: e.Resource, ByName: e.ByName}).Resources()
}

// forCaller gives a statement of a resource's policy its principal. An AWS service and a token's issuer act for others
// too, so they are named only as the nearest miss names them, under its conditions. A role may trust a new service.
func (e *evaluation) forCaller(s policy.Statement, near *miss) *policy.Statement {
	kind, name := e.principalInPolicy()
	target, _ := e.Target()
	isNamed := near != nil && near.But != finding.ButPrincipal
	isTrustedService := e.Principal.Service != "" && target.Holder.Kind() == fact.Role
	if literal(name) == "" || e.Principal.ARN == "" && !isNamed && !isTrustedService {
		return nil
	}
	s.Principal = policy.Principal{kind: {name}}
	if e.Principal.Provider == "" {
		return &s
	}
	// A record may give the issuer as a host, where a policy needs its ARN.
	isIssuer := func(arn string) bool { return issuerOf(arn) == issuerOf(name) }
	s.Principal[kind] = keep(near.Statement.Principal[kind], isIssuer)
	if literal(e.Principal.Subject) == "" || len(s.Principal[kind]) == 0 {
		return nil
	}
	s.Condition = withOnly(s.Condition, issuerOf(name)+":sub", e.Principal.Subject)
	return &s
}

// withOnly copies a condition, with one value of a key in place of all its tests of that key.
func withOnly(c policy.Condition, key, value string) policy.Condition {
	var narrowed policy.Condition
	for _, operator := range slices.Sorted(maps.Keys(c)) {
		for other, values := range c[operator] {
			if !strings.EqualFold(other, key) {
				narrowed = narrowed.And(operator, other, values)
			}
		}
	}
	return narrowed.And("StringEquals", key, []string{value})
}
