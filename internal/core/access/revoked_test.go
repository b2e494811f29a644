package access

import (
	"slices"
	"testing"

	"holdfast/internal/core/fact"
)

func TestRevoked(t *testing.T) {
	const theirQueue = "arn:aws:sqs:eu-west-1:" + partner + ":jobs"
	all := allow("*", "*")
	own, none, unread := link(t, all), link(t), Whole(Policy{Name: "unseen"})
	byName, byAccount := link(t, to(appRole, all)), link(t, to(account, all))
	inPart := func(l Link) Link { return Link{Policies: l.Policies} }
	graph := func(own, boundary, target Link) Links {
		return Links{Caller: Identity{Policies: own, Boundary: boundary}, Target: Resource{Policy: target}}
	}
	const identity, boundary, resource = fact.IdentityLayer, fact.BoundaryLayer, fact.ResourceLayer
	sure := func(layer fact.Layer) Cause { return Cause{Layer: layer, Policy: "p0", IsSure: true} }
	for name, c := range map[string]struct {
		resource      string
		before, after Links
		want          []Cause
	}{
		"its own policy goes":       {queue, graph(own, none, none), graph(none, none, none), []Cause{sure(identity)}},
		"the queue still names it":  {queue, graph(own, none, byName), graph(none, none, byName), nil},
		"its own policy still does": {queue, graph(own, none, byName), graph(own, none, none), nil},
		"it was refused already":    {theirQueue, graph(own, none, none), graph(none, none, none), nil},
		"both go": {
			queue, graph(own, none, byName), graph(none, none, none), []Cause{sure(identity), sure(resource)},
		},
		"the queue names only its account": {
			queue, graph(none, none, byName), graph(none, none, byAccount), []Cause{sure(resource)},
		},
		"a boundary caps what the queue gave": {
			queue, graph(none, none, byName), graph(none, link(t, allow("s3:*", "*")), byName), []Cause{sure(boundary)},
		},
		"it may have other policies": {
			queue, graph(inPart(own), none, none), graph(Link{}, none, none), []Cause{{Layer: identity, Policy: "p0"}},
		},
		"an unread policy goes": {
			queue, graph(unread, none, none), graph(none, none, none),
			[]Cause{{Layer: identity, Policy: "unseen", WasUnread: true}},
		},
		"a stranger is dropped": {
			theirQueue, graph(Link{}, Link{}, byName), graph(Link{}, Link{}, none), []Cause{sure(resource)},
		},
		"a stranger's account is named in its place": {
			theirQueue, graph(Link{}, Link{}, byName), graph(Link{}, Link{}, byAccount), nil,
		},
		"the one statement that is known goes": {
			theirQueue, graph(own, none, inPart(byName)), graph(own, none, Link{}), []Cause{{Layer: resource, Policy: "p0"}},
		},
	} {
		got := Revoked(c.before, c.after, Request{Principal: app, Action: "sqs:SendMessage", Resource: c.resource})
		if !slices.Equal(got.Causes, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got.Causes, c.want)
		}
	}
}
