package integration

import (
	"path/filepath"
	"testing"

	"github.com/sketchd/sketchd/internal/evaluate"
	"github.com/sketchd/sketchd/npclv"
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

func TestCommandsRefuseWhatTheyWouldIgnore(t *testing.T) {
	file, model := writeLines(t, labeledPoints(1, 300)), filepath.Join(t.TempDir(), "model")
	refuses(t, []string{"class", "hdie", "x"}, `unknown command "hdie"`)
	refuses(t, []string{"eval", "--stream", file, "--shots", "5"}, "--train")
	refuses(t, []string{"eval", "--stream", file, "--set", "npclv.compressor=" + string(npclv.NELBO)}, "latent.file")
	run(t, nil, "train", "-o", model, "--set", "latent.steps=1", "--set", "features.size=64", file)
	refuses(t, []string{"eval", "--stream", file, "--set", "latent.file=" + model, "--spec", pointSpec(t)}, "latent.file brings its own spec")
}
