package cascade

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

func parse(values ...string) []*record.Record { return record.FromJSON("label", values...) }

func generate(seed uint64, n int, value func(rng *rand.Rand) string) (records []*record.Record) {
	for rng := rand.New(rand.NewPCG(seed, 7)); len(records) < n; {
		records = append(records, parse(value(rng))...)
	}
	return records
}

func smallOptions() Options {
	options := DefaultOptions()
	options.Features.Size = 128
	return options
}

func train(options Options, records []*record.Record) *Classifier {
	c := must.Have(New(options))
	c.Learn(records)
	must.Have(c.FixSpec())
	return c
}

// score returns the accuracy of both stages and of the first, and the mean confidence.
func score(m *Model, records []*record.Record) (both, first, confidence float64) {
	for i, p := range m.Predict(nil, records) {
		if confidence += p.Confidence; p.Label == records[i].Label {
			both++
		}
		if p.SketchLabel == records[i].Label {
			first++
		}
	}
	n := float64(len(records))
	return both / n, first / n, confidence / n
}

// mixture has two classes of two unit Gaussians each, at the corners of a square, so no line separates them.
func mixture(rng *rand.Rand) string {
	x, y := rng.IntN(2), rng.IntN(2)
	return fmt.Sprintf(`{"x":%.4f,"y":%.4f,"label":%d}`, 3*float64(x)+rng.NormFloat64(), 3*float64(y)+rng.NormFloat64(), x^y)
}

func TestNearTheBayesRateAndCalibrated(t *testing.T) {
	flip := math.Erfc(1.5/math.Sqrt2) / 2
	bayes := 1 - 2*flip*(1-flip)
	for _, readout := range []Readout{Discriminant, Mean} {
		options := smallOptions()
		options.Readout, options.Features.Size = readout, 512
		both, first, confidence := score(train(options, generate(1, 5000, mixture)).Fit(), generate(2, 10_000, mixture))
		if first < bayes-0.015 || both < first-0.002 || math.Abs(confidence-both) > 0.02 {
			t.Errorf("%s: %.4f, the sketch alone %.4f, confidence %.4f; the Bayes rate is %.4f", readout, both, first, confidence, bayes)
		}
	}
}

func TestMeanRuleApproachesTheExactKernelRule(t *testing.T) {
	const bandwidth = 0.5
	training, queries := generate(1, 300, mixture), generate(2, 1500, mixture)
	soft := func(r *record.Record, i int) float64 { return 2 * math.Asinh((r.Fields[i].Number-1.5)/2/2) }
	for _, q := range queries {
		votes := map[string]float64{}
		for _, r := range training {
			votes[r.Label] += math.Exp(-(math.Pow(soft(q, 0)-soft(r, 0), 2) + math.Pow(soft(q, 1)-soft(r, 1), 2)) / 2 / bandwidth / bandwidth)
		}
		q.Label = map[bool]string{true: "1", false: "0"}[votes["1"] > votes["0"]]
	}
	var agreement []float64
	for _, size := range []int{8, 64, 2048} {
		options := Options{Readout: Mean, Escalation: Off, NPCLV: DefaultOptions().NPCLV}
		options.Spec = &features.Spec{Version: features.Version, Fourier: features.Fourier{Size: size, Bandwidths: []float64{bandwidth}}}
		for _, name := range []string{"x", "y"} {
			options.Spec.Fields = append(options.Spec.Fields, features.Field{Name: name, Type: features.Number, Center: []float64{1.5}, Scale: []float64{2}})
		}
		both, _, _ := score(train(options, training).Fit(), queries)
		agreement = append(agreement, both)
	}
	if 1-agreement[1] > (1-agreement[0])/2 || 1-agreement[2] > (1-agreement[1])/2 || agreement[2] < 0.96 {
		t.Errorf("agreement as m grows: %v", agreement)
	}
}

// checkerboard is too fine for few features, but plain to the nearest references.
func checkerboard(rng *rand.Rand) string {
	x, y := 8*rng.Float64(), 8*rng.Float64()
	return fmt.Sprintf(`{"x":%.4f,"y":%.4f,"label":%d}`, x, y, (int(x)+int(y))%2)
}

func TestSecondStageAddsWhatTheSketchLacks(t *testing.T) {
	training, test := generate(1, 4000, checkerboard), generate(2, 2000, checkerboard)
	for _, c := range []struct {
		mode        Mode
		combine     Combine
		least, most float64
	}{{Auto, Fuse, 0.1, 1}, {Always, Fuse, 0.2, 1}, {Always, Replace, 0.2, 1}, {Off, Fuse, 0, 0}} {
		options := smallOptions()
		options.Escalation, options.Combine = c.mode, c.combine
		if both, first, _ := score(train(options, training).Fit(), test); both-first < c.least || both-first > c.most {
			t.Errorf("%s and %s: %.3f, the sketch alone %.3f", c.mode, c.combine, both, first)
		}
	}
}

func apply(state, changes State) {
	for name, section := range changes {
		if section == nil || state[name] == nil {
			state[name] = map[string][]byte{}
		}
		maps.Copy(state[name], section)
		maps.DeleteFunc(state[name], func(_ string, value []byte) bool { return value == nil })
	}
}

func TestOrderBatchesThreadsAndRestartsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	training, test := generate(1, 5000, checkerboard), generate(2, 300, checkerboard)
	first := train(smallOptions(), training)
	want := first.Fit().Predict(nil, test)
	for seed := range uint64(4) {
		runtime.GOMAXPROCS(1 + int(seed))
		rng, options, state := rand.New(rand.NewPCG(seed, 0)), smallOptions(), State{}
		if seed > 0 { // the first goes through warm-up, which depends on order
			options.Spec = first.Spec()
			rng.Shuffle(len(training), func(i, j int) { training[i], training[j] = training[j], training[i] })
		}
		c := must.Have(New(options))
		for rest := training; len(rest) > 0; {
			n := 1 + rng.IntN(min(len(rest), 1200))
			c.Learn(rest[:n])
			c.Model()
			if apply(state, c.TakeChanges()); rng.IntN(2) == 0 {
				var err error
				if c, _, err = Restore(options, state); err != nil {
					t.Fatal(err)
				}
			}
			rest = rest[n:]
		}
		var got []Prediction
		for batch := range slices.Chunk(test, 1+rng.IntN(70)) {
			got = append(got, c.Fit().Predict(nil, batch)...)
		}
		if c.Digest() != first.Digest() || !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d gives another digest or other answers", seed)
		}
	}
}

func TestModelsStayFresh(t *testing.T) {
	c := must.Have(New(smallOptions()))
	for i, r := range generate(1, 2600, mixture) {
		if i == 2400 {
			r = parse(`{"x":30,"y":-30,"label":"new"}`)[0]
		}
		c.Learn([]*record.Record{r})
		if s := c.Model().Summary(); float64(s.Labels) < 0.95*float64(i+1) {
			t.Fatalf("the model covers %d of %d labels", s.Labels, i+1)
		}
		if i == 2400 && c.Model().Predict(nil, parse(`{"x":29,"y":-31}`))[0].Label != "new" {
			t.Error("a new class is not predicted at once")
		}
	}
	c.StartRefresh()
	if c.learner.collectRefresh(true); c.Current().Summary().Labels != 2600 {
		t.Error("Refresh leaves labels out")
	}
}

func TestFromNoLabelToTwo(t *testing.T) {
	c, query := must.Have(New(DefaultOptions())), parse(`{"id":1,"note":"where is my \"card\" now"}`)
	for _, step := range []struct{ learn, want string }{
		{`{"note":"not labeled at all yet"}`, `not_ready <nil>`},
		{`{"note":"please change my pin code","label":"pin"}`, `ok pin`},
		{`{"note":"my card is still not here","label":"<card\">"}`, `ok <card">`},
	} {
		c.Learn(parse(step.learn))
		var answer map[string]any
		must.Have(0, json.Unmarshal(c.Model().Predict(nil, query)[0].AppendJSON(nil, query[0]), &answer))
		if got := fmt.Sprint(answer["status"], " ", answer["label"]); got != step.want || answer["id"] != 1.0 {
			t.Errorf("after %s: %v", step.learn, answer)
		}
	}
	if p := c.Model().Predict(nil, parse(`{"other":1}`, `{"other":1,"note":"my card"}`)); !errors.Is(p[0].Err, features.ErrNoUsableField) || p[1].Confidence > 0.95 || p[1].Status != OK {
		t.Errorf("with unknown fields: %+v", p)
	}
}

func TestWarmUpRejections(t *testing.T) {
	c := train(smallOptions(), generate(1, sketch.MaxClasses, func(rng *rand.Rand) string { return fmt.Sprintf(`{"x":0.5,"label":%d}`, rng.Int()) }))
	if rejected := c.Learn(parse(`{"x":1,"label":"one more"}`)); len(rejected) != 1 || !errors.Is(rejected[0].Err, ErrTooManyClasses) {
		t.Errorf("past the limit on classes: %v", rejected)
	}
	c = must.Have(New(smallOptions()))
	good := generate(1, WarmUpRecords, func(rng *rand.Rand) string { return fmt.Sprintf(`{"x":%v,"v":[1,2,3],"label":1}`, rng.Float64()) })
	early := c.Learn(slices.Concat(good[:50], parse(`{"v":[1],"label":1}`, `{"x":"many","label":1}`)))
	late := c.Learn(good[50:])
	if len(early) != 1 || len(late) != 1 || c.Labels() != WarmUpRecords {
		t.Errorf("rejected %v, then %v, and learned %d", early, late, c.Labels())
	}
}

func TestHeldOutTrialsAreNoBetterThanChanceOnRandomLabels(t *testing.T) {
	c, rng := must.Have(New(DefaultOptions())), rand.New(rand.NewPCG(1, 2))
	for range 600 {
		c.Learn(parse(fmt.Sprintf(`{"x":%f,"y":%f,"label":%d}`, rng.Float64(), rng.Float64(), rng.IntN(2))))
	}
	right, trials := 0, c.Fit().HeldOut()
	for _, trial := range trials {
		if trial.Label == trial.Truth {
			right++
		}
	}
	if len(trials) != 600 || right < 200 || right > 360 {
		t.Errorf("%d of %d are right", right, len(trials))
	}
}
