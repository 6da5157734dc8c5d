package integration

import (
	"testing"

	"github.com/sketchd/sketchd/internal/evaluate"
)

func TestEvalCountsAQueryWithoutAnAnswerAsWrong(t *testing.T) {
	var result evaluate.Result
	run(t, &result, "eval", "--stream", writeLines(t, []string{`{"id":1,"x":1.5}`, `{"id":1,"label":"a"}`}))
	if result.Records != 1 || result.Accuracy != 0 {
		t.Errorf("%+v", result)
	}
}

const deletion = `{"before":{"x":1},"after":null,"op":"d","ts_ms":5}`

func TestEvalSkipsDeletions(t *testing.T) {
	var result struct {
		Records, Rejected int
		TrainRejected     int `json:"train_rejected"`
	}
	file := writeLines(t, append(labeledPoints(1, 50), deletion))
	if run(t, &result, "eval", "--train", file, "--test", file); result.Records != 50 || result.Rejected+result.TrainRejected > 0 {
		t.Errorf("%+v", result)
	}
}
