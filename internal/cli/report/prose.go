package report

import (
	"regexp"
	"strings"
)

// phrase is a part of a paragraph: plain text, or the inline code that it holds between backticks. In a step those
// backticks are always ours.
type phrase struct {
	Text string
	Code bool
}

func phrases(paragraph string) []phrase {
	var all []phrase
	for paragraph != "" {
		before, rest, _ := strings.Cut(paragraph, "`")
		code, after, closed := strings.Cut(rest, "`")
		if !closed || strings.TrimSpace(code) == "" {
			return append(all, phrase{Text: paragraph})
		}
		all = append(all, phrase{Text: before}, phrase{Text: code, Code: true})
		paragraph = after
	}
	return all
}

// A word ends at a space, unless that lies between backticks.
var wordPattern = regexp.MustCompile("(?:`[^`]*`|[^ ])+")

func words(paragraph string) []string { return wordPattern.FindAllString(paragraph, -1) }
