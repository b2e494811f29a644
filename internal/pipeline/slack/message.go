package slack

import (
	"fmt"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/notify"
)

// The parts of an alert that come before its fix are bounded, in bytes, so that they leave room for it.
const (
	maxSummary = 600
	maxDetail  = 300 // one line of who, what was lost, or what was restored
	maxCause   = 2000
	maxID      = 64
	maxListed  = 8 // losses, and restores
	maxGroup   = 1000
)

// alertMessage is a finding's own message. What does not fit is left out with a pointer to the CLI.
func alertMessage(f *finding.Finding) message {
	m := opening(f)
	m.add(plain(escapeWithin(strings.Join(details(f), "\n"), maxSection)))
	causeLabel := "Cause (" + oneLine(string(f.Confidence), maxID) + ")"
	if !m.addSteps(causeLabel, f.CauseAsSteps().Within(maxCause)) {
		m.add(leftOut("The cause", f))
	}

	listed := f.Losses[:min(maxListed, len(f.Losses))]
	mends := f.Mends(listed)
	if !m.addSteps("Fix", f.FixAsSteps()) {
		m.add(leftOut("The fix", f))
		// Mends skips the steps that the fix has, and those may not have been shown.
		withoutFix := finding.Finding{}
		mends = withoutFix.Mends(listed)
	}
	if !m.addSteps("To mend the losses listed", mends) {
		m.add(leftOut("What mends the losses", f))
	}
	m.add(lastLine(f))
	return m
}

// briefMessage stands in for an alertMessage that Slack has refused.
func briefMessage(f *finding.Finding) message {
	m := opening(f)
	m.add(lastLine(f))
	return m
}

func opening(f *finding.Finding) message {
	m := newMessage(f.Title() + ": " + f.Summary)
	m.add(header(f.Title()))
	for _, text := range []string{f.Summary, whyClosed(f)} {
		if strings.TrimSpace(text) != "" {
			m.add(plain(oneLine(text, maxSummary)))
		}
	}
	return m
}

// details says who did it and what was lost, in lines that each start with a word of our own.
func details(f *finding.Finding) []string {
	var lines []string
	add := func(line string) { lines = append(lines, finding.Clip(finding.OneLine(line), maxDetail)) }
	if f.Actor == "" {
		add("Who: not known")
	} else {
		add("Who: " + string(f.Tool) + " as " + f.Actor)
	}
	if f.Owner != "" {
		add("Owner: " + f.Owner)
	}
	if f.Impact.Denied > 0 {
		add("Impact: " + f.Impact.String() + ": " + finding.List(f.Impact.Actions, 5))
	}
	for _, loss := range f.Losses[:min(maxListed, len(f.Losses))] {
		add("Lost: " + string(loss.Holder) + ": " + loss.Detail())
	}
	if more := len(f.Losses) + f.MoreLosses - min(maxListed, len(f.Losses)); more > 0 {
		add(fmt.Sprintf("and %d more", more))
	}
	for _, restore := range f.Restores[:min(maxListed, len(f.Restores))] {
		add("Restore: " + restore.String())
	}
	return lines
}

func pointer(f *finding.Finding) string { return "holdfast findings " + oneLine(f.ID, maxID) }

func leftOut(what string, f *finding.Finding) block {
	return plain(what + " cannot be shown whole here. Read it with: " + pointer(f))
}

func lastLine(f *finding.Finding) block {
	return plain(fmt.Sprintf("Revision %d. All of it: %s", f.Revision, pointer(f)))
}

// whyClosed is empty unless the finding was withdrawn or dismissed.
func whyClosed(f *finding.Finding) string {
	switch f.Status {
	case finding.Withdrawn:
		return f.Withdrawal()
	case finding.Dismissed:
		return "Dismissed by " + f.Dismissal.By + ": " + f.Dismissal.Reason
	default:
		return ""
	}
}

// updateMessage is the short note, under a finding's message, that it has changed.
func updateMessage(f *finding.Finding) message {
	sentences := []string{fmt.Sprintf("Now %s, %s.", f.Status, f.Severity)}
	if why := whyClosed(f); why != "" {
		sentences = append(sentences, why)
	}
	sentences = append(sentences, f.Summary)
	m := newMessage(strings.Join(sentences, " "))
	if len(f.Restores) > 0 {
		sentences = append(sentences, "Restore: "+f.Restores[0].String())
	}
	m.add(plain(oneLine(strings.Join(sentences, " "), maxSection)))
	return m
}

// digestMessage tells of many findings, in a line for each group.
func digestMessage(digest notify.Digest) message {
	title := finding.Count(len(digest.Findings), "more finding") + ", held back to spare this channel"
	m := newMessage(title)
	m.add(header(title))
	groups := digest.Groups()
	for i, g := range groups {
		line := fmt.Sprintf("%d × %s %s, %s, by %s, in %s: %s", len(g.Holders), g.Severity, g.Kind, g.Status, g.Actor,
			finding.List(g.Accounts, 3), finding.List(g.Holders, 10))
		if !m.addIfItFits(plain(oneLine(line, maxGroup))) {
			m.add(plain("And " + finding.Count(len(groups)-i, "more group") + "."))
			break
		}
	}
	m.add(plain("All are stored. To list them: holdfast findings"))
	return m
}
