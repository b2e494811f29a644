package advice

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// explainRBACFlap words a fight over a Kubernetes role or binding.
func explainRBACFlap(v *finding.Verdict, cause, fix *writer) {
	b, change := v.Basis, v.Basis.Change
	action := "overwriting"
	if change.Effect == finding.Removed {
		action = "deleting"
	}
	cause.say("%s keeps %s %s, and %s.", change.Actor, action, change.Grant, returnOf(b))
	if b.Narrowing != nil {
		cause.also("Meanwhile it does not allow %s.", describe(b.Narrowing))
	}
	if v.Subject.Kind == fact.OfRBAC {
		cause.whoIsBound(b.Fight.Bound)
	}
	if !explainAggregation(b, cause, fix) {
		explainTwoManagers(b, cause, fix)
	}
}

func (w *writer) whoIsBound(subjects []string) {
	if len(subjects) == 0 {
		w.also("The log does not show who is bound to it.")
		return
	}
	w.also("That affects %s. No service account was seen to be refused for it.", finding.List(subjects, 5))
}

// explainAggregation words a change to an aggregated ClusterRole, and reports whether the change is one.
func explainAggregation(b *finding.Basis, cause, fix *writer) bool {
	if b.Signs == nil || !b.Signs.Aggregated {
		return false
	}
	role, writer := b.Change.Grant, b.Change.Actor
	if writer.IsAggregator() {
		cause.also("Kubernetes aggregates the rules of %s from other ClusterRoles, so one of those was changed, "+
			"deleted or relabelled.", role)
		fix.say("Find the ClusterRoles that the aggregationRule of %s selects, and correct the one that changed.", role)
		return true
	}
	field := "a rules field"
	if b.Signs.Emptied {
		field = "rules: []"
	}
	cause.also("%s is aggregated, so Kubernetes fills in its rules. Its manifest likely has %s, which every apply "+
		"writes over them.", role, field)
	fix.say("Remove the rules field from %s in its chart or manifest, and keep only its aggregationRule.", role)
	if writer.Tool == fact.ArgoCD {
		fix.also("Until then, set ignoreAggregatedRoles: true under resource.compareoptions in argocd-cm, so that " +
			"Argo CD does not take the filled-in rules for drift.")
	}
	return true
}

func explainTwoManagers(b *finding.Basis, cause, fix *writer) {
	object, remover := b.Change.Grant, b.Change.Actor
	var returner fact.Actor
	if b.Fight.Return != nil {
		returner = b.Fight.Return.Actor
	}
	oneController := remover.SamePrincipal(returner)
	switch {
	case remover.IsEKS() || returner.IsEKS():
		cause.also("It likely belongs to an EKS add-on, which EKS keeps as it ships it.")
		fix.say("Leave %s to EKS, and put what you need in a role and binding of your own.", object)
	case oneController && remover.Tool == fact.ArgoCD:
		cause.also("Two Applications likely both hold %s, or it is a hook that each sync makes again.", object)
		fix.say("Keep %s in one Application, and not as a hook. The sync option FailOnSharedResource=true stops a "+
			"second one from taking it.", object)
	case oneController && remover.Tool == fact.Flux:
		cause.also("Two Kustomizations or HelmReleases likely both hold %s, or a release keeps failing and being "+
			"rolled back.", object)
		fix.say("Keep %s in one of them, and check `flux get all -A` for a release that is not ready.", object)
	case oneController && b.Change.Effect == finding.Removed:
		cause.also("It is likely deleted and made again at each release, as a Helm hook is.")
		fix.say("Make %s an ordinary part of the release, which is updated in place.", object)
	default:
		cause.also("Each side likely takes %s for its own, and puts its own version back.", object)
		fix.say("Keep one manager for %s: put what both need in that one's source, or give the other its own role "+
			"and binding under another name.", object)
	}
}
