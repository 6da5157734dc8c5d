package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/features"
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
