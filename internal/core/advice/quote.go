package advice

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"al.essio.dev/pkg/shellescape"
)

var (
	// The AWS CLI replaces a value that starts like this with what it reads from there.
	loadedValue = regexp.MustCompile(`^(fileb?|https?)://`)
	plainARN    = regexp.MustCompile(`^arn:[\w:/+=.@-]*\w$`)
	notInLabel  = regexp.MustCompile(`[^a-z0-9]+`)
)

// Command quotes words for a POSIX shell. A value that starts with a dash is joined to its flag, so that a name from
// a log cannot become an option.
func Command(words ...string) string {
	var out []string
	for i := 0; i < len(words); i++ {
		takesValue := strings.HasPrefix(words[i], "--") && !strings.Contains(words[i], "=") && i+1 < len(words)
		switch {
		case !takesValue:
			out = append(out, words[i])
		case strings.HasPrefix(words[i+1], "-"):
			out = append(out, words[i]+"="+words[i+1])
			i++
		default:
			out = append(out, words[i], words[i+1])
			i++
		}
	}
	return shellescape.QuoteCommand(out)
}

// shell is Command for words from a log. Quoting cannot keep a line break on its line, or stop the AWS CLI from
// loading a file, so such a word makes the writer unsafe. No real name has either.
func (w *writer) shell(words ...string) string {
	for _, word := range words {
		if strings.ContainsFunc(word, isHidden) || loadedValue.MatchString(word) {
			w.unsafe = true
		}
	}
	return Command(words...)
}

// allOf joins commands so that each runs only if the one before it succeeded.
func allOf(commands ...string) string { return strings.Join(commands, " &&\n") }

// isHidden reports whether a character could start a line, steer a terminal or reorder text.
func isHidden(r rune) bool { return !unicode.IsGraphic(r) }

// printableJSON escapes the hidden characters in compact JSON, where they can only be inside strings. A parser sees
// no change.
func printableJSON(compact string) string {
	var out strings.Builder
	for _, r := range compact {
		if !isHidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// quote writes a string on one line, in the form that YAML and HCL share.
func quote(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case !isHidden(r):
			out.WriteRune(r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return `"` + out.String() + `"`
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ",") + "]"
}

// yamlScalar writes a YAML string, bare where it is an ARN that needs no quotes.
func yamlScalar(text string) string {
	if plainARN.MatchString(text) {
		return text
	}
	return quote(text)
}

// hclEscapes keeps a quoted string from being read as a template.
var hclEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")

func hclString(text string) string  { return hclEscapes.Replace(quote(text)) }
func hclList(items []string) string { return hclEscapes.Replace(quoteList(items)) }

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}
