package slack

import "holdfast/internal/core/notice"

// The room that is kept for each later part of a bulletin, so that a long list does not crowd out the next.
const (
	bytesForPart  = 1500
	blocksForPart = 7
)

// bulletinMessage shows as many of each part's entries as fit, and counts the rest.
func bulletinMessage(b *notice.Bulletin) message {
	m := newMessage(b.Title)
	m.add(header(b.Title))
	for i, part := range b.Parts {
		later := len(b.Parts) - i - 1
		m.add(header(part.Title))
		shown := 0
		for _, entry := range part.Entries {
			text := plain(escapeWithin(entry.Text(), maxSection))
			bytesFit := m.size()+len(text.Text.Text)+later*bytesForPart <= maxMessage-reservedBytes
			blocksFit := len(m.Blocks)+later*blocksForPart < maxBlocks-reservedBlocks
			if !bytesFit || !blocksFit || !m.addIfItFits(text) {
				break
			}
			shown++
			if !m.addAdvice(entry.Advice) {
				m.add(plain("The rest of its advice cannot be shown whole here."))
				break
			}
		}
		m.add(plain(oneLine(part.Closing(shown), maxDetail)))
	}
	return m
}

// addAdvice appends some sections, and reports whether all of them fit.
func (m *message) addAdvice(sections []notice.Section) bool {
	for _, section := range sections {
		if !m.addSection(section) {
			return false
		}
	}
	return true
}
