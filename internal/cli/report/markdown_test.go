package report_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
)

// parsed is a document as a GitHub-flavoured parser sees it.
type parsed struct {
	structure map[string]int // how many there are of each kind of node, apart from text and code
	prose     string         // the text outside code
	fences    []string
}

func parse(markdown string) parsed {
	source := []byte(markdown)
	p := parsed{structure: map[string]int{}}
	var prose strings.Builder
	root := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.FencedCodeBlock:
			p.fences = append(p.fences, string(n.Lines().Value(source)))
		case *ast.Text:
			prose.Write(n.Value(source))
		case *ast.Paragraph, *ast.TextBlock:
		default:
			p.structure[n.Kind().String()]++
		}
		return ast.WalkContinue, nil
	})
	p.prose = prose.String()
	return p
}

var markup = []string{
	"@octocat", "@org/team", "#12", "GH-12", "a@example.invalid", "https://example.invalid/x", "www.example.invalid",
	"[a](b)", "![a](b)", "[a]: b",
	"[^1]", "[x]", "<img src=x>", "<!--", "&lt;", ":smile:", "$x$", "*a*", "_a_", "~~a~~", "# a", "> a", "- a", "1. a",
	"1)", "---", "===",
	"`", "``", "```", "~~~", "|", `\|`, `\`, "(", ")", ".", ":", " ", "    ", "\n", "\n\n", "\r", "\t", "\u00a0", "a",
}

func TestTextFromALogAddsNoMarkdown(t *testing.T) {
	check := func(t rapid.TB, hostile string, findings int) {
		document := func(value string) parsed {
			r := everywhere(value)
			r.Findings = r.Findings[:findings]
			var out strings.Builder
			if err := report.Write(&out, "markdown", r, report.Options{}); err != nil {
				t.Fatal(err)
			}
			return parse(out.String())
		}
		got, want := document(hostile), document("harmless")
		if !maps.Equal(got.structure, want.structure) {
			t.Fatalf("%q changes the document to %v, from %v", hostile, got.structure, want.structure)
		}
		for _, sign := range []string{"@", "#", "GH-1", "//", "www.e", "<", "&", "$", "`", "|", ":smile:"} {
			if strings.Contains(got.prose, sign) {
				t.Fatalf("%q leaves %q outside code, where a tracker may act on it", hostile, sign)
			}
		}
	}
	for _, piece := range markup {
		check(t, piece, 1)
	}
	check(t, strings.Join(markup, " "), 12)
	check(t, strings.Join(markup, "\n"), 12)
	rapid.Check(t, func(t *rapid.T) {
		check(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(markup), 1, 8).Draw(t, "pieces"), ""), 1)
	})
}

func TestFencesHoldCodeExactly(t *testing.T) {
	f := narrowed()
	const awkward = "echo '\n```\n@octocat\n````'"
	f.Losses[1].Steps = finding.Steps{command(awkward)}
	fences := parse(render(t, "markdown", scanned(flap(), f), report.Options{})).fences
	for _, block := range []string{patchCommand, manifest, applyCommand, awkward} {
		if !slices.Contains(fences, block+"\n") {
			t.Errorf("no fence holds exactly %q", block)
		}
	}
}
