//go:build crosscheck

package crosscheck

import (
	"encoding/json"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/test/crosscheck/simulator"
)

// trial is one request and all that decides it, with what Holdfast is told of it.
type trial struct {
	simulator.Trial
	caller caller
	// given is the part of the context that Holdfast is told, with the keys that are absent. It works out the rest.
	given access.Context
}

// caller is who makes a request. Only a role or a user has an arn, which includes its path.
type caller struct {
	fact.Requester
	account, arn, session string
	tags                  map[string]string
}

// organizations gives each account's.
var organizations = map[string]string{home: "o-aaaaaaaaaa", away: "o-bbbbbbbbbb"}

// decide gives Holdfast's answer, with every link known.
func (t *trial) decide() access.Answer {
	g := access.Links{
		Caller: access.Identity{
			Policies: link(t.Policies...), Boundary: link(t.Boundary), ARN: t.caller.arn, Tags: t.caller.tags,
		},
		Target: access.Resource{Policy: link(t.ResourcePolicy), Account: t.Owner},
	}
	g.Organizations = map[string]access.Organization{}
	for account, id := range organizations {
		o := access.Organization{ID: id, Complete: true}
		if account == t.caller.account {
			o.SCPs = levels(t.SCPs)
		}
		if account == t.Owner {
			o.RCPs = levels(t.RCPs)
		}
		g.Organizations[account] = o
	}
	return access.Decide(g, access.Request{
		Principal: t.caller.Requester, Session: t.caller.session, Action: t.Action, Resource: t.Resource, Context: t.given,
	})
}

func link(texts ...json.RawMessage) access.Link {
	l := access.Whole()
	for _, text := range texts {
		if text == nil {
			continue
		}
		document, err := policy.Parse(string(text))
		if err != nil {
			panic(err) // a fault in the generator
		}
		l.Policies = append(l.Policies, access.Policy{Document: document})
	}
	return l
}

func levels(texts [][]json.RawMessage) []access.Link {
	var all []access.Link
	for _, level := range texts {
		all = append(all, link(level...))
	}
	return all
}

// String is the trial as the simulator gets it.
func (t *trial) String() string {
	text, _ := json.Marshal(t) // the generator writes only valid JSON
	return string(text)
}

// features says which of the things that the check must cover the trial has.
func (t *trial) features() map[string]bool {
	service, _, _ := strings.Cut(t.Action, ":")
	hasPolicy := t.ResourcePolicy != nil
	return map[string]bool{
		"a resource's policy":  hasPolicy && service != "kms" && service != "sts",
		"a key's policy":       hasPolicy && service == "kms",
		"a trust policy":       hasPolicy && service == "sts",
		"two accounts":         t.caller.account != "" && t.caller.account != t.Owner,
		"a service or a token": t.caller.account == "",
		"a boundary":           t.Boundary != nil,
		"SCPs":                 t.SCPs != nil,
		"RCPs":                 t.RCPs != nil,
		"a condition":          strings.Contains(t.String(), `"Condition"`),
	}
}
