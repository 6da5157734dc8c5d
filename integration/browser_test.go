package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, url string) browser {
	need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	t.Cleanup(func() { cancel(); closeTab(); stop() })
	b := browser{t, ctx}
	b.do(chromedp.Navigate(url))
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, actions...))
}

// value returns a JavaScript expression as text, once it has settled.
func (b browser) value(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", chromedp.EvalAwaitPromise))
	check(b.t, err)
	return text
}

func (b browser) shows(selector, phrase string) {
	b.t.Helper()
	eventually(b.t, selector+" to show "+phrase, func() bool {
		return strings.Contains(b.value(fmt.Sprintf("document.querySelector(%q)?.innerText", selector)), phrase)
	})
}

// markup is a label, a field's name and a text that must stay text.
const markup = `</td></title>"'><img class=stray src=x><script>document.title="ran"</script>{{.}}`

func (b browser) keptTextAsText() {
	b.t.Helper()
	if got := b.value(`document.querySelectorAll(".stray, body script").length + document.title`); !strings.HasPrefix(got, "0sketchd") {
		b.t.Errorf("markup in a record became part of the page: %s", got)
	}
}

// markedUp gives class a, a field and a note that markup.
func markedUp(lines []string) (changed []string) {
	quoted := string(must.Have(json.Marshal(markup)))
	replacer := strings.NewReplacer(`"label":"a"`, `"label":`+quoted, `"shop"`, quoted, `{`, `{"note":`+quoted+`,`)
	for _, line := range lines {
		changed = append(changed, replacer.Replace(line))
	}
	return changed
}

func TestStatusPageInChromium(t *testing.T) {
	s := newStream(t, shared, 1)
	r := s.replica("--set", "features.size=256", "--set", "fields.note=text").start()
	r.settled(0)
	b := newBrowser(t, "http://"+r.address)
	b.shows("header", "ready")
	b.do(chromedp.SendKeys("#record", `{"x":4,"v":[4,0,0]}`), chromedp.Click("#try button"))
	b.shows("#answer", "Nothing has been learned")

	s.send(markedUp(labeledPoints(1, 2100))...)
	r.await("a model", fitted(2100))
	s.send(markedUp(append(labeledPoints(2, 40), `{"x":2,"v":[2,0,0],"shop":"s1"}`))...)
	r.await("live accuracy", func(status *daemon.Status) bool { return status.Live != nil && status.Labels == 2140 })
	for selector, phrase := range map[string]string{
		".tiles": "2,140", "#classes": markup, "#fields": markup, ".bars": "commonest label", ".matrix": markup[:15], "#overview .answer": "distance",
	} {
		b.shows(selector, phrase) // without a reload
	}
	b.shows("#overview .query", strings.ToLower(markup))
	b.shows("main", "Estimated accuracy")
	for i := range 8 {
		s.send(markedUp(labeledPoints(uint64(3+i), 40))...)
		r.settled(2180 + 40*i)
	}
	b.shows("main", "Live accuracy")
	b.do(chromedp.Click("#try button"))
	b.shows("#answer .query b", "d")
	b.do(chromedp.SetValue("#record", `{"x":`+markup), chromedp.Click("#try button"))
	b.shows("#answer", "Rejected: broken JSON")
	b.keptTextAsText()
	if others := b.value(`performance.getEntriesByType("resource").map(e => e.name).filter(name => !name.startsWith(location.origin))`); others != "" {
		t.Errorf("the page loads %s", others)
	}
	_, metrics := r.get("/metrics")
	mentions(t, metrics, `class="`+strings.ReplaceAll(markup, `"`, `\"`)+`"`)
	r.stop()
	b.shows("body", "The daemon does not answer")
}

func TestAnotherSitesPageCanNeitherReadNorAsk(t *testing.T) {
	r := newStream(t, shared, 1).replica().start()
	r.settled(0)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<title>other</title>") }))
	defer other.Close()
	b := newBrowser(t, other.URL)
	for _, path := range []string{"/v1/status", "/page/overview", "/metrics"} {
		if got := b.value(fmt.Sprintf(`fetch("http://%s%s").then(() => "read", () => "refused")`, r.address, path)); got != "refused" {
			t.Errorf("%s was %s", path, got)
		}
	}
	b.value(fmt.Sprintf(`fetch("http://%s/v1/predict", {method: "POST", mode: "no-cors", body: '{"x":1}'}).catch(String)`, r.address))
	request(http.DefaultClient, "POST http://"+r.address+"/v1/predict", `{"x":1}`)
	_, metrics := r.get("/metrics")
	mentions(t, metrics, `sketchd_predictions_total{status="not_ready"} 1`+"\n")
}

func TestEvalReportInChromium(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	printed := run(t, nil, "eval", "--set", "features.size=256", "--report", path,
		"--train", writeLines(t, markedUp(labeledPoints(1, 600))), "--test", writeLines(t, markedUp(labeledPoints(2, 400))))
	mentions(t, printed, "sketch alone", "weakest classes", " taken for ")
	if strings.Contains(string(must.Have(os.ReadFile(path))), "http:") {
		t.Error("the report names another address")
	}
	b := newBrowser(t, "file://"+path)
	b.shows("body", markup)
	b.keptTextAsText()
	const cells, lines = `[...document.querySelectorAll(".right, .wrong")]`, `[...document.querySelectorAll("polyline:not(.guide)")]`
	if got := b.value(cells + `.reduce((sum, cell) => sum + +cell.innerText, 0) + " " + ` + lines + `.map(line => line.points.length > 3)`); got != "400 true,true" {
		t.Errorf("the records in the matrix, and whether each curve has points: %s", got)
	}
}
