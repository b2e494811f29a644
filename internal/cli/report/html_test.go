package report_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
)

func TestPageInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	browser := startChromium(t)
	t.Run("one finding", func(t *testing.T) { testOneFinding(browser, t) })
	t.Run("200 findings", func(t *testing.T) { testFilters(browser, t) })
	t.Run("hostile text", func(t *testing.T) { testHostileText(browser, t) })
	t.Run("security policy", func(t *testing.T) { testPolicy(browser, t) })
	t.Run("phone and dark", func(t *testing.T) { testMedia(browser, t) })
	for _, width := range []int64{390, 820, 1280} {
		t.Run(fmt.Sprint(width, " pixels"), func(t *testing.T) { testAtWidth(browser, t, width) })
	}
}

func show(browser context.Context, t *testing.T, r *finding.Report) *tab {
	t.Helper()
	return open(browser, t, render(t, "html", r, report.Options{}))
}

// wantShown compares the cards that take up room with the findings that should match.
func (b *tab) wantShown(r *finding.Report, match func(finding.Finding) bool) {
	b.t.Helper()
	var want []string
	for _, f := range r.Findings {
		if match(f) {
			want = append(want, "finding-"+f.ID)
		}
	}
	got := eval[[]string](b, `[...document.querySelectorAll(".finding")].filter(c => c.offsetHeight > 0).map(c => c.id)`)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		b.t.Errorf("cards shown (-want +got):\n%s", diff)
	}
}

// choose picks from a menu with the keyboard, by typing the start of a choice.
func (b *tab) choose(menu, start string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS("select[name="+menu+"]")), chromedp.KeyEvent(start))
}

func (b *tab) search(text string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS("input")), chromedp.KeyEvent(text))
}

func (b *tab) press(selector string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(kb.Enter))
}

func every(finding.Finding) bool { return true }

func testOneFinding(browser context.Context, t *testing.T) {
	r := scanned(flap())
	b := show(browser, t, r)
	has(t, eval[string](b, `document.body.innerText`), r.Findings[0].Summary, "crossplane as role/deploy",
		"cli as user/ana", "12,345 records")

	// The absences are half an hour apart, and the denial fell in the second.
	x := eval[[]float64](b, `[...document.querySelectorAll(".lane rect.absent, .lane circle")]`+
		`.map(e => e.getBBox()).map(r => r.x + r.width / 2)`)
	if len(x) != 4 || x[1]-x[0] < 100 || math.Abs((x[1]-x[0])-(x[2]-x[1])) > 1 || math.Abs(x[3]-x[1]) > 2 {
		t.Errorf("three absences and a denial are drawn at %v", x)
	}

	b.press(".paste button")
	if got := eval[string](b, `document.querySelector(".paste pre").textContent`); got != patchCommand {
		t.Errorf("the block holds %q", got)
	}
	copied := chromedp.Poll[bool](`/Copied|Selected/.test(document.querySelector(".paste button").textContent)`)
	if _, err := chromedp.Run(b.ctx, copied); err != nil {
		t.Errorf("the copy button did nothing: %v", err)
	}

	b.search("DENIAL-0 node" + kb.Enter)
	b.wantShown(r, every)
	b.search(" elsewhere")
	b.wantShown(r, func(finding.Finding) bool { return false })
	b.want(`document.getElementById("shown").innerText.includes("0 of 1")`)
	b.wantQuiet()
}

func testFilters(browser context.Context, t *testing.T) {
	r := many(200)
	b := show(browser, t, r)
	b.wantShown(r, every)
	b.want(`document.querySelectorAll(".finding[open]").length === 1`)

	b.choose("severity", "h")
	high := func(f finding.Finding) bool { return f.Severity == finding.High }
	b.wantShown(r, high)
	b.choose("kind", "f")
	b.wantShown(r, func(f finding.Finding) bool { return high(f) && f.Kind == finding.Flap })
	b.choose("status", "r")
	b.wantShown(r, func(f finding.Finding) bool {
		return high(f) && f.Kind == finding.Flap && f.Status == finding.Resolved
	})
	b.press("button[type=reset]")
	b.wantShown(r, every)

	b.choose("account", kb.End)
	b.wantShown(r, func(f finding.Finding) bool { return f.Account == "111122223306" })
	b.press("button[type=reset]")
	b.search("incident-12")
	b.wantShown(r, func(f finding.Finding) bool { return strings.HasPrefix(f.Summary, "Incident-12") })
	b.press("#unfold")
	b.want(`document.querySelectorAll(".finding[open]:not([hidden])").length === 10`)
	b.press("button[type=reset]")

	last, linked := "#finding-"+r.Findings[199].ID, "#finding-"+r.Findings[198].ID
	b.press(last + " > summary")
	b.want(fmt.Sprintf(`document.querySelector(%q).open && !document.querySelector(%q).open`, last, linked))
	b.want(fmt.Sprintf(`new Promise(done => { onhashchange = () => done(document.querySelector(%q).open); `+
		`location.hash = %[1]q })`, linked))
	b.wantQuiet()
}

// The policy is taken out here, so that it cannot hide a failure to escape.
func testHostileText(browser context.Context, t *testing.T) {
	const hostile = `"'></title></pre></svg></select></style></script><script>ran = 1</script>` +
		`<img src=/leak onerror="ran = 1">` +
		`<svg onload="ran = 1"><a href=/leak>{{.}}` + "`<iframe src=/leak>`" + `" autofocus onfocus="ran = 1" x="<!--`
	unguarded := func(text string) *tab {
		return open(browser, t, strings.Replace(render(t, "html", everywhere(text), report.Options{}),
			"Content-Security-Policy", "Off", 1))
	}
	const shape = `[...document.querySelectorAll("*")].map(e => e.tagName + " " + e.getAttributeNames())`
	want := eval[[]string](unguarded("a `b` c"), shape)
	b := unguarded(hostile)
	if diff := cmp.Diff(want, eval[[]string](b, shape)); diff != "" {
		t.Errorf("text changed the elements or their attributes (-want +got):\n%s", diff)
	}
	if got := eval[string](b, `document.querySelector(".finding h2").textContent`); got != hostile {
		t.Errorf("the summary reads %q", got)
	}
	b.choose("account", kb.End)
	b.search("<script>")
	b.want(`document.querySelectorAll(".finding:not([hidden])").length === 15`)
	b.want(`typeof ran === "undefined"`)
	b.wantQuiet()
}

func testPolicy(browser context.Context, t *testing.T) {
	const added = `<script>ran = 1</script><img src=/image onerror="ran = 1"><link rel=stylesheet href=/style></main>`
	b := open(browser, t, strings.Replace(render(t, "html", scanned(flap()), report.Options{}), "</main>", added, 1))
	b.want(`document.images.length === 1 && typeof ran === "undefined"`)
	b.want(`fetch("/fetch").then(() => false, () => true)`)
	if served := b.noted(&b.served); len(served) > 0 {
		t.Errorf("the policy let requests through: %q", served)
	}
	if len(b.noted(&b.mischief)) == 0 {
		t.Error("the test saw no attempt, so it would miss one in the other pages")
	}
}

func testMedia(browser context.Context, t *testing.T) {
	b := show(browser, t, scanned(flap(), narrowed(), sweep(500)))
	b.do(chromedp.EmulateViewport(360, 740))
	b.want(`[...document.querySelectorAll(".finding:first-of-type .lane rect.absent")].filter(e =>
		e.getBBox().width + parseFloat(getComputedStyle(e).strokeWidth) >= 3 && getComputedStyle(e).stroke !== "none")` +
		`.length === 3`)

	b.want(`(document.querySelectorAll("details").forEach(d => d.open = true), ` +
		`document.documentElement.scrollWidth <= innerWidth)`)

	for scheme, test := range map[string]string{"light": "> 200", "dark": "< 50"} {
		media := emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			t.Fatal(err)
		}
		b.want(`getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] ` + test)
	}
	b.wantQuiet()
}
