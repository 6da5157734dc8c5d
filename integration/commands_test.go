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
