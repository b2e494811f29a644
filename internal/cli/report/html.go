package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

var (
	//go:embed page/*.html
	templates embed.FS
	//go:embed page/page.css
	pageStyle string
	//go:embed page/filters.js
	filterScript string
	//go:embed page/holders.js
	holderScript string
	//go:embed page/narrow.js
	narrowScript string
	//go:embed page/links.js
	linkScript string
	//go:embed page/marks.js
	markScript string
	//go:embed page/page.js
	pageScript string
)

// openCards is how many findings and changes the page can have and still open them all.
const openCards = 3

// securityPolicy lets the page load nothing, and run only its own style and script.
const securityPolicy = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; " +
	"style-src %s; script-src %s"

// page is what the templates in page/ show.
type page struct {
	*finding.Report
	Title, Warning, Period    string
	Covered                   []field
	Menus                     []menu
	Holders                   []string
	ResourceKinds             string
	Contents                  []table // the table of findings, if there are several
	Cards                     []card
	ChangesTitle, ChangesNote string
	ChangeCards               []changeCard
	Leftovers                 []table // what else is in no finding
	Policy                    string
	Style                     template.CSS
	Script                    template.JS
}

func writeHTML(w io.Writer, r *finding.Report) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"stamp": finding.Stamp, "phrases": phrases, "oneLine": finding.OneLine, "diffLines": diffLines,
		"standing": (*finding.Finding).Standing, "fate": fate, "lasts": endsAbsent, "grant": grantName,
	}).ParseFS(templates, "page/*.html")
	if err != nil {
		return err
	}
	kinds, err := resourceKinds()
	if err != nil {
		return err
	}
	style := unixLines(pageStyle)
	script := unixLines(filterScript + holderScript + narrowScript + linkScript + markScript + pageScript)
	p := page{
		Report: r, Title: tally(r), Warning: incomplete(r), Period: notice.Period(r.Coverage.From, r.Coverage.To),
		Covered: coverage(r, 1000), Leftovers: withRows(denialsTable(r), denialAdviceTable(r), removalsTable(r)),
		Style: template.CSS(style), Script: template.JS(script), ResourceKinds: kinds,
		Policy: fmt.Sprintf(securityPolicy, digest(style), digest(script)),
	}
	p.Menus, p.Holders = menus(r, p.Leftovers), holders(r, p.Leftovers)
	if len(r.Findings) > 1 {
		p.Contents = []table{findingsTable(r.Findings)}
	}
	for i := range r.Findings {
		c := newCard(&r.Findings[i], r.EvaluatedAt)
		c.Open = i == 0 || len(r.Findings) <= openCards
		p.Cards = append(p.Cards, c)
	}
	p.ChangesTitle, p.ChangesNote = countChanges(r.Changes), changesNote
	for i := range r.Changes {
		c := newChangeCard(&r.Changes[i])
		c.Open = i == 0 || len(r.Findings)+len(r.Changes) <= openCards
		p.ChangeCards = append(p.ChangeCards, c)
	}
	var out strings.Builder
	if err := t.ExecuteTemplate(&out, "page.html", p); err != nil {
		return err
	}
	// The template leaves control and bidi characters alone. One pass over the whole page cannot miss a field.
	_, err = io.WriteString(w, finding.Printable(unixLines(out.String())))
	return err
}

// unixLines undoes a checkout with CRLF, which would change the digests.
func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// digest is the source by which a content security policy allows one inline element.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// diffLine is one line of a document's diff, with its line feed.
type diffLine struct{ Class, Text string }

func diffLines(diff string) []diffLine {
	var lines []diffLine
	for text := range strings.Lines(diff) {
		class := map[byte]string{'-': "taken", '+': "given"}[text[0]]
		lines = append(lines, diffLine{class, text})
	}
	return lines
}
