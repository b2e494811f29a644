package advice

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func explainLockout(v *finding.Verdict, cause, fix *writer) {
	b, lockout := v.Basis, v.Basis.Lockout
	if lockout.Form == finding.Contradicted {
		explainContradiction(b, cause, fix)
		return
	}
	cause.did(&b.Change.Event)
	cause.formOfLockout(b)
	if lockout.Granter != nil {
		cause.also("The access had been given by %s.", *lockout.Granter)
	}
	if lockout.AuthUnknown {
		cause.also("aws-auth is not in the history: check that it does not still map the principal.")
	}
	fix.readmit(v)
}

func explainContradiction(b *finding.Basis, cause, fix *writer) {
	cause.say("The cluster refused %s as not mapped, though by the history it has access. So a change is missing "+
		"from the log, or the authenticator reads aws-auth in another way than Holdfast does.", b.Holder)
	cause.also("The last change to its access that the log shows:")
	cause.did(b.Earlier)
	fix.say("Check that %s is in aws-auth as it is now, under the right key and with no path, or that it has an "+
		"access entry:", b.Lockout.Entrant.ARN)
	cluster := b.Lockout.Entrant.Cluster
	fix.command("kubectl get configmap aws-auth --namespace kube-system --output yaml\n" +
		fix.eks(cluster, "list-access-entries", "--cluster-name", cluster.Name))
}

// formOfLockout says how a change came to lock a principal out.
func (w *writer) formOfLockout(b *finding.Basis) {
	switch lockout := b.Lockout; lockout.Form {
	case finding.Broken:
		w.also("It does not parse (%s), and one bad line loses every mapping in that list. Correct that line first.",
			lockout.Fault)
	case finding.Ignored:
		w.flaw(b.Holder, lockout.Ignored)
	case finding.Pathed:
		w.also("It maps %s, but aws-auth cannot match an ARN with a path.", lockout.Entrant.Mapping.ARN)
	case finding.Recreated:
		w.also("The role's access entry is bound to the id of the earlier role of that name, so it no longer matches.")
	case finding.Unmapped:
		if b.Change.Op == fact.OpAuthRejected {
			w.also("That failed because it already existed (EKS creates it for node groups and Fargate), so the " +
				"mappings that it meant to write are likely missing. What aws-auth holds is not known.")
		} else {
			w.also("What aws-auth held before or after is not known, so only the timing ties the refusals to this write.")
		}
	default:
		w.droppedAccess(b)
	}
}

// flaw says why the authenticator does not use a mapping that aws-auth has.
func (w *writer) flaw(holder fact.Holder, m *fact.IgnoredMapping) {
	switch m.Flaw {
	case fact.FlawWrongList:
		w.also("The %s of %s is under %s, where the authenticator ignores it. It belongs under %s.",
			m.Key, holder, m.List, fact.ListOf(holder))
	case fact.FlawWrongType:
		w.also("In the mapping of %s, the value of %s has the wrong type, so the authenticator drops that one item.",
			holder, m.Key)
	case fact.FlawRepeatedKey:
		w.also("The item for %s in %s has %s twice, likely for want of a dash, and only the last counts.",
			holder, m.List, m.Key)
	default:
		w.also("The authenticator cannot read the mapping of %s in %s.", holder, m.List)
	}
}

func (w *writer) droppedAccess(b *finding.Basis) {
	switch change := b.Change; {
	case change.Op == fact.OpAuthMode:
		w.also("In API mode the cluster ignores aws-auth, and no access entry for this principal was seen.")
	case change.Op != fact.OpAuthWrite:
		w.also("That took away the access entry of %s, or its last policy. If the entry follows whoever runs the "+
			"deployment, name the admin roles as explicit entries.", b.Holder)
	case strings.HasPrefix(change.Name, "delete"):
		w.also("That removed every mapping, and no access entry for the principal was seen.")
	case change.Actor.IsEKS():
		w.also("EKS removes a mapping with the node group or Fargate profile that it belongs to, so one was likely " +
			"deleted while something else still used this role.")
	case change.Actor.Tool == fact.Eksctl && mapsNodes(b):
		w.also("eksctl takes a role out of aws-auth when it deletes a node group, so this was likely one whose role " +
			"another node group shares. No access entry was seen in its place.")
	case change.Actor.Tool == fact.Eksctl:
		w.also("It took out the mapping of %s, likely for `eksctl delete iamidentitymapping`. No access entry was "+
			"seen in its place.", b.Holder)
	case change.Actor.Tool.IsManual():
		w.also("It left out the mapping of %s, likely through an edit, or by applying a copy that lacks it. No "+
			"access entry was seen in its place.", b.Holder)
	default:
		w.also("It left out the mapping of %s, likely because it writes the whole ConfigMap from its own list. No "+
			"access entry was seen in its place.", b.Holder)
	}
}

func mapsNodes(b *finding.Basis) bool {
	return slices.Contains(b.Lockout.Entrant.Mapping.Groups, "system:nodes")
}

// readmit shows the lost mapping ready to paste, and then the access entry that ends the problem.
func (w *writer) readmit(v *finding.Verdict) {
	e := &v.Basis.Lockout.Entrant
	w.reenter(v.Subject.Account, e)
	if v.Basis.Change.Actor.Tool == fact.Eksctl && mapsNodes(v.Basis) {
		w.say("Give each node group its own role, or delete one that shares a role with --update-auth-configmap=false.")
	}
	if v.Basis.Change.Actor.Tool == fact.Terraform {
		w.enterInTerraform(v.Subject.Account, e)
	}
}

// reenter gives the mapping first, since pasting it back needs no change of mode and can be undone.
func (w *writer) reenter(account string, e *finding.Entrant) {
	if e.Mapping.ARN != "" && e.Mode != fact.ModeAPI {
		w.mapping(e)
	}
	w.enter(account, e)
}

func (w *writer) mapping(e *finding.Entrant) {
	holder, _ := fact.HolderOfARN(e.ARN)
	list, key, arn := "mapRoles", "rolearn", e.ARN
	if holder.Kind() == fact.User {
		list, key, arn = "mapUsers", "userarn", e.Mapping.ARN // a user's ARN keeps its path
	}
	text := fmt.Sprintf("- %s: %s", key, yamlScalar(arn))
	if e.Mapping.Username != "" {
		text += "\n  username: " + yamlScalar(e.Mapping.Username)
	}
	if len(e.Mapping.Groups) > 0 {
		text += "\n  groups: " + quoteList(e.Mapping.Groups)
	}
	w.say("Check this mapping of %s, and paste it into %s in kube-system/aws-auth:", holder, list)
	w.code("yaml", text)
}
