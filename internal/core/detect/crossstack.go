package detect

import (
	"fmt"
	"strings"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
)

// crossStackDetach claims an automated removal of an edge that another stack owns, from a holder that survives.
func (j *judge) crossStackDetach(l *loss) {
	if l.doomed || l.Actor().Tool.IsManual() || l.Step.Inferred() {
		return
	}
	ruling := j.Owners.Assess(l.life, l.Step)
	if ruling.Confidence == "" {
		return
	}
	text := crossStackAdvice(l, ruling)
	l.claim(finding.CrossStackDetach, j.runOf(l), ruling.Confidence, l.did()+" "+text.Reason, text.Fix)
	l.Owner, l.Remover, l.evidence = ruling.Owner.Stack, ruling.Remover.Stack, ruling.Evidence()
}

func crossStackAdvice(l *loss, ruling owner.Assessment) advice.Text {
	topic := advice.TwoOwners
	if ruling.AccountWide() {
		topic = advice.AccountWide
	}
	text := advice.For(topic, l.situation())
	reason := why(ruling)
	if ruling.Confidence != finding.Confirmed && ruling.Owner.Stack != "" {
		reason += " The grant belongs to the stack " + ruling.Owner.Stack + " (named by " + ruling.Owner.Source + ")."
	}
	text.Reason = reason + " " + text.Reason
	return text
}

// why words the signs that the remover is not the owner.
func why(a owner.Assessment) string {
	var sentences []string
	if a.NamedStacks {
		sentences = append(sentences, fmt.Sprintf("The grant belongs to the stack %s (named by %s), and the stack %s (named by %s) removed it.",
			a.Owner.Stack, a.Owner.Source, a.Remover.Stack, a.Remover.Source))
	}
	if a.OtherRole != nil {
		sentences = append(sentences, fmt.Sprintf("It was granted by %s, which is another deploy role.", a.OtherRole.Actor))
	}
	if a.Swapped {
		sentences = append(sentences, "The same run granted this holder something else, so the stack may only have changed hands.")
	}
	if a.Listing != nil {
		sentences = append(sentences, "Its principal had listed the policy's holders (ListEntitiesForPolicy), as an account-wide attachment does when it adopts them all.")
	}
	if a.Deleted != nil {
		sentences = append(sentences, fmt.Sprintf("The same run took the policy off %s, which it deleted, and off this holder, which stays.", a.Deleted.Holder))
	}
	return strings.Join(sentences, " ")
}
