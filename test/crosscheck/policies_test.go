//go:build crosscheck

package crosscheck

import (
	"encoding/json"
	"slices"
	"strings"
)

// addPolicies gives the trial each link that its caller and its resource can have, or leaves it out by chance.
func (g generator) addPolicies() {
	t := g.t
	if g.service.needsPolicy || g.service.hasPolicy && (t.Owner != t.caller.account || g.oneIn(2)) {
		t.ResourcePolicy = g.document(g.resourceStatement)
	}
	if g.oneIn(4) {
		for range 1 + g.IntN(2) {
			t.RCPs = append(t.RCPs, []json.RawMessage{g.document(g.rcpStatement)})
		}
	}
	if t.caller.account == "" {
		return
	}
	for range g.IntN(4) {
		t.Policies = append(t.Policies, g.document(g.statement))
	}
	if g.oneIn(4) {
		t.Boundary = g.document(g.statement)
	}
	if g.oneIn(4) {
		for range 1 + g.IntN(3) {
			t.SCPs = append(t.SCPs, g.scpLevel())
		}
	}
}

const fullAccess = `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}`

func (g generator) scpLevel() []json.RawMessage {
	var level []json.RawMessage
	if !g.oneIn(4) {
		level = append(level, json.RawMessage(fullAccess))
	}
	if len(level) == 0 || g.oneIn(2) {
		level = append(level, g.document(g.statement))
	}
	return level
}

func (g generator) document(statement func() string) json.RawMessage {
	var statements []string
	for range 1 + g.IntN(3) {
		statements = append(statements, statement())
	}
	return json.RawMessage(`{"Version":"2012-10-17","Statement":` + g.oneOrMany(statements) + `}`)
}

// oneOrMany writes a list of JSON values, and half of the lists of one as the bare value.
func (g generator) oneOrMany(values []string) string {
	if len(values) == 1 && g.oneIn(2) {
		return values[0]
	}
	return "[" + strings.Join(values, ",") + "]"
}

// values writes one to three strings.
func (g generator) values(value func() string) string {
	var values []string
	for range 1 + g.IntN(3) {
		values = append(values, `"`+value()+`"`)
	}
	return g.oneOrMany(values)
}

// element writes one element of a statement, and at times its opposite, such as NotAction.
func (g generator) element(name string, value func() string) string {
	if g.oneIn(6) {
		name = "Not" + name
	}
	return `,"` + name + `":` + g.values(value)
}

func (g generator) actions(s service) string {
	return g.element("Action", func() string { return g.action(g.pick(s.actions...)) })
}

func (g generator) resources(s service) string {
	return g.element("Resource", func() string { return g.resource(g.ownResource(s)) })
}

func (g generator) effect() string {
	return `{"Effect":"` + g.pick("Allow", "Allow", "Allow", "Allow", "Allow", "Allow", "Allow", "Deny") + `"`
}

// statement is one for an identity policy, a boundary or an SCP.
func (g generator) statement() string {
	about := g.service
	if g.oneIn(5) {
		about = services[g.IntN(len(services))]
	}
	return g.effect() + g.actions(about) + g.resources(about) + g.condition(4) + "}"
}

func (g generator) resourceStatement() string {
	effect := g.effect()
	isTrust := slices.Contains(g.service.actions, assumeWithToken)
	text := effect + g.principals(strings.Contains(effect, "Deny") && !isTrust) + g.actions(g.service)
	if !isTrust {
		text += g.resources(g.service)
	}
	return text + g.condition(3) + "}"
}

// rcpStatement keeps to what an RCP may say: it denies everyone some actions that it lists by service.
func (g generator) rcpStatement() string {
	about := g.service
	if !about.hasRCPs {
		about = services[0]
	}
	actions := g.values(func() string {
		service, name, _ := strings.Cut(g.pick(about.actions...), ":")
		return service + ":" + g.pick(name, g.wildcard(name))
	})
	return `{"Effect":"Deny","Principal":"*","Action":` + actions + g.resources(about) + g.condition(1) + "}"
}

// principals writes a Principal or, at times, a NotPrincipal. AWS takes that only in a Deny, and in no trust policy.
func (g generator) principals(mayNegate bool) string {
	c := g.t.caller
	if g.oneIn(6) {
		return `,"Principal":` + g.pick(`"*"`, `{"AWS":"*"}`)
	}
	own := c.arn
	if own == "" {
		own = iamARN(home, "role/app")
	}
	listed := `"AWS":` + g.values(func() string {
		return g.pick(own, own, home, iamARN(home, "root"), away, iamARN(away, "role/app"), iamARN(home, "role/other"),
			sessionARN(home, "app", "one"), iamARN(home, "user/ana"))
	})
	switch {
	case c.Provider != "" && !g.oneIn(4):
		listed = `"Federated":"` + g.pick(c.Provider, c.Provider, iamARN(g.t.Owner, "oidc-provider/gitlab.com")) + `"`
	case c.Service != "" || g.oneIn(8):
		listed += `,"Service":` + g.values(func() string { return g.pick("sns.amazonaws.com", "events.amazonaws.com") })
	}
	if mayNegate && g.oneIn(3) {
		return `,"NotPrincipal":{` + listed + `}`
	}
	return `,"Principal":{` + listed + `}`
}

func (g generator) action(action string) string {
	service, name, _ := strings.Cut(action, ":")
	return g.pick(action, action, strings.ToLower(action), strings.ToUpper(action),
		service+":"+g.wildcard(name), service+":"+g.wildcard(name), g.pick(service+":*", "*"))
}

func (g generator) resource(resource string) string {
	parts := strings.SplitN(resource, ":", 6)
	if len(parts) < 6 {
		return g.pick("*", "arn:aws:ec2:*:*:instance/*")
	}
	switch g.IntN(9) {
	case 0:
		return "*"
	case 1:
		parts[5] = strings.ToUpper(parts[5])
	case 2:
		parts[5] = strings.Replace(parts[5], "ana", g.variable(), 1)
	case 3:
		parts[1] = g.pick("aws", "*")
		parts[3] = g.pick(parts[3], "*", "eu-*", "us-????-1")
		parts[4] = g.pick(parts[4], "*", home, away)
	case 4, 5, 6:
		parts[5] = g.wildcard(parts[5])
	}
	return strings.Join(parts, ":")
}

// wildcard puts * or ? in place of part of a text. Some results no longer match it.
func (g generator) wildcard(text string) string {
	i := g.IntN(len(text))
	j := i + g.IntN(len(text)-i)
	return g.pick("*", text[:i]+"*", "*"+text[i:], text[:i]+"*"+text[j:],
		text[:i]+"?"+text[i+1:], text[:i]+"?"+text[j:])
}

func (g generator) variable() string {
	return g.pick("${aws:username}", "${aws:PrincipalTag/team}", "${aws:PrincipalTag/stage, 'ana'}")
}
