package advice

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// This file words what stands in the way of one AWS call, and the smallest change that would let it through.

// Obstacle is a link that refuses a call, with what it takes to name and to edit it.
type Obstacle struct {
	access.Obstacle
	// Name is how a sentence names the link: "the trust policy of role/app".
	Name string
	// Holder is the caller or, for a resource's policy, the resource. Account is that one's.
	Holder  fact.Holder
	Account string
	// Mend adds the Allow. It is nil where no command is right.
	Mend *finding.Mend
}

// shownValues is how many of a statement's values, or of a call's, a sentence lists.
const shownValues = 5

// Difference words the one thing in which a statement misses a call, on both sides.
func Difference(m *finding.Miss) string {
	wants, has := finding.List(m.Wants, shownValues), cmp.Or(finding.List(m.Has, shownValues), "absent")
	switch {
	case m.Undecided:
		return sentence("%s is %s there. Its value in this call is not known, and is all that can have failed.", m.But, wants)
	case m.NamesPredecessor():
		return sentence("It names an earlier %s: AWS keeps a principal by its id, and this one was deleted.", has)
	default:
		return sentence("%s is %s there, and %s in this call.", m.But, wants, has)
	}
}

// Authorship says who wrote the statement of a miss, and when. It is empty if that is not known.
func Authorship(m *finding.Miss) string {
	switch {
	case m.Written == nil:
		return ""
	case m.Written.Name == fact.DatedVersion:
		return sentence("IAM dates the version that brought it to %s.", finding.Stamp(m.Written.Time))
	default:
		return sentence("It was written at %s by %s, with %s.",
			finding.Stamp(m.Written.Time), m.Written.Actor, m.Written.Name)
	}
}

// miss gives a policy's nearest miss a paragraph.
func (w *writer) miss(m *finding.Miss) {
	w.say("The nearest miss is a statement in %s.", m.Policy)
	w.extend(strings.TrimSpace(Difference(m) + " " + Authorship(m)))
}

// Cause words, in one paragraph, the statements behind some obstacles. It is empty if none has one.
func Cause(obstacles []Obstacle) string {
	var w writer
	for _, o := range obstacles {
		if o.Miss != nil {
			w.miss(o.Miss)
		} else if o.Statement != nil {
			w.say("A Deny in %s applies: %s.", o.Policy, o.Statement)
		}
	}
	return prose(w.steps)
}

// Remedy says what to change in each link that refuses a call, and who can. Where the links are in two accounts, each
// command first checks whose credentials it has, since both may have a role of one name.
func Remedy(obstacles []Obstacle, callersAccount string) finding.Steps {
	isAcrossAccounts := slices.ContainsFunc(obstacles, func(o Obstacle) bool { return o.Account != callersAccount })
	var steps finding.Steps
	for _, o := range obstacles {
		var w writer
		w.remedy(o)
		for i, step := range w.steps {
			if step.Kind == finding.CommandStep && isAcrossAccounts {
				w.steps[i].Text = onlyIn(o.Account, step.Text)
			}
		}
		steps = append(steps, w.steps...)
	}
	return steps
}

func onlyIn(account, command string) string {
	const whose = `"$(aws sts get-caller-identity --query Account --output text)"`
	return "if [ " + whose + " = " + Command(finding.OneLine(account)) + " ]; then\n" + command + "\nfi"
}

// BriefRemedy is Remedy as one paragraph and one block, for a row of a report. A command that needs a warning does not
// fit there, and is left to `holdfast why`.
func BriefRemedy(obstacles []Obstacle, callersAccount string) (fix, command string) {
	steps := Remedy(obstacles, callersAccount)
	if !slices.ContainsFunc(steps, func(s finding.Step) bool { return s.Kind == finding.WarningStep }) {
		return prose(steps), Commands(steps)
	}
	var w writer
	for _, o := range obstacles {
		w.whatToChange(o)
	}
	w.say("`holdfast why` gives the commands, with a warning.")
	return prose(w.steps), ""
}

// Commands joins the commands among some steps, but for those that follow a warning.
func Commands(steps finding.Steps) string {
	var commands []string
	for i, step := range steps {
		isWarnedOf := i > 0 && steps[i-1].Kind == finding.WarningStep
		if step.Kind == finding.CommandStep && !isWarnedOf {
			commands = append(commands, step.Text)
		}
	}
	return strings.Join(commands, "\n")
}

func prose(steps finding.Steps) string {
	var paragraphs []string
	for _, step := range steps {
		if step.Kind == finding.ProseStep {
			paragraphs = append(paragraphs, step.Text)
		}
	}
	return strings.Join(paragraphs, " ")
}

func (w *writer) remedy(o Obstacle) {
	w.whatToChange(o)
	switch {
	case o.Mend == nil:
	case o.Mend.Stopgap != nil:
		w.stopgap(o.Mend.Stopgap)
	default:
		w.undoChange(o.Account, o.Mend.Undo)
	}
}

func (w *writer) whatToChange(o Obstacle) {
	switch {
	case o.Layer == fact.OtherLayer:
		w.say("Look at the policy that was passed when the session was made, and at that of any VPC endpoint that the " +
			"call goes through. Holdfast reads neither, and no other policy can outweigh them.")
	case o.Layer.IsOrganizations():
		w.changeOrganization(o)
	case o.Decision == access.Denied:
		w.changeDeny(o)
	case o.IsUnexplained && o.Allow == nil:
		w.say("Read %s in account %s, since what is known of it here does not refuse the call.", o.Name, o.Account)
	case o.Allow == nil:
		w.changeByHand(o)
	default:
		w.addAllow(o)
	}
	if o.Holder.IsReserved() && !o.Layer.IsOrganizations() {
		w.also("%s belongs to Identity Center and cannot be edited: its administrator must change the permission set %s.",
			o.Holder, o.Holder.PermissionSet())
	}
}

func (w *writer) changeOrganization(o Obstacle) {
	if o.Decision == access.Denied {
		w.say("If the call should work, except it from the Deny in %s.", cmp.Or(o.Policy, "the "+string(o.Layer)))
	} else {
		w.say("If the call should work, every level from the root down to account %s needs a %s that allows it.",
			o.Account, o.Layer)
	}
	w.also("Only the organization's management account, or its delegated administrator, can do that. No policy in "+
		"account %s can make up for it.", o.Account)
}

func (w *writer) changeDeny(o Obstacle) {
	w.say("No Allow can outweigh a Deny. If it was not meant for this call, whoever manages %s in account %s must "+
		"narrow it.", cmp.Or(o.Policy, o.Name), o.Account)
	if o.Holder.Kind() == fact.Bucket {
		w.also("If it denies them s3:PutBucketPolicy too, only that account's root user can.")
	}
}

// changeByHand is for a link to which no statement can safely be added.
func (w *writer) changeByHand(o Obstacle) {
	switch {
	case o.Miss != nil && o.Miss.IsOfCondition():
		w.say("That limit on %s looks deliberate, so no command is given. Make the call meet it, or ask whoever "+
			"manages %s in account %s to change it.", o.Miss.But, o.Miss.Policy, o.Account)
	default:
		w.say("If the call should work, whoever manages %s in account %s must allow it there. No command is given, "+
			"since the call does not show enough to allow it and nothing more.", o.Name, o.Account)
	}
}

func (w *writer) addAllow(o Obstacle) {
	if o.Mend == nil {
		w.say("If the call should work, %s in account %s must also have %s.", o.Name, o.Account, o.Allow)
		if boundary := BoundaryARN(o.Policy); o.Layer == fact.BoundaryLayer && !boundary.IsCustomerManaged() {
			w.also("Only AWS can edit %s, so set a boundary of your own in its place.", boundary.Name())
		}
		return
	}
	w.say("If the call should work, allow %s in %s, in account %s.", o.Allow.Action[0], o.Name, o.Account)
	switch {
	case o.Layer == fact.BoundaryLayer:
		w.also("That raises the limit for all who have this boundary, so it is for the boundary's owner to do.")
	case o.Mend.Undo != nil && o.Mend.Undo.Grant.Type().Single:
		w.also("The command writes the whole policy: the last text that is known, and one more statement.")
	}
	w.also("Make the same change in the code that manages it.")
}

// BoundaryARN is the managed policy behind a boundary's name on a path.
func BoundaryARN(name string) fact.Grant {
	return fact.Grant(strings.TrimPrefix(name, string(fact.Boundary)+" "))
}
