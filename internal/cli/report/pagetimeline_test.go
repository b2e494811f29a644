package report_test

// This file tests the page's timelines and their tables of absences.

import (
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// longFlap has five grants that were each lost 60 times. One more was lost once, long before, and came back. The last
// absence of inline/0 lasts.
func longFlap() finding.Finding {
	f := flap()
	f.Losses = nil
	for grant := range 5 {
		l := finding.Loss{
			Holder: "role/node", Grant: fact.Grant(fmt.Sprint("inline/", grant)), State: finding.Present, Removals: 60,
		}
		for round := range 60 {
			from := at("09:00:00").Add(time.Duration(round) * time.Minute)
			l.Timeline = append(l.Timeline, finding.Span{From: from, To: from.Add(10 * time.Second)})
		}
		f.Losses = append(f.Losses, l)
	}
	f.Losses[0].State, f.Losses[0].Timeline[59].To = finding.Absent, time.Time{}
	f.Losses = append(f.Losses, finding.Loss{
		Holder: "role/early", Grant: "inline/once", State: finding.Present, Removals: 1,
		Timeline: []finding.Span{{From: at("08:00:00"), To: at("08:00:10")}},
	})
	return f
}

// twoTexts is a flap that stopped on a write which took something away.
func twoTexts() finding.Finding {
	f := flap()
	f.ID = "2e0000000004"
	last := &f.Losses[0].Timeline[2]
	last.To, last.LastWrite = last.From, true
	return f
}

func testLongFlap(show func(*finding.Report) *tab) {
	b := show(scanned(longFlap()))
	b.press(".listing > summary")
	rows := b.visible(".listing tbody tr", "textContent")
	if len(rows) != 201 {
		b.t.Fatalf("the table has %d rows, want the latest 200 and role/early's one", len(rows))
	}
	has(b.t, rows[0], "09:59:00Z", "still lost", "inline/0")
	has(b.t, rows[1], "09:59:00Z")
	has(b.t, rows[199], "09:20:00Z")
	has(b.t, rows[200], "role/early")
	has(b.t, eval[string](b, `document.body.innerText`), "201 absences, and 100 more not listed")
}

func testLaterLanes(show func(*finding.Report) *tab) {
	b := show(scanned(sweep(30)))
	const bars = ".lane rect.absent"
	wantLanes := func(want int) {
		b.t.Helper()
		if got := len(b.visible(bars, "tagName")); got != want {
			b.t.Errorf("%d lanes are drawn, want %d", got, want)
		}
	}
	wantLanes(8)
	b.setHolder("service-003")
	if got := b.visible(bars, `closest(".lane").dataset.holder`); !slices.Equal(got, []string{"role/service-003"}) {
		b.t.Errorf("the lanes drawn are those of %q", got)
	}
	b.press("button[type=reset]")
	wantLanes(8)
	b.search("service-00")
	wantLanes(10)
	b.press("button[type=reset]")
	b.press(".later > summary")
	wantLanes(30)
	// All the lanes share the axis.
	b.want(`new Set([...document.querySelectorAll(".lane svg")]` +
		`.map(e => e.getBoundingClientRect()).map(r => r.left + " " + r.right)).size === 1`)
}

func testEndOfLanes(show func(*finding.Report) *tab) {
	lasting := flap()
	lasting.ID = "1a0000000005"
	lasting.Losses[0].State, lasting.Losses[0].Timeline[2].To = finding.Absent, time.Time{}
	b := show(scanned(flap(), lasting, twoTexts()))
	// The first two absences begin at 09:10 and 09:40, which gives the scale. The evaluation is at 10:11.
	minutes := eval[[]float64](b, `[...document.querySelectorAll(".lane.loss")].map(lane => {
		const [first, second] = [...lane.querySelectorAll("rect.absent")].map(r => r.getBBox().x)
		const end = Math.max(...[...lane.querySelectorAll("rect")].map(r => r.getBBox()).map(r => r.x + r.width))
		return Math.round(300 * (end - first) / (second - first)) / 10
	})`)
	if !slices.Equal(minutes, []float64{61, 61, 61}) {
		b.t.Errorf("the lanes end %v minutes after 09:10, want 61", minutes)
	}
	fates := b.visible(".lane.loss small", `innerText.split(",")[0]`)
	if want := []string{"now present", "now absent", "narrowed by the last write"}; !slices.Equal(fates, want) {
		b.t.Errorf("the lanes say %q, want %q", fates, want)
	}
}
