package slack

import (
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestHostileAndHugeTextStaysTextAndFits(t *testing.T) {
	for _, text := range []string{"<!channel> <https://example.com|x> ```\n@here", strings.Repeat("&<é>\n", 20_000), strings.Repeat("&", 20_000)} {
		f := &finding.Finding{
			Summary: text, Cause: text, Fix: text, Actor: text, Owner: text, AccountName: text, Status: finding.Dismissed,
			Dismissal: finding.Dismissal{Reason: text}, Restores: []finding.Restore{{Reason: text}},
		}
		for range 60 {
			f.Losses = append(f.Losses, finding.Loss{Holder: fact.Holder(text), Grant: fact.Grant(text), Command: text})
		}
		for _, m := range []Message{Alert(f), Update(f), Digest(60, strings.Fields(strings.Repeat(text[:10]+" ", 60)))} {
			if len(m.Blocks) > 50 || strings.ContainsAny(m.Text, "<>") {
				t.Errorf("%d blocks, and the text %q", len(m.Blocks), m.Text)
			}
			for _, b := range m.Blocks {
				limit := map[string]int{"header": maxHeader, "section": maxSection}[b.Type]
				if s := b.Text.Text; len(s) > limit || strings.ContainsAny(s, "<>") || strings.Count(s, "&") != strings.Count(s, ";") ||
					b.Text.Type == "mrkdwn" && (!b.Text.Verbatim || strings.Count(s, "```") != 2) {
					t.Errorf("%s of %d bytes: %.80q", b.Type, len(s), s)
				}
			}
		}
	}
}
