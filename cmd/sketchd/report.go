package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/atomicfile"
	"github.com/sketchd/sketchd/internal/evaluate"
	"github.com/sketchd/sketchd/internal/page"
)

func (e *evaluation) report(cmd *cobra.Command, asJSON bool) error {
	result := e.score.Result()
	if result.Records == 0 && e.predictionsFile == "" {
		return fmt.Errorf("no test record has a label in the field %q: add labels, or ask for --predictions", e.labelField)
	}
	trainRejected := max(int64(e.problems)-result.Rejected, 0)
	learned := fmt.Sprintf("%d labels in %d classes (%d records rejected)", e.classifier.Labels(), len(e.classifier.Classes()), trainRejected)
	if e.reportFile != "" {
		if err := atomicfile.Write(e.reportFile, (&page.Report{Result: result, Learned: learned, Escalation: e.escalation.Curve()}).Write); err != nil {
			return err
		}
	}
	if asJSON {
		return printJSON(cmd, struct {
			evaluate.Result
			Learned       int64           `json:"learned"`
			TrainRejected int64           `json:"train_rejected"`
			DriftAlarms   int64           `json:"drift_alarms"`
			Model         cascade.Summary `json:"model"`
		}{result, e.classifier.Labels(), trainRejected, e.classifier.DriftAlarms(), e.classifier.Current().Summary()})
	}
	rows := [][2]string{{"learned", learned}}
	if spec := e.classifier.Current().Spec(); spec != nil {
		rows = append(rows, fieldCountRows(spec.Summary())...)
	}
	if result.Records > 0 {
		rows = append(append(rows, resultRows(result, e.classifier.DriftAlarms())...), mistakeRows(result)...)
	}
	return printRows(cmd.OutOrStdout(), rows)
}

func resultRows(r evaluate.Result, alarms int64) [][2]string {
	return [][2]string{
		{"scored", fmt.Sprintf("%d records (%d rejected)", r.Records, r.Rejected)},
		{"accuracy", percent(r.Accuracy)},
		{"  sketch alone", percent(r.SketchAccuracy)},
		{"  commonest label", percent(r.Majority)},
		{"  last label", percent(r.LastLabel)},
		{"abstained", percent(r.Abstained)},
		{"escalated", percent(r.Escalated)},
		{"macro F1", percent(r.MacroF1)},
		{"calibration error", strconv.FormatFloat(r.ECE, 'f', 4, 64)},
		{"drift alarms", strconv.FormatInt(alarms, 10)},
	}
}

// mistakeRows lists the classes that are found least often, and the commonest confusions.
func mistakeRows(r evaluate.Result) (rows [][2]string) {
	const shown = 5
	labels := slices.DeleteFunc(slices.Sorted(maps.Keys(r.PerClass)), func(label string) bool { return r.PerClass[label].Records == 0 })
	slices.SortStableFunc(labels, func(a, b string) int { return cmp.Compare(r.PerClass[a].Recall, r.PerClass[b].Recall) })
	title := "weakest classes"
	for _, label := range labels[:min(shown, len(labels))] {
		c := r.PerClass[label]
		rows = append(rows, [2]string{title, fmt.Sprintf("%s: recall %s of %d, precision %s", printable(label), percent(c.Recall), c.Records, percent(c.Precision))})
		title = ""
	}
	title = "commonest mistakes"
	for _, c := range r.Confusions[:min(shown, len(r.Confusions))] {
		rows = append(rows, [2]string{title, fmt.Sprintf("%s taken for %s: %d", printable(c.Label), printable(c.Answer), c.Records)})
		title = ""
	}
	return rows
}
