package advice

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// iam quotes a call on a holder: iam("attach", role, "policy") is attach-role-policy --role-name NAME.
func (w *writer) iam(verb string, h fact.Holder, noun string, rest ...string) string {
	words := []string{"aws", "iam", verb + "-" + h.Kind() + "-" + noun, "--" + h.Kind() + "-name", h.Name()}
	return w.shell(append(words, rest...)...)
}

// compact writes a document on one line. It is empty for text that is not a policy.
func compact(document string) string {
	var out bytes.Buffer
	if policy.Read(document) == nil || json.Compact(&out, []byte(policy.Plain(document))) != nil {
		return ""
	}
	return printableJSON(out.String())
}

// undoChange gives the commands that put an edge, or a managed policy's text, back as it was.
func (w *writer) undoChange(account string, u *finding.Undo) {
	if u.BringsBack {
		w.say("No command is given, since to undo this would also bring back what a later change removed. Add just " +
			"what is needed.")
		return
	}
	if u.Deleted != "" && !w.recreate(u) {
		return
	}
	regrant := regrants[u.Grant.Type()]
	switch {
	case u.Imposed:
		w.takeBack(u)
	case u.Holder == "":
		w.revertPolicy(u)
	case regrant != nil:
		regrant(w, account, u)
	}
}

// regrants holds, for each type of edge, what writes the command that puts one back. A type with no row gets none.
var regrants = map[*fact.EdgeType]func(w *writer, account string, u *finding.Undo){
	fact.Attachment:          (*writer).attach,
	fact.InlinePolicy:        (*writer).putInline,
	fact.Membership:          (*writer).addToGroup,
	fact.TrustPolicy:         (*writer).resetTrust,
	fact.PermissionsBoundary: (*writer).resetBoundary,
	fact.ResourcePolicy:      (*writer).putResourcePolicy,
	fact.Statement:           (*writer).addPermission,
	fact.ExecutionRole:       (*writer).setRole,
	fact.TaskRole:            (*writer).setRole,
	fact.PodIdentity:         (*writer).associateRole,
	fact.IRSA:                (*writer).annotate,
	fact.AccountObject:       (*writer).createAccount,
	fact.InstanceProfile:     (*writer).addToProfile,
}

func (w *writer) attach(_ string, u *finding.Undo) {
	w.command(w.iam("attach", u.Holder, "policy", "--policy-arn", string(u.Grant)))
}

// takeBack removes a policy that brought a Deny. What else it allowed goes with it, so that is left to a person.
func (w *writer) takeBack(u *finding.Undo) {
	var command string
	switch {
	case u.Grant.IsManaged():
		command = w.iam("detach", u.Holder, "policy", "--policy-arn", string(u.Grant))
	case u.Grant.IsInline():
		command = w.iam("delete", u.Holder, "policy", "--policy-name", u.Grant.Name())
	case u.Grant.IsGroup():
		command = w.shell("aws", "iam", "remove-user-from-group", "--user-name", u.Holder.Name(),
			"--group-name", u.Grant.Name())
	default:
		return
	}
	w.warn("This takes the whole of %s off %s, with whatever it allows and whatever else it denies.",
		u.Grant.Short(), u.Holder)
	w.irreversible(command)
}

func (w *writer) addToGroup(_ string, u *finding.Undo) {
	w.command(w.shell("aws", "iam", "add-user-to-group", "--user-name", u.Holder.Name(), "--group-name", u.Grant.Name()))
}

func (w *writer) addToProfile(_ string, u *finding.Undo) {
	w.command(w.shell("aws", "iam", "add-role-to-instance-profile",
		"--instance-profile-name", u.Grant.Name(), "--role-name", u.Holder.Name()))
}

// recreate gives the command that makes a deleted policy again, and reports whether it could. The command looks
// first, since each holder of the policy has it in its own mend.
func (w *writer) recreate(u *finding.Undo) bool {
	text := compact(u.Text)
	if u.Deleted != u.Policy || u.Holder == "" || text == "" {
		w.say("%s has since been deleted, and the log does not show enough to make it again. Deploy the stack that "+
			"had created it.", u.Deleted)
		return false
	}
	arn, _ := fact.ParseARN(u.Policy)
	name := fact.Grant(u.Policy).Name()
	path := strings.TrimSuffix(strings.TrimPrefix(arn.Resource, "policy"), name)
	exists := w.shell("aws", "iam", "get-policy", "--policy-arn", u.Policy) + " >/dev/null 2>&1"
	create := w.shell("aws", "iam", "create-policy", "--policy-name", name, "--path", path, "--policy-document", text)
	w.say("%s has since been deleted, so it must be created again, with the text that it had.", u.Policy)
	w.command(exists + " ||\n" + create)
	return true
}

// revertPolicy makes a managed policy's earlier text its default again. Choosing the old version needs no room, and
// Terraform leaves a policy with all five of its versions used.
func (w *writer) revertPolicy(u *finding.Undo) {
	arn := string(u.Grant)
	if u.Version != "" {
		w.command(w.shell("aws", "iam", "set-default-policy-version", "--policy-arn", arn, "--version-id", u.Version))
		return
	}
	text := compact(u.Text)
	if text == "" {
		return
	}
	create := w.shell("aws", "iam", "create-policy-version", "--policy-arn", arn, "--policy-document", text)
	if u.Full {
		const oldestOfFive = "Versions[4] && sort_by(Versions[?!IsDefaultVersion], &CreateDate)[0].VersionId"
		find := w.shell("aws", "iam", "list-policy-versions", "--policy-arn", arn,
			"--query", oldestOfFive, "--output", "text")
		remove := w.shell("aws", "iam", "delete-policy-version", "--policy-arn", arn) + ` --version-id "$oldest"`
		w.warn("IAM keeps at most five versions of a policy. If %s has five, this deletes the oldest that is not the "+
			"default, which cannot be undone.", u.Grant.Name())
		w.irreversible(allOf("oldest=$("+find+")", `if [ "$oldest" != None ]; then `+remove+"; fi"))
		w.say("Then write %s as a new version:", u.Grant.Name())
	}
	w.command(create + " --set-as-default")
}

func (w *writer) resetBoundary(_ string, u *finding.Undo) {
	if u.Policy == "" {
		w.command(w.iam("delete", u.Holder, "permissions-boundary"))
		return
	}
	w.command(w.iam("put", u.Holder, "permissions-boundary", "--permissions-boundary", u.Policy))
}

func (w *writer) resetTrust(_ string, u *finding.Undo) {
	if text := compact(u.Text); text != "" {
		w.command(w.shell("aws", "iam", "update-assume-role-policy", "--role-name", u.Holder.Name(),
			"--policy-document", text))
	}
}

// putInline writes an inline policy's earlier text. Where the log lacks that, the command takes it from a snapshot.
func (w *writer) putInline(account string, u *finding.Undo) {
	switch text := compact(u.Text); {
	case text == "":
		before := u.Lost.Add(-time.Second).UTC().Format(time.RFC3339)
		w.command(w.shell("holdfast", "restore", string(u.Holder), "--account", account, "--as-of", before))
	case u.Full:
		w.stopgap(&finding.Stopgap{Holder: u.Holder, Statements: policy.Read(u.Text).Statements, Full: true})
	default:
		w.command(w.iam("put", u.Holder, "policy", "--policy-name", u.Grant.Name(), "--policy-document", text))
	}
}

// stopgap adds statements to a holder as a policy named mend-HASH: inline where there is room, and otherwise as
// managed policies, which do not count towards the limit on inline text.
func (w *writer) stopgap(s *finding.Stopgap) {
	var names []string
	if s.Full {
		w.say("%s has no room for this much more inline text, so it goes in a managed policy.", s.Holder)
		for _, document := range managedDocuments(s.Statements) {
			name := MendName(s.Holder.Key() + document)
			create := w.shell("aws", "iam", "create-policy", "--policy-name", name, "--policy-document", document,
				"--query", "Policy.Arn", "--output", "text")
			w.command(allOf("policy=$("+create+")", w.iam("attach", s.Holder, "policy")+` --policy-arn "$policy"`))
			names = append(names, name)
		}
	} else {
		document := printableJSON(finding.DocumentOf(s.Statements))
		name := MendName(document)
		w.command(w.iam("put", s.Holder, "policy", "--policy-name", name, "--policy-document", document))
		names = append(names, name)
	}
	w.say("No stack manages %s. Remove it from its holder once that no longer makes these calls, or its own "+
		"policies allow them again.", finding.List(names, len(names)))
}

// MendName names a policy or a statement that a mend adds after its text, so that it overwrites no other.
func MendName(text string) string { return "mend-" + shortHash(text) }

// managedDocuments writes statements as the few documents that each fit in a managed policy.
func managedDocuments(statements []policy.Statement) []string {
	document := printableJSON(finding.DocumentOf(statements))
	if len(document) <= policy.MaxManagedSize {
		return []string{document}
	}
	if len(statements) == 1 {
		statements = halve(statements[0])
	}
	if len(statements) == 1 {
		return []string{document} // nothing in it can be split, and IAM will say so
	}
	half := len(statements) / 2
	return slices.Concat(managedDocuments(statements[:half]), managedDocuments(statements[half:]))
}

// halve splits a statement's longer list in two. Together the halves mean what the whole did.
func halve(s policy.Statement) []policy.Statement {
	first, second := s, s
	switch resources, actions := len(s.Resource), len(s.Action); {
	case resources > 1 && resources >= actions:
		first.Resource, second.Resource = s.Resource[:resources/2], s.Resource[resources/2:]
	case actions > 1:
		first.Action, second.Action = s.Action[:actions/2], s.Action[actions/2:]
	default:
		return []policy.Statement{s}
	}
	return []policy.Statement{first, second}
}
