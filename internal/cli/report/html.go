package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/finding"
)

var (
	//go:embed page/*.html
	templates embed.FS
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

// How much of the page is drawn or unfolded at first. Losses past the lanes are listed in a table.
const (
	openCards     = 3
	drawnLanes    = 8
	shownAbsences = 200
	axisTicks     = 8
)

// securityPolicy lets the page load nothing, and run only its own style and script.
const securityPolicy = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; " +
	"style-src %s; script-src %s"

// page is what the templates in page/ show.
type page struct {
	*finding.Report
	Title, Warning, Period string
	Covered                []field
	Filters                []filter
	Cards                  []card
	Policy                 string
	Style                  template.CSS
	Script                 template.JS
}

// filter is a menu that matches one data attribute of the cards.
type filter struct {
	Name, Label string
	Choices     []choice
}

type choice struct{ Value, Label string }

// card is one finding.
type card struct {
	*finding.Finding
	Open         bool
	Particulars  []field
	Lanes        []lane
	Undrawn      []finding.Loss
	Overview     []mark // every drawn lane in one, for the folded card
	Denials      []mark
	Ticks        []mark
	Key          []presence
	Absences     []absence
	MoreAbsences int
	MendTitle    string
	Mend         finding.Steps
}

type lane struct {
	finding.Loss
	NewHolder bool
	Marks     []mark
}

// mark is a shape in an SVG, placed in percentages so that the drawing stretches and its text does not.
type mark struct {
	X, Width string
	Class    presence
	Label    string
}

type absence struct {
	Loss finding.Loss
	finding.Span
}

func writeHTML(w io.Writer, r *finding.Report) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"stamp": finding.Stamp, "count": finding.Count, "phrases": phrases, "remarks": remarks,
		"standing": (*finding.Finding).Standing, "fate": finding.Loss.Fate, "lasts": finding.Loss.Lasts,
		"grant": grantName, "caller": caller, "length": length, "oneLine": finding.OneLine,
	}).ParseFS(templates, "page/*.html")
	if err != nil {
		return err
	}
	style, script := unixLines(pageStyle), unixLines(pageScript)
	p := page{
		Report: r, Title: tally(r), Warning: incomplete(r), Period: period(r.Coverage.From, r.Coverage.To),
		Covered: coverage(r, 1000), Filters: filters(r.Findings),
		Style: template.CSS(style), Script: template.JS(script),
		Policy: fmt.Sprintf(securityPolicy, digest(style), digest(script)),
	}
	for i := range r.Findings {
		c := newCard(&r.Findings[i], r.EvaluatedAt)
		c.Open = i == 0 || len(r.Findings) <= openCards
		p.Cards = append(p.Cards, c)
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

func filters(findings []finding.Finding) []filter {
	menu := func(name, label string, of func(*finding.Finding) choice) filter {
		counts, labels := map[string]int{}, map[string]string{}
		for i := range findings {
			c := of(&findings[i])
			counts[c.Value]++
			labels[c.Value] = c.Label
		}
		values := slices.Sorted(maps.Keys(counts))
		slices.SortStableFunc(values, func(a, b string) int { // only severities have a rank
			return finding.Severity(b).Rank() - finding.Severity(a).Rank()
		})
		m := filter{Name: name, Label: label}
		for _, value := range values {
			m.Choices = append(m.Choices, choice{value, fmt.Sprintf("%s · %d", labels[value], counts[value])})
		}
		return m
	}
	word := func(s string) choice { return choice{s, s} }
	return []filter{
		menu("severity", "Severity", func(f *finding.Finding) choice { return word(string(f.Severity)) }),
		menu("kind", "Kind", func(f *finding.Finding) choice { return word(string(f.Kind)) }),
		menu("status", "Status", func(f *finding.Finding) choice { return word(string(f.Status)) }),
		menu("account", "Account", func(f *finding.Finding) choice { return choice{f.Account, f.Where()} }),
	}
}

func newCard(f *finding.Finding, evaluated time.Time) card {
	top, rest := topLosses(f, drawnLanes)
	all := slices.Concat(top, rest)
	c := card{Finding: f, Particulars: particulars(f), Undrawn: rest}
	c.MendTitle, c.Mend = mendTitle(f, all), f.Mends(all)
	for i, l := range top {
		c.Lanes = append(c.Lanes, lane{Loss: l, NewHolder: i == 0 || l.Holder != top[i-1].Holder})
	}
	if t, drawable := newTimeline(f, evaluated); drawable {
		c.draw(t)
	}
	var absences []absence
	for _, l := range all {
		for _, s := range l.Timeline {
			absences = append(absences, absence{l, s})
		}
	}
	slices.SortStableFunc(absences, func(a, b absence) int { return a.From.Compare(b.From) })
	c.Absences, absences = split(absences, shownAbsences)
	c.MoreAbsences = len(absences)
	return c
}

func (c *card) draw(t timeline) {
	for i := range c.Lanes {
		l := &c.Lanes[i]
		for _, s := range t.lane(l.Loss) {
			m := mark{X: percent(s.from), Width: percent(s.to - s.from), Class: s.presence}
			if s.presence == present {
				c.Overview = slices.Insert(c.Overview, 0, m)
			} else {
				c.Overview = append(c.Overview, m)
				m.Label = story(s.span)
			}
			l.Marks = append(l.Marks, m)
			if !slices.Contains(c.Key, s.presence) {
				c.Key = append(c.Key, s.presence)
			}
		}
	}
	for _, e := range t.denials {
		label := finding.OneLine(e.EventName) + " denied at " + finding.Stamp(e.Time)
		c.Denials = append(c.Denials, mark{X: percent(t.at(e.Time)), Label: label})
	}
	for _, tick := range t.ticks(axisTicks) {
		c.Ticks = append(c.Ticks, mark{X: percent(tick.at), Label: tick.label})
	}
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// story tells one absence, for a tooltip.
func story(s finding.Span) string {
	text := "Lost at " + finding.Stamp(s.From) + " (" + length(s) + ")"
	if s.RemovedBy != "" {
		text += "\nRemoved by " + finding.OneLine(s.RemovedBy)
	}
	if s.RestoredBy != "" {
		text += "\nRestored by " + finding.OneLine(s.RestoredBy)
	}
	return text
}

func length(s finding.Span) string {
	switch {
	case s.Uncertain:
		return "length unknown"
	case s.To.IsZero():
		return "still lost"
	default:
		return finding.Duration(s.To.Sub(s.From))
	}
}
