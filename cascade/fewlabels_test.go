package cascade

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// rings returns records on concentric rings, one a class, with those weights.
func rings(weights ...int) func(*rand.Rand) string {
	var classes []int
	for class, weight := range weights {
		classes = append(classes, slices.Repeat([]int{class}, weight)...)
	}
	return func(rng *rand.Rand) string {
		class := classes[rng.IntN(len(classes))]
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		radius := float64(2+class) + 0.08*rng.NormFloat64()
		return fmt.Sprintf(`{"x":%.4f,"y":%.4f,"label":%d}`, radius*cos, radius*sin, class)
	}
}

// withShots hides all but the first labels of each class, and all of class 2.
func withShots(records []*record.Record, shots int) []*record.Record {
	counts := map[string]int{"2": shots}
	for _, r := range records {
		if counts[r.Label]++; counts[r.Label] > shots {
			r.Label = ""
		}
	}
	return records
}

func TestUnlabeledRecordsHelpFewLabels(t *testing.T) {
	for _, weights := range [][]int{{1, 1}, {20, 1}, {1, 1, 1}} {
		var accuracy [2]float64
		var digests [2]string
		for i := range accuracy {
			options := smallOptions()
			options.UseUnlabeled = i == 1
			c := train(options, withShots(generate(1, 3000, rings(weights...)), 8))
			accuracy[i], _, _ = score(c.Fit(), generate(2, 1000, rings(weights[:2]...)))
			digests[i] = c.Digest()
		}
		if accuracy[1] < accuracy[0]+0.01 || digests[0] != digests[1] {
			t.Errorf("weights %v: %.3f without unlabeled records and %.3f with", weights, accuracy[0], accuracy[1])
		}
	}
}

func TestGuideYieldsToNewClassesAndToPlentyOfLabels(t *testing.T) {
	c := train(smallOptions(), withShots(generate(1, 2500, rings(1, 1)), 8))
	if c.Fit().Summary().Unlabeled == 0 {
		t.Fatal("no unlabeled records are used")
	}
	c.Learn(parse(`{"x":20,"y":20,"label":"new"}`))
	if p := c.Model().Predict(nil, parse(`{"x":20,"y":21}`))[0]; p.Label != "new" {
		t.Errorf("a new class: %+v", p)
	}
	if c.Learn(generate(3, 400, rings(1, 1))); c.Fit().Summary().Unlabeled != 0 {
		t.Error("unlabeled records are still used")
	}
}

func TestLatentModelIsTrainedKeptAndOnlyImproved(t *testing.T) {
	options, state := smallOptions(), State{}
	options.Escalation, options.NPCLV.Compressor, options.NPCLV.Explain, options.Latent.Layers = Always, npclv.NELBO, true, 1
	c := train(options, generate(1, 600, mixture))
	round := func(steps int) (*Training, float64) {
		training := must.Have(c.BeginTraining())
		for range steps {
			training.Step()
		}
		defer c.EndTraining(training)
		return training, training.Judge()
	}
	_, first := round(5)
	_, second := round(60)
	apply(state, c.TakeChanges())
	c, _, _ = Restore(options, state)
	kept := c.LatentModel()
	if training, third := round(0); second >= first || third != second || training.Steps() != 65 || c.LatentModel() != kept {
		t.Errorf("bits %v, %v and %v after %d steps", first, second, third, training.Steps())
	}
	query := parse(`{"x":0,"y":3}`)
	if answer := string(c.Fit().Predict(nil, query)[0].AppendJSON(nil, query[0])); c.Fit().latent != kept || strings.Count(answer, `"label":"1","distance":`) != 2 {
		t.Errorf("the answer is %s", answer)
	}
	if _, model, err := DecodeLatent(EncodeLatent(c.Spec(), kept)); err != nil || model.NELBO([][]byte{{1, 2}})[0] != kept.NELBO([][]byte{{1, 2}})[0] {
		t.Errorf("the model does not survive its file: %v", err)
	}
}

func TestSumsFromOtherSites(t *testing.T) {
	blobs := func(rng *rand.Rand) string {
		class := rng.IntN(10)
		return fmt.Sprintf(`{"x":%.3f,"y":%.3f,"label":%d}`, float64(class%5*3)+rng.NormFloat64(), float64(class/5*3)+rng.NormFloat64(), class)
	}
	all, test := generate(1, 6000, blobs), generate(2, 4000, blobs)
	whole, options := train(smallOptions(), all), smallOptions()
	options.Spec = whole.Spec()
	of := func(keep func(label string) bool) *Classifier {
		return train(options, slices.DeleteFunc(slices.Clone(all), func(r *record.Record) bool { return !keep(r.Label) }))
	}
	_, want, _ := score(whole.Fit(), test)
	for _, own := range []string{"0", "2"} { // no classes, and two
		c, others := of(func(label string) bool { return label < own }), of(func(label string) bool { return label >= own })
		stale := of(func(label string) bool { return label == "9" }).Own()
		must.Have(0, c.Merge(nil, stale))
		c.Model()
		must.Have(0, c.Merge(stale, others.Own()))
		c.UseCalibrations([]sketch.Calibration{others.Fit().Calibration()})
		both, first, confidence := score(c.Fit(), test)
		if c.Digest() != whole.Digest() || first != want || both < first-0.002 || math.Abs(confidence-both) > 0.03 || c.Own().Count() != c.OwnLabels() {
			t.Errorf("with classes under %s: %.3f, the sketch alone %.3f, confidence %.3f; one site has %.3f", own, both, first, confidence, want)
		}
	}
}
