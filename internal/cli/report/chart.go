package report

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/finding"
)

// The characters of a chart differ in shape, so that it reads without colour.
const (
	presentCell   = "─"
	absentCell    = "█"
	uncertainCell = "░"
	deniedCell    = "▲"
)

// chart draws losses in characters, for the terminal and for a fenced block.
type chart struct {
	timeline
	ink   palette
	cells int
}

// drawLosses returns the lines that name each loss, by holder, over its lane; then the denials, the axis and a key.
// The lines are safe to print.
func drawLosses(f *finding.Finding, losses []finding.Loss, evaluated time.Time, cells int, ink palette) []string {
	t, drawable := newTimeline(f, evaluated)
	c := chart{t, ink, cells}
	var lines []string
	for i, l := range losses {
		if i == 0 || l.Holder != losses[i-1].Holder {
			lines = append(lines, finding.OneLine(string(l.Holder)))
		}
		lines = append(lines, "  "+finding.OneLine(grantName(l))+"  "+ink.paint(dim, finding.OneLine(fate(l))))
		if drawable && len(l.Timeline) > 0 {
			lines = append(lines, "  "+c.row(c.lane(l)))
		}
	}
	if !drawable {
		return lines
	}
	if len(c.denials) > 0 {
		lines = append(lines, "  "+c.denialRow())
	}
	return append(lines, "  "+ink.paint(dim, c.axis()), "  "+c.key(losses))
}

func (c chart) cell(at float64) int { return min(c.cells-1, int(at*float64(c.cells))) }

func (c chart) look(p presence) (style, string) {
	switch p {
	case present:
		return green, presentCell
	case absent:
		return red, absentCell
	case uncertain:
		return yellow, uncertainCell
	default:
		return plain, " "
	}
}

// row gives every absence at least one cell, however short it was. If the grant is back, the lane's last cell is kept
// for that, since a lane that ends in an absence says that the loss lasts.
func (c chart) row(lane []stretch) string {
	cells := make([]presence, c.cells)
	endsPresent := lane[0].presence == present && lane[0].to == c.end()
	for _, s := range lane {
		first := c.cell(s.from)
		last := c.cell(s.to)
		if (s.to-s.from)*float64(c.cells) < 1 {
			last = first
		}
		if endsPresent && s.presence != present && !s.lasts {
			last = max(0, min(last, c.cell(c.end())-1))
			first = min(first, last)
		}
		for i := first; i <= last; i++ {
			cells[i] = s.presence
		}
	}
	var out strings.Builder
	for start, end := 0, 0; start < len(cells); start = end {
		for end < len(cells) && cells[end] == cells[start] {
			end++
		}
		colour, glyph := c.look(cells[start])
		out.WriteString(c.ink.paint(colour, strings.Repeat(glyph, end-start)))
	}
	return strings.TrimRight(out.String(), " ")
}

func (c chart) denialRow() string {
	cells := slices.Repeat([]string{" "}, c.cells)
	for _, e := range c.denials {
		cells[c.cell(c.at(e.Time))] = deniedCell
	}
	return c.ink.paint(magenta, strings.TrimRight(strings.Join(cells, ""), " "))
}

func (c chart) axis() string {
	var out strings.Builder
	used := 0
	for _, t := range c.ticks(max(2, c.cells/11)) {
		if at := c.cell(t.at); at >= used && at+1+len(t.label) <= c.cells {
			out.WriteString(strings.Repeat(" ", at-used) + "╵" + t.label)
			used = at + 1 + len(t.label)
		}
	}
	return out.String()
}

// key explains only the characters that were drawn.
func (c chart) key(losses []finding.Loss) string {
	var parts []string
	for _, l := range losses {
		for _, s := range c.lane(l) {
			colour, glyph := c.look(s.presence)
			parts = append(parts, c.ink.paint(colour, glyph)+" "+c.ink.paint(dim, string(s.presence)))
		}
	}
	if len(c.denials) > 0 {
		parts = append(parts, c.ink.paint(magenta, deniedCell)+" "+c.ink.paint(dim, "denied"))
	}
	return strings.Join(append(distinct(parts), c.ink.paint(dim, "(UTC)")), "  ")
}
