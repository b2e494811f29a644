package advice

import (
	"cmp"
	"fmt"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// enterInTerraform shows an access entry as Terraform resources, since a hosted runner has no shell.
func (w *writer) enterInTerraform(account string, e *finding.Entrant) {
	holder, _ := fact.HolderOfARN(e.ARN)
	entry := entryFor(e)
	label := "access_" + notInLabel.ReplaceAllString(strings.ToLower(holder.Name()), "_")

	var blocks []string
	principal := hclString(cmp.Or(e.FullARN, e.ARN))
	if e.FullARN == "" && canLookUp(account, e) {
		blocks = append(blocks, hclBlock(`data "aws_iam_role"`, label, "name = "+hclString(holder.Name())))
		principal = "data.aws_iam_role." + label + ".arn"
	}
	cluster, principal := "cluster_name  = "+hclString(e.Cluster.Name), "principal_arn = "+principal

	lines := []string{cluster, principal, "type          = " + hclString(entry.kind)}
	if entry.username != "" {
		lines = append(lines, "user_name     = "+hclString(entry.username))
	}
	if len(entry.groups) > 0 {
		lines = append(lines, "kubernetes_groups = "+hclList(entry.groups))
	}
	blocks = append(blocks, hclBlock(`resource "aws_eks_access_entry"`, label, lines...))

	for i, p := range entry.policies {
		if p.Scope != "" {
			blocks = append(blocks, hclBlock(`resource "aws_eks_access_policy_association"`, fmt.Sprint(label, "_", i+1),
				cluster, principal, "policy_arn    = "+hclString(p.ARN),
				"depends_on    = [aws_eks_access_entry."+label+"]", hclScope(p)))
		}
	}

	if e.Mode == fact.ModeAPI || e.Mode == fact.ModeBoth {
		w.say("In Terraform, declare the entry of %s instead of creating it by command:", holder)
	} else {
		w.say(`In Terraform, declare the entry of %s instead of creating it by command, with `+
			`authentication_mode = "%s" in the cluster's access_config:`,
			holder, fact.ModeBoth)
	}
	w.code("hcl", strings.Join(blocks, "\n"))
	if e.Stale {
		w.say("Add replace_triggered_by for the role's unique_id to the entry's lifecycle, so that the two are " +
			"replaced together.")
	}
}

func hclBlock(header, label string, lines ...string) string {
	return fmt.Sprintf("%s %q {\n  %s\n}", header, label, strings.Join(lines, "\n  "))
}

func hclScope(p finding.AccessPolicy) string {
	text := "access_scope {\n    type = " + hclString(p.Scope)
	if len(p.Namespaces) > 0 {
		text += "\n    namespaces = " + hclList(p.Namespaces)
	}
	return text + "\n  }"
}
