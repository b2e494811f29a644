package slack

import (
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// Slack counts its limits in characters. They are held to here in bytes of escaped text, which is stricter.
const (
	maxHeader  = 150
	maxSection = 3000
	maxBlocks  = 50
	// maxMessage is for all of a message's text. Slack refuses about 11,000 characters, by its users' reports.
	maxMessage = 10_000
	// blockOverhead is charged for each block's JSON, in case Slack counts that too.
	blockOverhead   = 70
	maxNotification = 300
	// These are kept free for the notes that say what was left out, for the links and for the last line.
	reservedBytes  = 1200 + maxLinks
	reservedBlocks = 6
	maxLinks       = 1000
)

// message is what is posted. Text is what a notification shows.
type message struct {
	Text   string  `json:"text"`
	Blocks []block `json:"blocks,omitempty"`
}

// block is a header or a section.
type block struct {
	Type string     `json:"type"`
	Text textObject `json:"text"`
}

type textObject struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim stops Slack from finding mentions and links in mrkdwn.
	Verbatim bool `json:"verbatim,omitempty"`
}

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// escapeWithin escapes text. If the result would be longer than a limit, it cuts it between two characters and marks
// the cut.
func escapeWithin(text string, limit int) string {
	const ellipsis = "..."
	if whole := escape(text); len(whole) <= limit {
		return whole
	}
	var out strings.Builder
	for _, character := range text {
		escaped := escape(string(character))
		if out.Len()+len(escaped)+len(ellipsis) > limit {
			break
		}
		out.WriteString(escaped)
	}
	return out.String() + ellipsis
}

// oneLine is escapeWithin for text that may be a log's, and so must not start a line.
func oneLine(text string, limit int) string { return escapeWithin(finding.OneLine(text), limit) }

func newMessage(notification string) message {
	return message{Text: oneLine(notification, maxNotification)}
}

func header(title string) block {
	return block{"header", textObject{Type: "plain_text", Text: oneLine(title, maxHeader)}}
}

// plain is a section of escaped text, in which nothing is markup.
func plain(escaped string) block {
	return block{"section", textObject{Type: "plain_text", Text: escaped}}
}

// fenced is a section of preformatted text. It reports false for text that would not be shown as it is: two backticks
// could end the fence, and a control character would have to be written out.
func fenced(text string) (block, bool) {
	if strings.Contains(text, "``") || finding.Printable(text) != text {
		return block{}, false
	}
	return block{"section", textObject{Type: "mrkdwn", Text: "```\n" + escape(text) + "\n```", Verbatim: true}}, true
}

// linkRow is a section of as many links as fit, and the only markup besides a fence. It reports false for none.
func linkRow(links []notice.Link) (block, bool) {
	const separator = " · "
	var row []string
	size := 0
	for _, link := range links {
		text := "<" + escape(link.URL) + "|" + escape(link.Label) + ">"
		if size+len(text) <= maxLinks {
			row = append(row, text)
			size += len(text) + len(separator)
		}
	}
	return block{"section", textObject{Type: "mrkdwn", Text: strings.Join(row, separator), Verbatim: true}}, len(row) > 0
}

func (m *message) size() int {
	size := len(m.Text)
	for _, b := range m.Blocks {
		size += len(b.Text.Text) + blockOverhead
	}
	return size
}

// add appends a block without asking whether it fits. It is for those whose size the caller has bounded.
func (m *message) add(b block) { m.Blocks = append(m.Blocks, b) }

// addIfItFits appends a section if Slack would take it and the reserve stays free, and reports whether it did.
func (m *message) addIfItFits(b block) bool {
	sectionFits := len(b.Text.Text) <= maxSection
	bytesFit := m.size()+len(b.Text.Text)+blockOverhead <= maxMessage-reservedBytes
	blocksFit := len(m.Blocks) < maxBlocks-reservedBlocks
	if !sectionFits || !bytesFit || !blocksFit {
		return false
	}
	m.add(b)
	return true
}

// addSection appends a section's steps under its title, each whole and in a block of its own, and reports whether all
// of them fit. It stops at the first that does not: half a command is worse than none, and so is a command without the
// warning or the command before it.
func (m *message) addSection(section notice.Section) bool {
	title := oneLine(section.Title, maxHeader) + ":"
	for i, step := range section.Steps {
		b, canShow := stepBlock(step)
		if !canShow {
			return false
		}
		switch {
		case i > 0:
		case step.IsBlock(): // a title can name a cluster, so it must stay out of markup
			if !m.addIfItFits(plain(title)) {
				return false
			}
		default:
			b.Text.Text = title + "\n" + b.Text.Text
		}
		if b.Text.Text != "" && !m.addIfItFits(b) {
			return false
		}
	}
	return true
}

func stepBlock(step finding.Step) (block, bool) {
	if step.IsBlock() {
		return fenced(step.Text)
	}
	return plain(escape(finding.OneLine(step.Paragraph()))), true
}
