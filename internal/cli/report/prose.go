package report

import (
	"regexp"
	"strings"
)

// block is a paragraph of a cause or a fix, or a run of lines that must stay exactly as they are.
type block struct {
	Text string
	Code bool
}

var (
	yamlLine      = regexp.MustCompile(`^(---$|- |[a-z][A-Za-z]*:( |$))`)
	statementLine = regexp.MustCompile(`^\w+: \{`)
)

// blocks splits a cause or a fix. Code is an indented line, a YAML document from its "---", or a labelled statement
// such as `Before: {...}`.
func blocks(text string) []block {
	var all []block
	inYAML := false
	for line := range strings.SplitSeq(text, "\n") {
		indented := strings.HasPrefix(line, " ")
		inYAML = line == "---" || inYAML && (indented || yamlLine.MatchString(line))
		switch code := inYAML || indented || statementLine.MatchString(line); {
		case code && len(all) > 0 && all[len(all)-1].Code:
			all[len(all)-1].Text += "\n" + line
		case line != "":
			all = append(all, block{line, code})
		}
	}
	return all
}

// phrases splits a paragraph into plain text and the code that it holds between backticks.
func phrases(paragraph string) []block {
	var all []block
	for paragraph != "" {
		before, rest, _ := strings.Cut(paragraph, "`")
		code, after, closed := strings.Cut(rest, "`")
		if !closed || strings.TrimSpace(code) == "" {
			return append(all, block{Text: paragraph})
		}
		all, paragraph = append(all, block{Text: before}, block{code, true}), after
	}
	return all
}

// A word ends at a space, unless that lies between backticks.
var wordPattern = regexp.MustCompile("(?:`[^`]*`|[^ ])+")

func words(paragraph string) []string { return wordPattern.FindAllString(paragraph, -1) }
