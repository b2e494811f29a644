package advice

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
)

// This file has the commands that mend a resource's policy, a workload's link, or a part of an access entry.

// mendResource gives one of the commands that a resource's kind has. It gives none if that is nil.
func (w *writer) mendResource(u *finding.Undo, command func(service.Mend) service.Command, m service.Mend) {
	if command == nil {
		return
	}
	m.Name, m.Alias, m.ARN = u.Holder.Name(), u.Grant.Alias(), u.ARN
	c := command(m)
	text := strings.TrimSpace(w.on(u, c.Words) + " " + c.Switch)
	switch {
	case c.LookupOption != "":
		text += " " + c.LookupOption + ` "$(` + w.on(u, c.Lookup) + `)"`
	case c.Lookup != nil:
		text += " $(" + w.on(u, c.Lookup) + ")"
	}
	if c.Warning == "" {
		w.command(text)
		return
	}
	w.warn("%s", c.Warning)
	w.irreversible(text)
}

// on quotes a call on a resource, in the resource's region.
func (w *writer) on(u *finding.Undo, words []string) string {
	arn, _ := fact.ParseARN(u.ARN)
	return w.shell(inRegion(fact.Cluster{Region: arn.Region}, append([]string{"aws"}, words...))...)
}

// resourceKind describes a holder's kind. One that is no resource, or that a later release stored, has no commands or
// types.
func resourceKind(h fact.Holder) *service.Kind {
	return cmp.Or(service.KindNamed(h.Kind()), &service.Kind{Service: &service.Service{}})
}

func (w *writer) putResourcePolicy(_ string, u *finding.Undo) {
	if text := compact(u.Text); text != "" {
		w.mendResource(u, resourceKind(u.Holder).PutPolicy, service.Mend{Policy: text})
	}
}

// addPermission puts one statement back with the call that had made it.
func (w *writer) addPermission(_ string, u *finding.Undo) {
	document := policy.Read(u.Text)
	if document == nil {
		return
	}
	s := &document.Statements[0]
	p := service.Permission{
		ID: strings.TrimPrefix(s.Sid, u.Grant.Alias()+":"), Actions: s.Action, Principals: principalsOf(s),
		Conditions: service.Conditions{},
	}
	for operator, keys := range s.Condition {
		for key, values := range keys {
			p.Conditions.Add(operator, key, values)
		}
	}
	w.mendResource(u, resourceKind(u.Holder).AddStatement, service.Mend{Permission: p})
}

func (w *writer) setRole(_ string, u *finding.Undo) {
	if u.Role != "" {
		w.mendResource(u, resourceKind(u.Holder).SetRole, service.Mend{Role: u.Role, TaskDefinition: u.Via})
	}
}

func (w *writer) associateRole(_ string, u *finding.Undo) {
	if u.Role == "" || u.Via == fact.SameRole { // the log does not show which
		return
	}
	if u.Holder.Kind() != fact.Addon {
		namespace, name, _ := strings.Cut(u.Holder.Name(), "/")
		words := []string{
			"create-pod-identity-association", "--cluster-name", u.Cluster.Name,
			"--namespace", namespace, "--service-account", name, "--role-arn", cmp.Or(u.Via, u.Role),
		}
		if u.Via != "" {
			words = append(words, "--target-role-arn", u.Role)
		}
		w.command(w.eks(u.Cluster, words...))
		return
	}
	type association struct {
		ServiceAccount string `json:"serviceAccount"`
		RoleARN        string `json:"roleArn"`
	}
	list, _ := json.Marshal([]association{{u.Grant.Name(), u.Role}}) // strings cannot fail
	w.say("This sets the whole list of %s, so add any other association that it should have.", u.Holder)
	w.command(w.eks(u.Cluster, "update-addon", "--cluster-name", u.Cluster.Name, "--addon-name", u.Holder.Name(),
		"--pod-identity-associations", string(list)))
}

// kubectl quotes a call on a service account. The name comes after a bare --, so that it cannot be an option.
func (w *writer) kubectl(verb string, account fact.Holder, rest ...string) string {
	namespace, name, _ := strings.Cut(account.Name(), "/")
	options := w.shell("kubectl", verb, "serviceaccount", "--namespace", namespace)
	return options + " -- " + w.shell(append([]string{name}, rest...)...)
}

func (w *writer) annotate(_ string, u *finding.Undo) {
	switch {
	case u.Role == "":
	case u.Holder.Kind() == fact.Addon:
		w.command(w.eks(u.Cluster, "update-addon", "--cluster-name", u.Cluster.Name, "--addon-name", u.Holder.Name(),
			"--service-account-role-arn", u.Role))
	default:
		w.command(w.kubectl("annotate", u.Holder, "eks.amazonaws.com/role-arn="+u.Role))
	}
}

func (w *writer) createAccount(account string, u *finding.Undo) {
	w.command(w.kubectl("create", u.Holder))
	w.annotate(account, u)
}

func (w *writer) entryPart(part *finding.EntryPart) {
	entry := []string{"--cluster-name", part.Cluster.Name, "--principal-arn", part.ARN}
	if part.Policy == nil {
		groups, _ := json.Marshal(part.Groups) // strings cannot fail
		w.command(w.eks(part.Cluster,
			slices.Concat([]string{"update-access-entry"}, entry, []string{"--kubernetes-groups", string(groups)})...))
		return
	}
	scope, _ := json.Marshal(fact.AccessScope{Type: part.Policy.Scope, Namespaces: part.Policy.Namespaces})
	w.command(w.eks(part.Cluster, slices.Concat([]string{"associate-access-policy"}, entry,
		[]string{"--policy-arn", part.Policy.ARN, "--access-scope", string(scope)})...))
}
