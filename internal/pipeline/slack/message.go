package slack

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/pipeline/notify"
)

// The parts of an alert that come before its command are bounded, in bytes, so that they leave room for it.
const (
	maxSummary = 600
	maxDetail  = 300 // one line of what was lost, of what was restored, or of evidence
	maxCause   = 2500
	maxID      = 64
	maxListed  = 8 // losses, and restores
	maxRecords = 4
	maxGroup   = 1000
)

// alertMessage is a finding's own message. What does not fit is left out with a pointer to the CLI, and since the parts
// are added in their order, that is never the command for the sake of the reasoning.
func alertMessage(f *finding.Finding) message {
	n := noticeOf(f)
	m := opening(n)
	why := n.Why
	why.Steps = why.Steps.Within(maxCause)
	parts := []struct {
		name string
		notice.Section
	}{{"The command", n.Command}, {"The fix", n.Fix}, {"The reasoning", why}}
	for _, part := range parts {
		if !m.addSection(part.Section) {
			m.add(leftOut(part.name, f))
		}
	}
	if !m.addIfItFits(plain(escapeWithin(strings.Join(details(n), "\n"), maxSection))) {
		m.add(leftOut("The evidence", f))
	}
	m.close(n)
	return m
}

// noticeOf lists as many losses as leave their commands within one section, and at least one.
func noticeOf(f *finding.Finding) *notice.Notice {
	for listed := maxListed; ; listed-- {
		n := notice.Of(f, listed)
		const fence = len("```\n\n```")
		if listed == 1 || len(escape(n.Command.Text()))+fence <= maxSection {
			return n
		}
	}
}

// briefMessage stands in for an alertMessage that Slack has refused.
func briefMessage(f *finding.Finding) message {
	n := notice.Of(f, maxListed)
	m := opening(n)
	m.close(n)
	return m
}

// opening says what is broken and who did it.
func opening(n *notice.Notice) message {
	m := newMessage(n.Headline())
	m.add(header(n.Title))
	var lines []string
	for _, text := range append([]string{n.Broken, "Who: " + n.Who}, n.Remarks...) {
		if strings.TrimSpace(text) != "" {
			lines = append(lines, oneLine(text, maxSummary))
		}
	}
	for chunk := range slices.Chunk(lines, maxSection/(maxSummary+1)) {
		m.add(plain(strings.Join(chunk, "\n")))
	}
	return m
}

// close adds the links, and says where the whole finding is.
func (m *message) close(n *notice.Notice) {
	if row, hasLinks := linkRow(n.Links); hasLinks {
		m.add(row)
	}
	m.add(plain("All of it: " + pointer(n.Finding)))
}

// details gives the losses and the evidence, in lines that each start with a word of our own.
func details(n *notice.Notice) []string {
	var lines []string
	add := func(label string, texts ...string) {
		for _, text := range texts {
			lines = append(lines, finding.Clip(finding.OneLine(label+": "+text), maxDetail))
		}
	}
	add("Lost", n.LossLines()...)
	add("Restore", n.RestoreLines(maxListed)...)
	add("Evidence", n.EvidenceLines(maxRecords)...)
	for _, fact := range n.Facts {
		add(fact.Name, fact.Value)
	}
	return lines
}

func pointer(f *finding.Finding) string { return "holdfast findings " + oneLine(f.ID, maxID) }

func leftOut(what string, f *finding.Finding) block {
	return plain(what + " cannot be shown whole here. Read it with: " + pointer(f))
}

// updateMessage is the short note, under a finding's message, that it has changed.
func updateMessage(f *finding.Finding) message {
	n := notice.Of(f, maxListed)
	sentences := slices.Concat([]string{fmt.Sprintf("Now %s, %s.", f.Status, f.Severity)}, n.Remarks, []string{n.Broken})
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
