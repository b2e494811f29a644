package advice

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// accessEntry is the EKS access entry that gives what a principal's mapping or its old entry gave.
type accessEntry struct {
	kind     string
	username string
	groups   []string
	policies []finding.AccessPolicy
}

const standardEntry = "STANDARD"

// nodeGroups maps the groups that mark a node's mapping to the type of entry that replaces it. The first match wins.
var nodeGroups = []struct{ group, kind string }{
	{"system:node-proxier", "FARGATE_LINUX"},
	{"eks:kube-proxy-windows", "EC2_WINDOWS"},
	{"system:nodes", "EC2_LINUX"},
}

// entryFor works out a principal's entry. An entry cannot name "system:" groups: nodes have types of their own, and
// system:masters is an access policy.
func entryFor(e *finding.Entrant) accessEntry {
	if e.Entry.IsNode() {
		return accessEntry{kind: e.Entry.Type}
	}
	groups := sortedSet(slices.Concat(e.Mapping.Groups, e.Entry.Groups))
	for _, node := range nodeGroups {
		if slices.Contains(groups, node.group) {
			return accessEntry{kind: node.kind}
		}
	}
	entry := accessEntry{kind: standardEntry, policies: e.Policies}
	if slices.Contains(groups, "system:masters") {
		arn, _ := fact.ParseARN(e.ARN)
		admin := "arn:" + arn.Partition + ":eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
		entry.policies = []finding.AccessPolicy{{ARN: admin, Scope: "cluster"}}
	}
	if isEntryUsername(e.Mapping.Username) {
		entry.username = e.Mapping.Username
	}
	entry.groups = slices.DeleteFunc(groups, func(g string) bool { return strings.HasPrefix(g, "system:") })
	return entry
}

// isEntryUsername reports whether EKS accepts a mapping's username in an entry. It reserves some prefixes, knows only
// the two placeholders for a session's name, and wants a colon before those.
func isEntryUsername(name string) bool {
	prefix, _, hasColon := strings.Cut(name, ":")
	if hasColon && slices.Contains([]string{"system", "eks", "aws", "amazon", "iam"}, prefix) {
		return false
	}
	parts := strings.Split(name, "{{")
	for _, placeholder := range parts[1:] {
		isSession := strings.HasPrefix(placeholder, "SessionName}}") || strings.HasPrefix(placeholder, "SessionNameRaw}}")
		if !isSession || !strings.Contains(parts[0], ":") {
			return false
		}
	}
	return true
}

// eks quotes an EKS call in a cluster's region.
func (w *writer) eks(c fact.Cluster, words ...string) string {
	return w.shell(inRegion(c, append([]string{"aws", "eks"}, words...))...)
}

func inRegion(c fact.Cluster, words []string) []string {
	if c.Region == "" {
		return words
	}
	return append(words, "--region", c.Region)
}

// EnableLogs is the command that turns on the two logs that Holdfast reads.
func EnableLogs(c fact.Cluster) string {
	const logging = `{"clusterLogging":[{"types":["audit","authenticator"],"enabled":true}]}`
	return Command(inRegion(c, []string{"aws", "eks", "update-cluster-config", "--name", c.Name, "--logging", logging})...)
}

// enter gives the commands that let a principal into a cluster by an access entry.
func (w *writer) enter(account string, e *finding.Entrant) {
	holder, _ := fact.HolderOfARN(e.ARN)
	entry := entryFor(e)
	if e.Mode != fact.ModeAPI && e.Mode != fact.ModeBoth {
		w.turnOnEntries(e.Cluster)
	}
	block := entryBlock{writer: w, cluster: e.Cluster}
	block.findPrincipal(account, e)
	switch {
	case e.Stale:
		block.replace(entry)
		w.say("Delete the access entry of %s and create it again, so that it binds to the new role.", holder)
		w.warn("Deleting the entry of %s also deletes its access policies. This prints them first, and associates "+
			"them again at the end.", holder)
		w.command(block.String())
		return
	case e.HasEntry:
		w.say("Give the access entry of %s its policies back.", holder)
	default:
		block.create(entry)
		w.say("To end the problem, name %s in an access entry of its own, which no write to aws-auth can drop.", holder)
	}
	block.associate(entry.policies)
	if len(block.calls) > 0 {
		w.command(block.String())
	}
	w.whatTheEntryLacks(account, e, entry)
}

// turnOnEntries switches a cluster's authentication mode if it needs that, and waits, since an entry can be made only
// once the update has finished. The block names no principal, so a finding shows it once.
func (w *writer) turnOnEntries(c fact.Cluster) {
	mode := w.eks(c, "describe-cluster", "--name", c.Name,
		"--query", "cluster.accessConfig.authenticationMode", "--output", "text")
	update := w.eks(c, "update-cluster-config", "--name", c.Name,
		"--access-config", "authenticationMode="+string(fact.ModeBoth), "--query", "update.id", "--output", "text")
	status := w.eks(c, "describe-update", "--name", c.Name, "--query", "update.status", "--output", "text")
	w.warn("An access entry needs the cluster %s to be in %s or %s mode. If it is in %s mode, this switches it and "+
		"waits for the update. That cannot be undone.", c.Name, fact.ModeBoth, fact.ModeAPI, fact.ModeConfigMap)
	w.irreversible(strings.Join([]string{
		`if [ "$(` + mode + `)" = ` + string(fact.ModeConfigMap) + ` ]; then`,
		`  update=$(` + update + `) &&`,
		`  while [ "$(` + status + ` --update-id "$update")" = InProgress ]; do sleep 5; done &&`,
		`  ` + w.eks(c, "wait", "cluster-active", "--name", c.Name),
		`fi`,
	}, "\n"))
}

// whatTheEntryLacks says what the commands could not carry over.
func (w *writer) whatTheEntryLacks(account string, e *finding.Entrant, entry accessEntry) {
	holder, _ := fact.HolderOfARN(e.ARN)
	var unscoped []string
	for _, p := range entry.policies {
		if p.Scope == "" {
			unscoped = append(unscoped, p.ARN)
		}
	}
	if len(unscoped) > 0 {
		w.say("Then associate these with %s again, each with the scope that it had, which the log does not show: %s.",
			holder, strings.Join(unscoped, ", "))
	}
	if entry.kind == standardEntry && len(entry.groups)+len(entry.policies) == 0 {
		w.say("The log does not show what %s could do there: give the entry its groups or an access policy.", holder)
	}
	if entry.kind == standardEntry && entry.username != e.Mapping.Username {
		w.say("An access entry cannot have the username %s, so EKS chooses one for %s. Change any binding that names "+
			"the old one.", e.Mapping.Username, holder)
	}
	if e.FullARN == "" && !canLookUp(account, e) {
		w.say("If %s has a path, add it to the ARN: an access entry needs it, and the log does not show it.", holder)
	}
}

// canLookUp reports whether whoever can change the cluster can also ask IAM for the principal's path.
func canLookUp(account string, e *finding.Entrant) bool {
	arn, _ := fact.ParseARN(e.ARN)
	holder, _ := fact.HolderOfARN(e.ARN)
	return holder.Kind() == fact.Role && (account == "" || account == arn.Account)
}

// entryBlock builds one block of calls on one access entry.
type entryBlock struct {
	*writer
	cluster fact.Cluster
	// lookup sets $principal, where the ARN's path is not known. Principal is the option that names the entry.
	lookup, principal string
	calls             []string
}

// findPrincipal works out how the calls name the principal. aws-auth and the authenticator leave a role's path out,
// so where no other record shows it, the block asks IAM. If it may not ask, it goes on with no path, which is right
// for most roles and never for Identity Center's.
func (b *entryBlock) findPrincipal(account string, e *finding.Entrant) {
	if e.FullARN != "" || !canLookUp(account, e) {
		b.principal = b.shell("--principal-arn", cmp.Or(e.FullARN, e.ARN))
		return
	}
	role, _ := fact.HolderOfARN(e.ARN)
	ask := b.shell("aws", "iam", "get-role", "--role-name", role.Name(), "--query", "Role.Arn", "--output", "text")
	b.principal = `--principal-arn "$principal"`
	b.lookup = "principal=$(" + ask + ")"
	if !strings.HasPrefix(role.Key(), "role/awsreservedsso_") {
		b.lookup += " || principal=" + b.shell(e.ARN)
	}
}

func (b *entryBlock) call(verb string, rest ...string) string {
	return b.eks(b.cluster, append([]string{verb, "--cluster-name", b.cluster.Name}, rest...)...) + " " + b.principal
}

func (b *entryBlock) create(entry accessEntry) {
	options := []string{"--type", entry.kind}
	if entry.username != "" {
		options = append(options, "--username", entry.username)
	}
	if len(entry.groups) > 0 {
		options = append(options, "--kubernetes-groups", asJSON(entry.groups))
	}
	b.calls = append(b.calls, b.call("create-access-entry", options...))
}

// associate adds the policies whose scope is known. To guess a scope could give far more than was lost.
func (b *entryBlock) associate(policies []finding.AccessPolicy) {
	for _, p := range policies {
		if p.Scope == "" {
			continue
		}
		scope := asJSON(struct {
			Type       string   `json:"type"`
			Namespaces []string `json:"namespaces,omitempty"`
		}{p.Scope, p.Namespaces})
		b.calls = append(b.calls, b.call("associate-access-policy", "--policy-arn", p.ARN, "--access-scope", scope))
	}
}

// replace deletes an entry and creates it again, with the policies that EKS says it has.
func (b *entryBlock) replace(entry accessEntry) {
	const policiesAndScopes = "associatedAccessPolicies[].[policyArn,to_string(accessScope)]"
	list := b.call("list-associated-access-policies", "--query", policiesAndScopes, "--output", "text")
	b.calls = append(b.calls, "policies=$("+list+")", `printf '%s\n' "$policies"`, b.call("delete-access-entry"))
	b.create(entry)
	b.calls = append(b.calls, fmt.Sprintf(
		"printf '%%s\\n' \"$policies\" | while read -r policy scope; do\n  [ -z \"$policy\" ] || %s %s\ndone",
		b.call("associate-access-policy"), `--policy-arn "$policy" --access-scope "$scope"`))
}

func (b *entryBlock) String() string {
	if b.lookup == "" {
		return allOf(b.calls...)
	}
	return allOf(append([]string{b.lookup}, b.calls...)...)
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // strings and lists of them cannot fail
	return printableJSON(string(text))
}
