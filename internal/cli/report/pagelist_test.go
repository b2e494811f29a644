package report_test

// This file tests getting about the page: the list of findings, links, Back, and what a print says.

import (
	"fmt"
	"slices"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"holdfast/internal/core/finding"
)

const listRows = "#contents tbody tr"

// awaitHeadline waits until a card is open, and its labels and headline are on the screen with nothing over them.
func (b *tab) awaitHeadline(card string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`(card => card.open && [...card.querySelectorAll(".labels, h2")].every(part => {
		const box = part.getBoundingClientRect()
		return card.contains(document.elementFromPoint(box.left + 2, box.top + 2))
	}))(document.querySelector(%q))`, card))
}

// goTo changes the address's fragment, as a link from outside the page does.
func (b *tab) goTo(fragment string) {
	b.t.Helper()
	b.want(fmt.Sprintf(`(location.hash = %q, true)`, fragment))
}

func (b *tab) setMedia(media string) {
	b.t.Helper()
	params := emulation.SetEmulatedMediaParams{Media: media}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, params); err != nil {
		b.t.Fatal(err)
	}
}

// crowded has more findings, rows of a change and denials than a table shows at first.
func crowded() *finding.Report {
	r := many(12)
	var roles []string
	for i := range 12 {
		roles = append(roles, fmt.Sprint("app-", i))
		r.Denials = append(r.Denials, finding.UnexplainedDenials{
			Account: account, Principal: "role/" + roles[i], Action: "sqs:SendMessage", Count: 1, First: at("09:00:00"),
		})
	}
	return withChanges(r, dropped(1, roles...), dropped(2, "search"))
}

func testNoRowIsHiddenUnsaid(show func(*finding.Report) *tab) {
	b := show(crowded())
	const noneScrolls = `[...document.querySelectorAll(".scroll")].every(s => s.scrollHeight <= s.clientHeight + 1)`
	for _, table := range []string{"#contents", "#change-c00000000001 .lost", "#changes + .panel"} {
		rows, buttons := b.visible(table+" tbody tr", "tagName"), b.visible(table+" button", "innerText")
		if len(rows) != 10 || !slices.Equal(buttons, []string{"Show all 12"}) {
			b.t.Errorf("%s shows %d rows and the buttons %q", table, len(rows), buttons)
		}
		b.press(table + " button")
		if rows := b.visible(table+" tbody tr", "tagName"); len(rows) != 12 {
			b.t.Errorf("%s unfolds to %d rows of 12", table, len(rows))
		}
	}
	b.want(noneScrolls)

	b.press("#contents button")
	b.choose("severity", "l") // the last three, of which two were folded away
	rows, buttons := b.visible(listRows, "tagName"), b.visible("#contents button", "innerText")
	if len(rows) != 3 || len(buttons) != 0 {
		b.t.Errorf("the narrowed list shows %d rows of 3, and the buttons %q", len(rows), buttons)
	}
}

func testWhoAndSince(show func(*finding.Report) *tab) {
	f := flap()
	f.Actor, f.Origin = deployer, finding.Origin{Time: at("10:10:00"), EventName: "DetachRolePolicy"}
	b := show(withChanges(scanned(f, narrowed()), dropped(1, "checkout"), dropped(2, "search")))
	for column, want := range map[string]string{"Who": "crossplane as role/deploy", "Since": "2026-03-02 09:10:00Z"} {
		cells := b.visible(fmt.Sprintf(`#contents td[data-label=%q]`, column), "innerText")
		if len(cells) != 2 || cells[0] != want {
			b.t.Errorf("%s has %q, want %q first", column, cells, want)
		}
	}
	// Seven columns must not squeeze an account's id onto two lines.
	b.want(`[...document.querySelectorAll('#contents td[data-label="Account"]')].every(cell => {
		const id = new Range(), start = cell.textContent.search(/\d{12}/)
		id.setStart(cell.firstChild, start)
		id.setEnd(cell.firstChild, start + 12)
		return id.getClientRects().length === 1
	})`)
	folded := eval[string](b, `document.querySelector(".change:not([open])").innerText`)
	has(b.t, folded, "Who: terraform as role/deploy", "09:20:00Z")
}

func testLinkedHeadline(show func(*finding.Report) *tab) {
	r := crowded()
	b := show(r)
	for _, card := range []string{"#finding-" + r.Findings[4].ID, "#change-" + r.Changes[0].ID} {
		b.goTo(card)
		b.awaitHeadline(card)
	}
	card := "#finding-" + r.Findings[6].ID
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+card))
	b.awaitHeadline(card)
}

func testBack(show func(*finding.Report) *tab) {
	r := many(6)
	b := show(r)
	first, second := "#finding-"+r.Findings[4].ID, "#finding-"+r.Findings[5].ID
	followAndReturn := func(card string) {
		b.t.Helper()
		link := fmt.Sprintf(`#contents a[href=%q]`, card)
		b.want(fmt.Sprintf(`(link = document.querySelector(%q), link.scrollIntoView({block: "center"}), `+
			`place = scrollY, link.click(), true)`, link))
		b.awaitHeadline(card)
		b.want(`scrollY > place`)
		b.want(`new Promise(done => { onpopstate = () => setTimeout(done, 50, true); history.back() })`)
		b.await(`Math.abs(scrollY - place) < 2`)
	}
	followAndReturn(first)
	b.want(`(history.forward(), true)`)
	b.awaitHeadline(first)
	// The address now names a card, and the reader scrolls up to the list.
	followAndReturn(second)
	followAndReturn(first)
}

func testLinksToWhatIsNotShown(show func(*finding.Report) *tab) {
	r := crowded()
	b := show(r)
	for _, card := range []string{"#finding-" + r.Findings[5].ID, "#change-" + r.Changes[1].ID} {
		b.goTo(card)
		b.awaitHeadline(card)
		b.search("nothing-has-this")
		b.goTo(card) // the same link again
		b.awaitHeadline(card)
	}
	const warning = `document.querySelector("#unknown-link")`
	for _, unknown := range []string{"#finding-0123", "#change-4567"} {
		b.goTo(unknown)
		b.await(fmt.Sprintf(`(w => w.checkVisibility() && w.getBoundingClientRect().top >= 0 && `+
			`w.innerText.includes("no finding or change “%s”"))(%s)`, unknown[len(unknown)-4:], warning))
	}
	b.goTo("#" + r.Findings[3].ID)
	b.awaitHeadline("#finding-" + r.Findings[3].ID)
	b.want(warning + `.hidden`)
}

func testPrintedFilters(show func(*finding.Report) *tab) {
	b := show(crowded())
	defer b.setMedia("")
	b.setMedia("print")
	lacks(b.t, eval[string](b, `document.body.innerText`), "Filtered by", "Show all")
	if rows := b.visible(listRows, "tagName"); len(rows) != 12 {
		b.t.Errorf("a print lists %d findings of 12", len(rows))
	}
	b.setMedia("screen")
	b.search("keeps")
	b.setHolder("role/node")
	b.choose("severity", "h")
	b.setMedia("print")
	has(b.t, eval[string](b, `document.body.innerText`),
		"Filtered by search “keeps”, holder “role/node”, severity “high”. The filters show 2 of 14.")
}
