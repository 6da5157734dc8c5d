package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/sketch"
)

// printRows prints names and values in aligned columns.
func printRows(out io.Writer, rows [][2]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\n", row[0], row[1])
	}
	return table.Flush()
}

// printable quotes a user's text if it could drive a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(text)
	}
	return text
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func specRows(s *features.Summary) [][2]string {
	rows := [][2]string{{"spec", s.Fingerprint}, {"features", strconv.Itoa(s.Size)}, {"fields", strconv.Itoa(len(s.Fields))}}
	for _, f := range s.Fields {
		rows = append(rows, [2]string{"  " + printable(f.Name), strings.TrimSpace(string(f.Type) + " " + f.Shape)})
	}
	return append(rows, leftOutRows(s)...)
}

// fieldCountRows is specRows in short: how many fields have each type, and which are left out.
func fieldCountRows(s *features.Summary) [][2]string {
	counts, parts := map[features.Type]int{}, []string(nil)
	for _, f := range s.Fields {
		counts[f.Type]++
	}
	for _, t := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(t, ": ", counts[t]))
	}
	return append([][2]string{{"fields", strings.Join(parts, ", ")}}, leftOutRows(s)...)
}

func leftOutRows(s *features.Summary) (rows [][2]string) {
	for _, f := range s.LeftOut {
		rows = append(rows, [2]string{"  " + printable(f.Name), "left out: " + f.Reason})
	}
	return rows
}

func classRows(classes map[string]int64) [][2]string {
	rows := [][2]string{{"classes", strconv.Itoa(len(classes))}}
	for _, label := range slices.Sorted(maps.Keys(classes)) {
		rows = append(rows, [2]string{"  " + printable(label), strconv.FormatInt(classes[label], 10)})
	}
	return rows
}

func printSpec(cmd *cobra.Command, spec *features.Spec, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, map[string]any{"kind": "spec", "digest": nil, "classes": map[string]int64{}, "spec": spec.Summary()})
	}
	return printRows(cmd.OutOrStdout(), specRows(spec.Summary()))
}

func siteRows(sites []site.Header) (rows [][2]string) {
	for _, h := range sites {
		signer := "not signed"
		if h.Key != nil {
			signer = "signed by " + site.KeyText(h.Key)
		}
		rows = append(rows, [2]string{"  " + h.Name, fmt.Sprintf("%d labels, id %s, %s", h.Labels, h.ID, signer)})
	}
	return append([][2]string{{"sites", strconv.Itoa(len(sites))}}, rows...)
}

func printSketch(cmd *cobra.Command, set *site.Set, total *sketch.Sketch, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, map[string]any{
			"kind": "sketch", "digest": total.Digest(), "labels": total.Count(), "classes": total.Counts(), "spec": set.Spec.Summary(), "sites": set.Headers(),
		})
	}
	sums := [][2]string{{"digest", total.Digest()}, {"labels", strconv.FormatInt(total.Count(), 10)}}
	return printRows(cmd.OutOrStdout(), slices.Concat(specRows(set.Spec.Summary()), siteRows(set.Headers()), sums, classRows(total.Counts())))
}

func printStatus(cmd *cobra.Command, s *daemon.Status, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, s)
	}
	rows := [][2]string{{"cluster", s.Cluster}, {"group", s.Group}, {"site id", s.Site}, {"label field", printable(s.Settings["label.field"])}}
	for _, c := range s.Cursors {
		rows = append(rows, [2]string{fmt.Sprintf("  %s/%d", c.Topic, c.Partition), fmt.Sprintf("learned to %d, answered to %d", c.Learned, c.Answered)})
	}
	if s.Spec == nil {
		rows = append(rows, [2]string{"spec", fmt.Sprintf("not fixed yet: %d records of warm-up", s.WarmUp)})
	} else {
		rows = append(append(rows, specRows(s.Spec)...), [2]string{"digest", *s.Digest})
	}
	if len(s.Sites) > 0 {
		rows = append(rows, siteRows(s.Sites)...)
	}
	rows = append(rows, [2]string{"labels", strconv.FormatInt(s.Labels, 10)}, [2]string{"references", strconv.Itoa(s.References)})
	if s.Running != nil && s.Live != nil {
		rows = append(rows, [2]string{"live accuracy", percent(s.Live.Accuracy)})
	}
	rows = append(rows, classRows(s.Classes)...)
	for _, label := range slices.Sorted(maps.Keys(s.Aliases)) {
		rows = append(rows, [2]string{"alias of " + printable(label), cmp.Or(printable(s.Aliases[label]), "(hidden)")})
	}
	return printRows(cmd.OutOrStdout(), rows)
}
