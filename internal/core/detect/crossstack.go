package detect

import (
	"holdfast/internal/core/advice"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
)

// crossStackDetach claims an automated removal of an edge that another stack owns, from a holder that survives.
func (j *judge) crossStackDetach(l *loss) {
	if l.doomed || l.Actor().Tool.IsManual() || l.Step.Inferred() {
		return
	}
	ruling := j.Owners.Rule(l.life, l.Step)
	if ruling.Confidence == "" {
		return
	}
	text := crossStackAdvice(l, ruling)
	l.claim(finding.CrossStackDetach, j.runOf(l), ruling.Confidence, l.did()+" "+text.Reason, text.Fix)
	l.Owner, l.Remover, l.evidence = ruling.Owner.Stack, ruling.Remover.Stack, ruling.Evidence
}

func crossStackAdvice(l *loss, ruling owner.Ruling) advice.Text {
	topic := advice.TwoOwners
	if ruling.AccountWide {
		topic = advice.AccountWide
	}
	text := advice.For(topic, l.situation())
	if ruling.Confidence != finding.Confirmed && ruling.Owner.Stack != "" {
		ruling.Why += " The grant belongs to the stack " + ruling.Owner.Stack + " (named by " + ruling.Owner.Source + ")."
	}
	text.Reason = ruling.Why + " " + text.Reason
	return text
}
