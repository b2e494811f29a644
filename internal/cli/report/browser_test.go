package report_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// startChromium returns a context whose children are tabs of one headless browser.
func startChromium(t *testing.T) context.Context {
	t.Helper()
	find := exec.CommandContext(t.Context(), "../../../scripts/chromium")
	var complaint strings.Builder
	find.Stderr = &complaint
	path, err := find.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaint)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(strings.TrimSpace(string(path))),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	// The deadline only ends a hung browser.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	return ctx
}

// tab shows one page from a loopback server, and records whatever else the page does.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string

	mu       sync.Mutex
	html     string
	served   []string // paths other than the page's
	mischief []string // requests, dialogs and exceptions, as the browser saw them
}

func open(browser context.Context, t *testing.T, html string) *tab {
	t.Helper()
	b := newTab(browser, t)
	b.do(chromedp.EmulateViewport(1200, 900))
	b.load(html)
	return b
}

// load shows a page in place of the tab's last one, which is much quicker than to open another tab.
func (b *tab) load(html string) {
	b.t.Helper()
	b.mu.Lock()
	b.html, b.served, b.mischief = html, nil, nil
	b.mu.Unlock()
	b.do(chromedp.Navigate(b.url))
}

func newTab(browser context.Context, t *testing.T) *tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(browser)
	b := &tab{t: t, ctx: ctx}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			b.note(&b.served, r.URL.Path)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		b.mu.Lock()
		defer b.mu.Unlock()
		_, _ = io.WriteString(w, b.html)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(cancel)
	b.url = server.URL + "/"
	err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != b.url && !strings.HasPrefix(e.Request.URL, "data:") {
				b.note(&b.mischief, "request for "+e.Request.URL)
			}
		case *page.EventJavascriptDialogOpening:
			b.note(&b.mischief, "dialog "+e.Message)
		case *runtime.EventExceptionThrown:
			b.note(&b.mischief, "exception "+e.ExceptionDetails.Text)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *tab) note(list *[]string, what string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*list = append(*list, what)
}

func (b *tab) noted(list *[]string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(*list)
}

func (b *tab) wantQuiet() {
	b.t.Helper()
	if all := append(b.noted(&b.served), b.noted(&b.mischief)...); len(all) > 0 {
		b.t.Errorf("the page did more than show itself: %q", all)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func eval[T any](b *tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *tab) want(expression string) {
	b.t.Helper()
	if !eval[bool](b, expression) {
		b.t.Errorf("not true: %s", expression)
	}
}
