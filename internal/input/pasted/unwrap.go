package pasted

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

var (
	// escape matches an escape of JSON, Go or Python, however many times it was itself escaped.
	escape = regexp.MustCompile(`\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt"'/]))`)
	colour = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")
	// margin matches what stands before the text on each line: a box's side, a quotation mark of email or Markdown, a
	// CI job's time, or a tag such as a pod's name.
	margin = regexp.MustCompile(`^(?:\s+|[|>#]|\d{4}-\d\d-\d\dT[\d:.]+Z\s|\d\d:\d\d:\d\d(?:\.\d+)?\s|\[[^\]"]*\]\s)*`)
)

// unwrap takes off escapes, colours, boxes and margins. Line breaks stay, since one may or may not stand for a space.
func unwrap(text string) string {
	text = html.UnescapeString(escape.ReplaceAllStringFunc(text, unescape))
	text = strings.Map(plainRune, colour.ReplaceAllString(text, ""))
	text = strings.NewReplacer("***", hidden, "**", "").Replace(text)
	var lines []string
	for line := range strings.Lines(text) {
		line = margin.ReplaceAllString(strings.ReplaceAll(line, side, " "+side+" "), "")
		line = strings.Trim(line, " \n|"+side)
		// A side within a line is where a break was before the text was made one line.
		for part := range strings.SplitSeq(line, side) {
			lines = append(lines, strings.Join(strings.Fields(part), " "))
		}
	}
	return strings.Join(lines, "\n")
}

// hidden stands for the stars that a CI system prints in place of a secret, which are no wildcard.
const hidden = "HIDDEN-BY-CI"

// side stands for every character that draws a box.
const side = "│"

func unescape(sequence string) string {
	match := escape.FindStringSubmatch(sequence)
	switch match[3] {
	case "":
		code, _ := strconv.ParseInt(match[1]+match[2], 16, 32) // the pattern allows only hex digits
		return string(rune(code))
	case "n":
		return "\n"
	case "r", "t":
		return " "
	default:
		return match[3]
	}
}

// plainRune undoes what a chat, a mail program or a terminal does to characters.
func plainRune(c rune) rune {
	switch {
	case c == '\n':
		return c
	case c == '`', unicode.Is(unicode.Cf, c):
		return -1
	case c == '“', c == '”':
		return '"'
	case c == '‘', c == '’':
		return '\''
	case c >= '─' && c <= '╿':
		return '│'
	case unicode.IsSpace(c):
		return ' '
	default:
		return c
	}
}

// squeeze takes out all white space.
func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// loosely makes a pattern for any of some phrases, each of which a wrapped line may break at any letter.
func loosely(phrases ...string) string {
	var patterns []string
	for _, phrase := range phrases {
		letters := strings.Split(squeeze(phrase), "")
		for i := range letters {
			letters[i] = regexp.QuoteMeta(letters[i])
		}
		patterns = append(patterns, strings.Join(letters, `\s*`))
	}
	return "(?:" + strings.Join(patterns, "|") + ")"
}
