package advice

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// Entrant is a principal that has lost its way into a cluster.
type Entrant struct {
	Cluster  fact.Cluster
	ARN      string       // with no path, as aws-auth needs it
	FullARN  string       // with its path, as an access entry needs it
	Mapping  fact.Mapping // empty if it had none
	Entry    fact.Entry
	Policies []string // access policies that its entry had
	Mode     fact.AuthMode
	Tool     fact.Tool
	Stale    bool // it has an entry that no longer matches
}

// entry works out the access entry that gives what the mapping or the old entry gave. Entries cannot name
// "system:" groups: nodes have types of their own, and system:masters is an access policy.
func (e Entrant) entry() (kind string, groups, policies []string) {
	all := slices.Concat(e.Mapping.Groups, e.Entry.Groups)
	switch {
	case e.Entry.IsNode():
		return e.Entry.Type, nil, nil
	case slices.Contains(all, "system:node-proxier"):
		return "FARGATE_LINUX", nil, nil
	case slices.Contains(all, "eks:kube-proxy-windows"):
		return "EC2_WINDOWS", nil, nil
	case slices.Contains(all, "system:nodes"):
		return "EC2_LINUX", nil, nil
	}
	if policies = e.Policies; slices.Contains(all, "system:masters") {
		arn, _ := fact.ParseARN(e.ARN)
		policies = []string{"arn:" + arn.Partition + ":eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"}
	}
	return "STANDARD", slices.DeleteFunc(all, func(g string) bool { return strings.HasPrefix(g, "system:") }), policies
}

func (e Entrant) eks(verb string, rest ...string) string {
	words := append([]string{"aws", "eks", verb, "--cluster-name", e.Cluster.Name, "--principal-arn", e.FullARN}, rest...)
	return Command(inRegion(words, e.Cluster)...)
}

// Commands make the access entry, after the switch of mode that it needs.
func (e Entrant) Commands() []string {
	var commands []string
	if e.Mode != fact.ModeAPI && e.Mode != fact.ModeBoth {
		commands = append(commands, Command(inRegion([]string{"aws", "eks", "update-cluster-config", "--name", e.Cluster.Name,
			"--access-config", "authenticationMode=" + string(fact.ModeBoth)}, e.Cluster)...))
	}
	if e.Stale {
		commands = append(commands, e.eks("delete-access-entry"))
	}
	kind, groups, policies := e.entry()
	create := []string{"--type", kind}
	if len(groups) > 0 {
		create = append(create, "--kubernetes-groups", quote(groups))
	}
	commands = append(commands, e.eks("create-access-entry", create...))
	if slices.Contains(e.Mapping.Groups, "system:masters") && len(policies) > 0 {
		commands = append(commands, e.eks("associate-access-policy", "--policy-arn", policies[0], "--access-scope", "type=cluster"))
	}
	return commands
}

// Fix shows the lost mapping ready to paste, and the access entry that ends the problem.
func (e Entrant) Fix() string {
	var out strings.Builder
	if e.Mapping.ARN != "" && e.Mode != fact.ModeAPI {
		holder, _ := fact.HolderOfARN(e.ARN)
		list := map[string]string{fact.Role: "mapRoles", fact.User: "mapUsers"}[holder.Kind()]
		arn := map[string]string{fact.Role: e.ARN, fact.User: e.Mapping.ARN}[holder.Kind()]
		fmt.Fprintf(&out, "Check this mapping, and paste it into %s in kube-system/aws-auth:\n  - %sarn: %s\n", list, holder.Kind(), scalar(arn))
		if e.Mapping.Username != "" {
			fmt.Fprintf(&out, "    username: %s\n", scalar(e.Mapping.Username))
		}
		if len(e.Mapping.Groups) > 0 {
			fmt.Fprintf(&out, "    groups: %s\n", quote(e.Mapping.Groups))
		}
	}
	if e.Stale {
		out.WriteString("Delete the access entry and create it again, so that it binds to the new role:\n")
	} else {
		out.WriteString("To end the problem, name the principal in an access entry of its own, which no write to aws-auth can drop:\n")
	}
	out.WriteString("  " + strings.Join(e.Commands(), "\n  "))
	if e.Mode != fact.ModeAPI && e.Mode != fact.ModeBoth {
		out.WriteString("\nSkip the first command if access entries are already on. Otherwise let that update finish before the next; it cannot be undone.")
	}
	kind, groups, policies := e.entry()
	switch {
	case len(e.Policies) > 0:
		out.WriteString("\nThen associate these again, each with the scope that it had: " + strings.Join(policies, ", ") + ".")
	case kind == "STANDARD" && len(groups)+len(policies) == 0:
		out.WriteString("\nThe log does not show what it could do there: give the entry its groups or an access policy.")
	}
	if e.Tool == fact.Terraform {
		out.WriteString(e.terraform())
	}
	return out.String()
}

func (e Entrant) terraform() string {
	hcl := strings.NewReplacer("${", "$${", "%{", "%%{").Replace
	holder, _ := fact.HolderOfARN(e.ARN)
	label := "access_" + unsafeName.ReplaceAllString(strings.ToLower(holder.Name()), "_")
	kind, groups, policies := e.entry()
	target := fmt.Sprintf("    cluster_name  = %s\n    principal_arn = %s\n", hcl(quote(e.Cluster.Name)), hcl(quote(e.FullARN)))
	text := "\nIn Terraform"
	if e.Mode != fact.ModeAPI {
		text += fmt.Sprintf(", with authentication_mode = %q in the cluster's access_config", fact.ModeBoth)
	}
	text += fmt.Sprintf(":\n  resource \"aws_eks_access_entry\" %q {\n%s    type          = %s\n", label, target, hcl(quote(kind)))
	if len(groups) > 0 {
		text += "    kubernetes_groups = " + hcl(quote(groups)) + "\n"
	}
	text += "  }"
	if slices.Contains(e.Mapping.Groups, "system:masters") && len(policies) > 0 {
		text += fmt.Sprintf("\n  resource \"aws_eks_access_policy_association\" %q {\n%s    policy_arn    = %s\n    access_scope { type = \"cluster\" }\n"+
			"    depends_on    = [aws_eks_access_entry.%s]\n  }", label, target, hcl(quote(policies[0])), label)
	}
	if e.Stale {
		text += "\nAdd replace_triggered_by for the role's unique_id to the entry's lifecycle, so that the two are replaced together."
	}
	return text
}

// quote writes JSON, which YAML and HCL read too.
func quote[T string | []string](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings cannot fail
	return strings.TrimSpace(out.String())
}

// scalar writes a YAML string, bare where it is an ARN that needs no quotes.
func scalar(text string) string {
	if plainARN.MatchString(text) {
		return text
	}
	return quote(text)
}

// EnableLogs is the command that turns on the two logs that Holdfast reads.
func EnableLogs(c fact.Cluster) string {
	return Command(inRegion([]string{"aws", "eks", "update-cluster-config", "--name", c.Name,
		"--logging", `{"clusterLogging":[{"types":["audit","authenticator"],"enabled":true}]}`}, c)...)
}
