package report_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// testAtWidth runs the checks that must hold on a phone, a tablet and a laptop alike.
func testAtWidth(browser context.Context, t *testing.T, width int64) {
	shown := newTab(browser, t)
	shown.do(chromedp.EmulateViewport(width, 800, chromedp.EmulateTouch))
	for name, test := range map[string]func(func(*finding.Report) *tab){
		"links": testLinks, "one holder": testOneHolder, "marks": testMarks, "lanes": testLanes,
		"printing": testPrinting, "tables fit": testTablesFit, "nothing examined": testNothingExamined,
		"changes": testChanges, "holder spellings": testHolderSpellings, "holders named by ARN": testHoldersNamedByARN,
		"copy": testCopy, "long flap": testLongFlap, "later lanes": testLaterLanes, "end of lanes": testEndOfLanes,
		"no row is hidden unsaid": testNoRowIsHiddenUnsaid, "who and since": testWhoAndSince,
		"linked headline": testLinkedHeadline, "back": testBack, "links to what is not shown": testLinksToWhatIsNotShown,
		"printed filters": testPrintedFilters,
	} {
		t.Run(name, func(t *testing.T) {
			shown.t = t
			test(func(r *finding.Report) *tab {
				shown.load(render(t, "html", r, report.Options{}))
				return shown
			})
			shown.want(`document.documentElement.scrollWidth <= innerWidth`)
			shown.wantQuiet()
		})
	}
}

// withLeftovers adds what is in no finding: rows for two holders with nearly one name, in two accounts.
func withLeftovers(r *finding.Report) *finding.Report {
	for holder, in := range map[fact.Holder]string{"role/node": account, "role/node-2": "222222222222"} {
		r.Unexplained = append(r.Unexplained, finding.Removal{
			Account: in, Holder: holder, Grant: "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole",
			State: finding.Absent, Tool: fact.Terraform, Evidence: flap().Evidence[0],
		})
		r.Denials = append(r.Denials, finding.UnexplainedDenials{
			Account: in, Principal: string(holder), Action: "secretsmanager:GetSecretValue", Count: 40, AtLeast: true,
			First: at("09:00:00"), Last: at("09:30:00"), EventID: "0b9e7f6c-52d1-4f0e-8c55-1f6a3b7d9e20",
		})
	}
	return r
}

func (b *tab) pickHolder(text string) {
	b.t.Helper()
	b.press("button[type=reset]")
	b.do(chromedp.Focus(chromedp.CSS("input[name=holder]")), chromedp.KeyEvent(text))
}

// wantRows checks the holder of each row that takes up room.
func (b *tab) wantRows(within string, want ...string) {
	b.t.Helper()
	got := eval[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(r => r.checkVisibility())`+
		`.map(r => r.dataset.holder)`, within+" tbody tr"))
	if !slices.Equal(got, want) {
		b.t.Errorf("%s shows the rows %q, want %q", within, got, want)
	}
}

// tap touches an element at a share of its width.
func (b *tab) tap(selector string, across float64) {
	b.t.Helper()
	place := eval[[]float64](b, fmt.Sprintf(`(e => { e.scrollIntoView({block: "center"}); `+
		`const r = e.getBoundingClientRect(); return [r.x + r.width * %f, r.y + r.height / 2] })`+
		`(document.querySelector(%q))`, across, selector))
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: place[0], Y: place[1]}}},
		{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		if _, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch); err != nil {
			b.t.Fatal(err)
		}
	}
}

// await asks until an expression is true. It does not use chromedp.Poll, which just after a navigation can still name
// the last page's context.
func (b *tab) await(expression string) {
	b.t.Helper()
	deadline := time.Now().Add(20 * time.Second)
	for !eval[bool](b, expression) {
		if time.Now().After(deadline) {
			b.t.Errorf("never true: %s", expression)
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func testLinks(show func(*finding.Report) *tab) {
	r := many(6)
	b := show(r)
	card := "#finding-" + r.Findings[5].ID
	isInView := fmt.Sprintf(`(c => c.open && c.offsetHeight > 0 && c.getBoundingClientRect().top < innerHeight)`+
		`(document.querySelector(%q))`, card)
	b.search("nothing-has-this")
	b.want(fmt.Sprintf(`(location.hash = %q, true)`, card))
	b.await(isInView)
	b.wantShown(r, every)

	b.press(card + " > summary")
	b.press(fmt.Sprintf(`.panel a[href=%q]`, card)) // the address does not change
	b.await(isInView)
	b.want(fmt.Sprintf(`document.querySelector(%q).hash === %q`, card+" .link", card))
}

func testOneHolder(show func(*finding.Report) *tab) {
	swept := sweep(30)
	swept.ID, swept.Evidence = "5a0000000003", nil
	r := withLeftovers(scanned(flap(), swept))
	b := show(r)
	const leftovers = ".finding ~ .panel"
	isFlap := func(f finding.Finding) bool { return f.Kind == finding.Flap }
	for _, name := range []string{"node", "ROLE/node", "arn:aws:sts::" + account + ":assumed-role/node/i-0abc"} {
		b.pickHolder(name)
		b.wantShown(r, isFlap)
		b.wantRows(leftovers, "role/node", "role/node")
	}
	b.pickHolder("arn:aws:iam::222222222222:role/path/node")
	b.wantShown(r, func(finding.Finding) bool { return false })
	b.wantRows("main")

	b.pickHolder("service-003")
	b.wantShown(r, func(f finding.Finding) bool { return !isFlap(f) })
	has(b.t, eval[string](b, `document.body.innerText`), "the filters show 1 of 30", "the filters show 0 of 2")

	b.press("button[type=reset]")
	b.choose("account", kb.End)
	b.wantRows(leftovers, "role/node-2", "role/node-2")
}

func testChanges(show func(*finding.Report) *tab) {
	ofBucket := dropped(3, "reader")
	ofBucket.Account, ofBucket.Lost[0].Of = "222222222222", "bucket/logs"
	b := show(withChanges(scanned(flap()), dropped(1, "checkout", "node"), dropped(2, "search"), ofBucket))
	wantCards := func(want ...string) {
		b.t.Helper()
		got := eval[[]string](b, `[...document.querySelectorAll(".finding")].filter(c => c.offsetHeight > 0).map(c => c.id)`)
		if !slices.Equal(got, want) {
			b.t.Errorf("the cards shown are %q, want %q", got, want)
		}
	}
	const first, second, third = "change-c00000000001", "change-c00000000002", "change-c00000000003"
	b.pickHolder("node")
	wantCards("finding-"+flap().ID, first)
	b.wantRows(".change", "role/node")
	b.pickHolder("bucket/logs")
	wantCards(third)
	has(b.t, eval[string](b, `document.querySelector("#changes h2").innerText`), "the filters show 1 of 3")

	b.press("button[type=reset]")
	b.choose("kind", "c")
	wantCards(first, second, third)
	b.choose("account", kb.End)
	wantCards(third)
	b.want(`(location.hash = "#` + second + `", true)`)
	b.await(`(c => c.open && c.offsetHeight > 0)(document.getElementById("` + second + `"))`)
	b.choose("severity", "h")
	wantCards("finding-" + flap().ID)
}

func testMarks(show func(*finding.Report) *tab) {
	f := flap()
	for i := range f.Losses[0].Timeline {
		f.Losses[0].Timeline[i].Removal = finding.EventRef{EventID: fmt.Sprint("detach-", i), EventName: "DetachRolePolicy"}
	}
	b := show(scanned(f))
	tells := func(words string) {
		b.await(fmt.Sprintf(`[...document.querySelectorAll(".readout")].some(r => r.checkVisibility() && `+
			`r.innerText.includes(%q))`, words))
	}
	b.do(chromedp.Focus(chromedp.CSS(".paste button")), chromedp.KeyEvent(kb.Tab))
	tells("DetachRolePolicy, event detach-0")
	b.do(chromedp.KeyEvent(kb.End))
	tells("3 of 3. Lost at 2026-03-02 10:10:00Z (28 s)")
	b.tap(".lane svg", 0.45) // beside the second, which is three pixels wide
	tells("event detach-1")
	b.tap(".readout button", 0.5)
	tells("event detach-0")
	b.tap(".lane:has(circle) svg", 0.9)
	tells("CreateNetworkInterface denied at 2026-03-02 09:40:10Z, event denial-0")
}

func testLanes(show func(*finding.Report) *tab) {
	turns := flap()
	turns.Losses[0].Removals = 70
	spans := turns.Losses[0].Timeline
	spans[0].To = spans[0].From.Add(15 * time.Minute)
	spans[2].To, spans[2].LastWrite = spans[2].From, true
	b := show(scanned(turns, narrowed()))
	b.want(`[...document.querySelectorAll(".finding")].every(card => {
		const lane = card.querySelector(".lane svg"), last = [...lane.querySelectorAll("rect.absent")].at(-1).getBBox()
		const end = lane.querySelector(".evaluated")?.getBBox().x ?? lane.clientWidth
		return Math.abs(last.x + last.width - end) < 1
	})`)
	b.want(`(([first, second]) => Math.abs(first.width / (second.x - first.x) - 0.5) < 0.01)` +
		`([...document.querySelectorAll(".lane rect.absent")].map(r => r.getBBox()))`)
	has(b.t, eval[string](b, `document.body.innerText`), "67 earlier removals not drawn",
		"3 absences, and 67 more not listed", "1 drawn; at least 40", "1 record, and 39 more not listed")
}

func testPrinting(show func(*finding.Report) *tab) {
	b := show(many(6))
	const folded = `document.querySelectorAll("details:not([open])").length`
	b.want(`(before = ` + folded + `, addEventListener("beforeprint", () => { printing = ` + folded + ` }), before > 5)`)
	if _, err := chromedp.Run(b.ctx, chromedp.PrintToPDF(chromedp.PDFPageRanges("1"))); err != nil {
		b.t.Fatal(err)
	}
	b.want(`printing === 0 && ` + folded + ` === before`)
}

func testTablesFit(show func(*finding.Report) *tab) {
	b := show(withLeftovers(scanned(flap(), narrowed())))
	b.want(`(document.querySelectorAll("details").forEach(d => d.open = true), true)`)
	b.want(`[...document.querySelectorAll(".scroll")].every(s => s.scrollWidth <= s.clientWidth)`)
	// No cell is squeezed into a column of letters.
	b.want(`[...document.querySelectorAll("td")].every(cell => cell.offsetHeight < 90)`)
}

func testNothingExamined(show func(*finding.Report) *tab) {
	r := scanned()
	r.NothingExamined = true
	b := show(r)
	b.want(`document.querySelector("h1").innerText === "Nothing was examined"`)
	b.want(`!/no findings/i.test(document.title + document.body.innerText)`)
}
