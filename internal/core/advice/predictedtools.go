package advice

import (
	"cmp"
	"regexp"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// dialect is one tool's way to say each remedy.
type dialect struct {
	// single names the type of resource that grants one edge of the situation's type, and nothing else.
	single func(s *situation) string
	// declare shows such resources for some edges.
	declare func(w *writer, s *situation, edges []plan.Edge)
	// forget takes By out of the stack with no call.
	forget func(w *writer, s *situation)
	// rename tells the tool that By and another resource are one.
	rename func(w *writer, s *situation, to *plan.Resource)
	// keepInPlace avoids the replacement of By.
	keepInPlace func(w *writer, s *situation)
	// replaceTogether has Other made again whenever By is.
	replaceTogether func(w *writer, s *situation)
}

func dialectOf(p *plan.Plan) dialect {
	switch p.Tool {
	case fact.Pulumi:
		return pulumiDialect()
	case fact.CloudFormation:
		return cloudFormationDialect()
	default:
		return terraformDialect()
	}
}

var (
	// plainAddress is a Terraform address that can stand in a file as it is.
	plainAddress = regexp.MustCompile(`^([\w-]+(\[(\d+|"([^"\\\x60]|\\.)*")\])?\.?)+$`)
	instanceKey  = regexp.MustCompile(`\[(\d+|"([^"\\]|\\.)*")\]`)
)

// isHCL reports whether addresses can be written into a block without becoming anything else.
func isHCL(addresses ...string) bool {
	for _, address := range addresses {
		if !plainAddress.MatchString(address) || strings.ContainsFunc(address, isHidden) {
			return false
		}
	}
	return true
}

func terraformDialect() dialect {
	return dialect{
		single: func(s *situation) string {
			return singleOf(s, "aws_iam_"+s.Effect.Holder.Kind(), "_policy_attachment", "_policy", "_group_membership")
		},
		declare: (*writer).declareInTerraform,
		forget:  (*writer).forgetInTerraform,
		rename: func(w *writer, s *situation, to *plan.Resource) {
			w.say("Tell Terraform that it is one resource under a new address, with a moved block in the root module:")
			w.moved(s.By.Address, to.Address)
		},
		keepInPlace:     (*writer).keepInTerraform,
		replaceTogether: (*writer).replaceInTerraform,
	}
}

func (w *writer) moved(from, to string) {
	if isHCL(from, to) {
		w.code("hcl", "moved {\n  from = "+from+"\n  to   = "+to+"\n}")
	}
}

// keyByName mends a shifted list. Terraform moves nothing to an address that is taken, so the instances need new keys.
func (w *writer) keyByName(s *situation) {
	w.say("Give %s a for_each whose keys are the names of what it grants, so that one item's going shifts no other. "+
		"Move each instance that stays to its key:", s.By.Block)
	w.moved(s.By.Address, s.By.Block+"["+hclString(keyOf(s))+"]")
}

// keyOf names an instance by the end of its edge that differs from one instance to the next.
func keyOf(s *situation) string {
	if was := s.Other.Before; was != nil && len(was.Edges) > 0 && was.Edges[0].Grant == s.Effect.Grant {
		return s.Effect.Holder.Name()
	}
	return s.Effect.Grant.Name()
}

// singleOf joins a type's start to the ending for the situation's type of edge.
func singleOf(s *situation, start, attachment, inline, membership string) string {
	switch g := s.Effect.Grant; {
	case g.IsInline():
		return start + inline
	case g.IsGroup():
		return start + membership
	default:
		return start + attachment
	}
}

func (w *writer) declareInTerraform(_ *situation, edges []plan.Edge) {
	var blocks []string
	for _, e := range edges[:min(len(edges), maxExplained)] {
		if plan.HasSymbol(string(e.Holder)) || plan.HasSymbol(string(e.Grant)) {
			continue
		}
		kind := e.Holder.Kind()
		label := notInLabel.ReplaceAllString(strings.ToLower(kind+"_"+e.Holder.Name()+"_"+e.Grant.Name()), "_")
		if e.Grant.IsGroup() {
			blocks = append(blocks, hclBlock(`resource "aws_iam_user_group_membership"`, label,
				"user   = "+hclString(e.Holder.Name()), "groups = "+hclList([]string{e.Grant.Name()})))
			continue
		}
		blocks = append(blocks, hclBlock(`resource "aws_iam_`+kind+`_policy_attachment"`, label,
			kind+strings.Repeat(" ", max(0, len("policy_arn")-len(kind)))+" = "+hclString(e.Holder.Name()),
			"policy_arn = "+hclString(string(e.Grant))))
	}
	if len(blocks) > 0 {
		w.code("hcl", strings.Join(blocks, "\n"))
	}
}

// forgetInTerraform gives a removed block where one can serve: it takes a whole resource, and never one instance.
func (w *writer) forgetInTerraform(s *situation) {
	if isHCL(s.By.Address) && s.By.Package == "" && !instanceKey.MatchString(s.By.Address) {
		w.code("hcl", "removed {\n  from = "+s.By.Address+"\n  lifecycle {\n    destroy = false\n  }\n}")
		w.say("Or, as before a destroy:")
	}
	w.command(w.shell(cmp.Or(s.Plan.Program, "terraform"), "state", "rm", s.By.Address))
}

func (w *writer) keepInTerraform(s *situation) {
	program := cmp.Or(s.Plan.Program, "terraform")
	if s.By.Deposed {
		w.say("Apply twice in a row: the second apply puts %s back. Then remove create_before_destroy from %s.",
			s.edges(), s.By.Address)
		return
	}
	w.say("Avoid the replacement of %s: use a moved block for a new key, and remove any module-level depends_on or "+
		"replace_triggered_by that forces it.", s.By.Address)
	if strings.Contains(s.By.Why, "tainted") {
		w.also("To clear the taint:")
		w.command(w.shell(program, "untaint", s.By.Address))
	}
	switch {
	case s.Kind == finding.Gap:
		w.also("Do not add create_before_destroy, which makes it erase itself.")
	case s.By.Action == plan.CreateThenDelete:
		w.also("If it must be replaced, remove create_before_destroy from it and from whatever depends on it, or " +
			"apply twice in a row.")
	}
}

func (w *writer) replaceInTerraform(s *situation) {
	w.also("If it is, have %s replaced with it:", s.Other.Address)
	module := func(r *plan.Resource) string {
		before, _, _ := strings.Cut(r.Address, r.Type+".")
		return before
	}
	if isHCL(s.By.Address) && module(s.By) == module(s.Other) {
		// An update of the role would trigger it too, so the trigger is the one attribute that only a new role changes.
		trigger := strings.TrimPrefix(s.By.Address, module(s.By))
		if s.By.Type == "aws_iam_role" || s.By.Type == "aws_iam_user" {
			trigger += ".unique_id"
		}
		w.code("hcl", "lifecycle {\n  replace_triggered_by = ["+trigger+"]\n}")
		w.say("Or replace %s in this one plan:", s.Other.Address)
	}
	w.command(w.shell(cmp.Or(s.Plan.Program, "terraform"), "plan", "-replace="+s.Other.Address))
}

func pulumiDialect() dialect {
	name := func(urn string) string { return urn[strings.LastIndex(urn, "::")+len("::"):] }
	return dialect{
		single: func(s *situation) string {
			kind := map[string]string{fact.Role: "Role", fact.User: "User", fact.Group: "Group"}[s.Effect.Holder.Kind()]
			return singleOf(s, "aws.iam."+kind, "PolicyAttachment", "Policy", "GroupMembership")
		},
		declare: func(*writer, *situation, []plan.Edge) {}, // a preview does not say which language the program is in
		forget: func(w *writer, s *situation) {
			w.command(w.shell("pulumi", "state", "delete", s.By.Address))
		},
		rename: func(w *writer, s *situation, to *plan.Resource) {
			w.say("Give %s the old name as an alias, in its options:", name("::"+to.Address))
			w.code("typescript", "{ aliases: ["+quote(s.By.Address)+"] }")
			w.say("Name each attachment after its policy and not its index, so that a shifted list renames nothing.")
		},
		keepInPlace: func(w *writer, s *situation) {
			w.say("Avoid the replacement of %s: keep its name and inputs, or use aliases.", name("::"+s.By.Address))
			if s.Kind != finding.Gap {
				w.also("If it must be replaced, set deleteBeforeReplace, or run `pulumi refresh` and `pulumi up` after it.")
			}
		},
		replaceTogether: func(w *writer, s *situation) {
			w.also("If it is, replace the other with it:")
			w.command(w.shell("pulumi", "up", "--replace", s.Other.Address))
		},
	}
}

func cloudFormationDialect() dialect {
	return dialect{
		single:  func(*situation) string { return "AWS::IAM::RolePolicy or item of ManagedPolicyArns" },
		declare: func(*writer, *situation, []plan.Edge) {},
		forget:  (*writer).retain,
		rename: func(w *writer, s *situation, to *plan.Resource) {
			if s.Plan.Program != "cdk" {
				w.say("Keep the logical id %s for %s, or move it with a stack refactor.", s.By.Address, addressOf(to))
				return
			}
			w.say("Keep the logical id %s for %s, or move it with `cdk refactor`. In CDK:", s.By.Address, addressOf(to))
			w.code("typescript", "(construct.node.defaultChild as CfnResource).overrideLogicalId("+quote(s.By.Address)+");")
		},
		keepInPlace: func(w *writer, s *situation) {
			w.say("Undo the change that replaces %s, or give the new one another name. Or keep the old one:",
				addressOf(s.By))
			w.retain(s)
		},
		replaceTogether: func(w *writer, s *situation) {
			w.also("If it is, give %s a new logical id and name in the same deployment.", addressOf(s.Other))
		},
	}
}

// retain keeps CloudFormation from deleting By. A deletion goes by the deployed template's policy, and a replacement by
// the new one's.
func (w *writer) retain(s *situation) {
	attribute := "UpdateReplacePolicy"
	if s.By.Action.Replaces() {
		w.say("Give %s this in the same deployment:", s.By.Address)
	} else {
		attribute = "DeletionPolicy"
		w.say("Deploy %s with this first, and take it out of the template in a second deployment:", s.By.Address)
	}
	w.code("yaml", attribute+": Retain")
	if s.Plan.Program == "cdk" {
		w.say("In CDK, that is RemovalPolicy.RETAIN.")
	}
}
