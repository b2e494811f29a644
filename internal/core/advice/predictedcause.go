package advice

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// predictedCause says what the plan does, and then why that is not meant.
func (w *writer) predictedCause(s *situation) {
	if s.Kind == finding.Hazard {
		w.armed(s)
	} else {
		w.mechanism(s)
	}
	w.whoElse(s)
	if s.Kind == finding.ClusterLockout {
		w.also("No other mapping or access entry is known to let it in.")
	}
	w.callsAtStake(s)
	if s.Was.Secret && s.Effect.Fate == plan.Narrowed {
		w.also("The text is marked as sensitive, so the change is not shown.")
	}
	if rights := s.Effect.Lost.Rights; len(rights) > 0 {
		w.also("It loses %s.", finding.List(rights, callsInCause))
	}
	w.showNarrowing(s.Verdict)
}

func (w *writer) mechanism(s *situation) {
	by, edges := addressOf(s.By), s.edges()
	switch s.Reason {
	case plan.Unlisted:
		w.unlisted(s)
	case plan.Overwritten:
		w.say("%s writes its own text over %s.", by, edges)
	case plan.Shared:
		w.say("%s gives up %s. AWS keeps no count of who granted it, so it goes for all of them.", by, edges)
	case plan.Renamed:
		w.say("%s removes %s, and %s grants it. %s", by, edges, otherOf(s), renameOrder(s))
	case plan.Replaced:
		w.replacedItself(s)
	case plan.Rewritten:
		w.say("%s changes %s by deleting it and putting it again.", by, edges)
	case plan.Remade:
		w.say("%s is deleted and made again%s, and %s goes with the old one.", by, because(s.By), edges)
	case plan.Stale:
		w.namesTheOld(s)
	case plan.Deleted:
		w.deletesHolder(s)
	case plan.NameTaken:
		w.say("%s deletes %s, and %s creates it. Nothing orders the two, so IAM usually refuses the create, and the "+
			"delete then goes on.", by, s.Effect.Holder, addressOf(s.Successor))
	case plan.ShutOut:
		w.say("%s changes %s so that no caller which the old text let in matches the new one. Under StringEquals, a * "+
			"is no wildcard.", by, edges)
	case plan.Blocked:
		w.say("%s detaches %s so that the policy can be replaced. IAM will not delete a policy that others still "+
			"hold, so the apply stops before it is attached again.", by, edges)
	default:
		w.dropped(s)
	}
}

func (w *writer) deletesHolder(s *situation) {
	if s.RenamedTo == "" {
		w.say("%s deletes %s.", addressOf(s.By), s.Effect.Holder)
	} else {
		w.say("%s gives way to %s%s, which has another ARN.", s.Effect.Holder, s.RenamedTo, because(s.By))
	}
	if s.Effect.Grant != "" {
		w.also("Nothing carries over %s.", s.edges())
	}
}

func (w *writer) unlisted(s *situation) {
	by, list := addressOf(s.By), cmp.Or(s.Scope.Argument, "its list")
	switch {
	case s.Scope.Part != "":
		w.say("%s writes the whole of %s in aws-auth, and leaves out %s.", by, list, s.edges())
	case !s.By.Action.Deletes():
		w.say("%s is exclusive: it removes whatever %s leaves out, and that includes %s.", by, list, s.edges())
	case s.Scope.AccountWide():
		w.say("%s is account-wide: its state has adopted every holder that it found. Deleting it removes %s.",
			by, s.edges())
	default:
		w.say("Deleting %s removes %s as well.", by, s.edges())
	}
}

func (w *writer) replacedItself(s *situation) {
	switch {
	case s.By.Deposed:
		w.say("%s is left from an earlier create-first replacement. It stands for %s, as the current object does, so "+
			"deleting it takes that away.", addressOf(s.By), s.edges())
	case s.Effect.Fate == plan.Interrupted:
		w.say("%s is replaced%s. That removes %s, and then makes it again.", addressOf(s.By), because(s.By), s.edges())
	default:
		w.say("%s is replaced create-first%s. The create changes nothing, and the delete then removes %s. The apply "+
			"reports success.", addressOf(s.By), because(s.By), s.edges())
	}
	if s.Confidence == finding.Likely {
		w.also("A name in the new object is known only after the apply, and is taken to stay as it is.")
	}
}

func renameOrder(s *situation) string {
	switch s.Effect.Fate {
	case plan.AtRisk:
		return "Nothing orders the two. If the removal comes last, it is gone, and the apply usually reports success."
	case plan.Interrupted:
		return "The removal comes first."
	default:
		return "The removal comes last, so it takes what has just been granted."
	}
}

func (w *writer) namesTheOld(s *situation) {
	if _, isPrincipal := fact.HolderOfARN(s.Named); isPrincipal {
		w.say("%s is deleted and made again%s. IAM holds %s in %s by its id, so the new one is not admitted.",
			addressOf(s.By), because(s.By), s.Named, s.edges())
		return
	}
	w.say("%s is deleted, and %s still names it. No token from there will be accepted, and the refusals may not be "+
		"logged.", addressOf(s.By), s.edges())
}

func (w *writer) dropped(s *situation) {
	by := addressOf(s.By)
	switch {
	case s.Through != "":
		w.say("%s changes %s, and so narrows %s.", by, s.Through.Short(), s.edges())
	case s.Effect.Fate == plan.Narrowed:
		w.say("%s narrows %s.", by, s.edges())
	case s.By.After != nil && s.By.After.Cluster != nil:
		w.say("%s switches the cluster to access entries alone, which ends %s.", by, s.edges())
	default:
		w.say("%s removes %s.", by, s.edges())
	}
}

// armed says what a later apply will do.
func (w *writer) armed(s *situation) {
	by := addressOf(s.By)
	switch {
	case s.Reason == plan.Unlisted && s.Scope.AccountWide():
		w.say("This apply takes nothing. But %s is account-wide: it adopts every holder into its state, so its next "+
			"apply or destroy removes %s.", by, s.edges())
	case s.Reason == plan.Unlisted:
		w.say("This apply takes nothing. But %s removes whatever %s leaves out, so its next apply removes %s.",
			by, cmp.Or(s.Scope.Argument, "its list"), s.edges())
	case s.Reason == plan.Overwritten:
		w.say("%s is not the only writer of %s, and the texts differ, so whichever is written last undoes the other.",
			by, s.edges())
	default:
		w.say("This apply takes nothing. But %s shares %s with another stack, and a destroy of either takes it from "+
			"both.", by, s.edges())
	}
}

// whoElse says who else declares or granted the edge.
func (w *writer) whoElse(s *situation) {
	told := s.Reason == plan.Renamed || s.Reason == plan.Replaced || s.Other == s.By
	switch {
	case s.Other != nil && told:
	case s.Other != nil && s.Kind == finding.Flap:
		w.also("%s declares it, and will put it back at the next apply.", otherOf(s))
	case s.Other != nil && s.Kind != finding.Hazard && !s.Other.Action.Writes():
		w.also("%s still declares it, and has no step in this plan that puts it back.", otherOf(s))
	case s.Other != nil:
		w.also("%s declares it.", otherOf(s))
	case s.Granted != nil:
		w.also("It was granted at %s by %s%s.", finding.Stamp(s.Granted.Time), s.Granted.Actor, ofStack(s.Owner))
	case s.Kind == finding.CrossStackDetach && s.Confidence == finding.Possible:
		w.also("The holder is not in this stack, and nothing shows that this stack granted it.")
	case s.Kind == finding.CrossStackDetach:
		w.also("This stack did not put it there.")
	}
}

// callsAtStake names the calls that will be refused.
func (w *writer) callsAtStake(s *situation) {
	for _, n := range s.Needs[:min(len(s.Needs), callsInCause)] {
		when := "may come after that change, since nothing orders the two"
		if n.Certain {
			when = "comes after that change"
		}
		w.also("%s needs %s on %s, which nothing will allow, and that call %s.", addressOf(n.By), n.Action, n.Resource, when)
	}
	for _, u := range latestUses(s.Uses) {
		w.also("%s, last at %s, according to %s.", describeUse(u), finding.Stamp(u.Last), u.Source)
	}
	switch {
	case len(s.Unread) > 0:
		w.also("The text of %s is not known, and may still allow it.", finding.List(s.Unread, callsInCause))
	case s.Reason == plan.Deleted || s.Reason == plan.ShutOut:
	case len(s.Uses) > 0 && s.Kind == finding.RevokedInUse && s.Confidence != finding.Possible:
		w.also("Nothing else that is known will allow it.")
	}
}

func describeUse(u plan.Use) string {
	if u.Action == "" && u.Service == "" {
		return string(u.Holder) + " has been used"
	}
	if u.Action == "" {
		return string(u.Holder) + " has used " + u.Service + " (the actions are not told)"
	}
	text := cmp.Or(u.Requester.Name(), string(u.Holder)) + " has called " + u.Action
	if u.Resource != "" {
		text += " on " + u.Resource
	}
	return text
}

// otherOf names the resource that declares the edge, with its plan if that is another.
func otherOf(s *situation) string {
	if s.OtherPlan != s.Plan {
		return addressOf(s.Other) + " in " + s.OtherPlan.Name
	}
	return addressOf(s.Other)
}

func ofStack(name string) string {
	if name == "" {
		return ""
	}
	return ", from the stack " + name
}

// because gives the reason for a replacement, ready to follow its verb.
func because(r *plan.Resource) string {
	if r.Why == "" {
		return ""
	}
	return ", because " + r.Why
}
