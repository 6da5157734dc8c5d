package evaluate

import (
	"fmt"
	"testing"

	"github.com/sketchd/sketchd/cascade"
)

func TestResult(t *testing.T) {
	var s Score
	s.Add("a", &cascade.Prediction{Status: cascade.OK, Label: "a", SketchLabel: "b", Confidence: 0.9, Stage: cascade.StageNPCLV})
	s.Add("a", &cascade.Prediction{Status: cascade.OK, Label: "a", SketchLabel: "a", Confidence: 0.9})
	s.Add("b", &cascade.Prediction{Status: cascade.OK, Label: "a", SketchLabel: "a", Confidence: 0.5})
	s.Add("b", &cascade.Prediction{Status: cascade.Rejected})
	// F1 is 4/5 for a and 0 for b. The bins are off by 0.2 and 0.5, over three answers.
	r := s.Result()
	if got := fmt.Sprintf("%d %d %.3f", r.Records, r.Rejected, []float64{r.Accuracy, r.SketchAccuracy, r.MacroF1, r.Escalated, r.ECE}); got != "4 1 [0.500 0.250 0.400 0.250 0.233]" {
		t.Error(got)
	}
}
