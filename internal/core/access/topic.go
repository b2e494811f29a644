package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// A topic is something that both a statement and a request must have for one to bear on the other: an action or its service
// in a principal's policy, and a principal or its account in a resource's. Whoever has many texts and many requests files
// the texts by topic, and so need not decide every pair.

// AnyTopic is every request's.
const AnyTopic = "*"

// TopicsOf lists the topics of a text. One that is not known has AnyTopic.
func TopicsOf(d *policy.Document) []string {
	if d == nil {
		return []string{AnyTopic}
	}
	var topics []string
	for _, s := range d.Statements {
		switch {
		case len(s.Principal) > 0:
			topics = append(topics, principalTopics(s.Principal)...)
		case len(s.NotPrincipal) > 0, len(s.NotAction) > 0:
			topics = append(topics, AnyTopic)
		default:
			for _, action := range s.Action {
				topics = append(topics, actionTopic(action))
			}
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// Topics lists the request's topics.
func (r Request) Topics() []string {
	named := policy.Principal{"AWS": {r.Principal.ARN}, "Service": {r.Principal.Service}, "Federated": {r.Principal.Provider}}
	return append(principalTopics(named), AnyTopic, strings.ToLower(r.Action), r.service(), r.account())
}

func actionTopic(pattern string) string {
	service := Request{Action: pattern}.service()
	switch {
	case literal(service) == "":
		return AnyTopic
	case literal(pattern) == "":
		return service
	default:
		return strings.ToLower(pattern)
	}
}

func principalTopics(named policy.Principal) []string {
	var topics []string
	for _, name := range named["AWS"] {
		topics = append(topics, strings.ToLower(fact.PlainARN(policy.AccountOf(name))))
	}
	for _, name := range named["Service"] {
		first, _, _ := strings.Cut(name, ".")
		topics = append(topics, first+".amazonaws.com")
	}
	for _, name := range named["Federated"] {
		topics = append(topics, issuerOf(name))
	}
	return topics
}
