// Package page renders the daemon's status page and eval's report. html/template keeps users' text as text.
package page

import (
	"bytes"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/png"
	"io"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/sketchd/sketchd/internal/evaluate"
	"github.com/sketchd/sketchd/internal/must"
)

// Assets holds the style and the script that the status page loads.
//
//go:embed page.css page.js
var Assets embed.FS

//go:embed *.html
var sources embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"percent":     func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
	"points":      func(after, before float64) string { return fmt.Sprintf("%+.1f", 100*(after-before)) },
	"count":       func(n any) string { return message.NewPrinter(language.English).Sprint(n) },
	"clip":        clip,
	"dataURL":     dataURL,
	"style":       func() template.CSS { return template.CSS(must.Have(Assets.ReadFile("page.css"))) },
	"matrix":      newMatrix,
	"sparkline":   sparkline,
	"reliability": reliabilityPlot,
	"escalation":  escalationPlot,
}).ParseFS(sources, "*.html"))

// The templates of the status page: the whole, the part that is renewed, and the answer to a record that was tried.
const (
	Status   = "status"
	Overview = "overview"
	Answer   = "answer"
)

// Render writes one of those.
func Render(w io.Writer, name string, data any) error {
	return templates.ExecuteTemplate(w, name, data)
}

// Report is the outcome of eval.
type Report struct {
	evaluate.Result
	Learned    string
	Escalation []evaluate.Point
}

// Write writes the report as one HTML file that needs no other.
func (r *Report) Write(w io.Writer) error { return Render(w, "report", r) }

func clip(length int, text string) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return text
}

func dataURL(picture image.Image) (template.URL, error) {
	var file bytes.Buffer
	err := png.Encode(&file, picture)
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())), err
}
