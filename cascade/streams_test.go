package cascade

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

// blobs returns records of so many classes on a grid, whose labels are turned by a shift.
func blobs(classes, shift int, spread float64) func(*rand.Rand) string {
	return func(rng *rand.Rand) string {
		class, side := rng.IntN(classes), int(math.Ceil(math.Sqrt(float64(classes))))
		return fmt.Sprintf(`{"x":%.3f,"y":%.3f,"label":%d}`, float64(class%side)+spread*rng.NormFloat64(), float64(class/side)+spread*rng.NormFloat64(), (class+shift)%classes)
	}
}

// prequential tests each record and then learns it, and returns the accuracy.
func prequential(c *Classifier, records []*record.Record) (accuracy float64) {
	for one := range slices.Chunk(records, 1) {
		if c.Model().Predict(nil, one)[0].Label == one[0].Label {
			accuracy += 1 / float64(len(records))
		}
		c.Learn(one)
	}
	return accuracy
}

func TestOneChangeGivesOneAlarmAndARecovery(t *testing.T) {
	options, state := smallOptions(), State{}
	before, after := generate(1, 4000, blobs(9, 0, 0.2)), generate(2, 1000, blobs(9, 1, 0.2))
	c := train(options, slices.Concat(before, parse(`{"x":9,"y":9,"label":"old"}`)))
	if c.Learn(generate(3, 5000, func(rng *rand.Rand) string { return fmt.Sprintf(`{"x":%v}`, rng.Float64()) })); c.DriftAlarms() != 0 {
		t.Error("an alarm on a steady stream")
	}
	prequential(c, after[:400])
	apply(state, c.TakeChanges())
	restarted, _, _ := Restore(options, state)
	if test := generate(4, 200, blobs(9, 1, 0.2)); !reflect.DeepEqual(restarted.Fit().Predict(nil, test), c.Fit().Predict(nil, test)) {
		t.Error("the answers change with a restart")
	}
	if got := prequential(restarted, after[400:]); got < 0.94 || restarted.DriftAlarms() != 1 {
		t.Errorf("accuracy %.3f after %d alarms", got, restarted.DriftAlarms())
	}
	if p := restarted.Model().Predict(nil, parse(`{"x":9,"y":9}`))[0]; p.Label != "old" {
		t.Errorf("a class with no newer labels: %+v", p)
	}
	// The sums forget nothing, and a retired record can still be taken out of them.
	restarted.Unlearn(before[0])
	restarted.Unlearn(after[999])
	options.Spec, options.FollowDrift = c.Spec(), false
	if want := train(options, slices.Concat(before[1:], after[:999], parse(`{"x":9,"y":9,"label":"old"}`))); restarted.Digest() != want.Digest() {
		t.Error("the digest is not that of all time")
	}
}

func TestQueriesThatMoveRaiseOneAlarm(t *testing.T) {
	c := train(smallOptions(), generate(1, 2000, blobs(4, 0, 0.2)))
	for i, source := range []func(*rand.Rand) string{blobs(4, 0, 0.2), blobs(25, 0, 0.2)} {
		for one := range slices.Chunk(withShots(generate(2, 2000, source), 0), 1) {
			c.Model().Predict(nil, one)
		}
		if c.DriftAlarms() != int64(i) {
			t.Errorf("%d alarms, want %d", c.DriftAlarms(), i)
		}
	}
}

func TestClassesInTurnAreNoDrift(t *testing.T) {
	training, test := generate(1, 9000, blobs(9, 0, 0.25)), generate(2, 2000, blobs(9, 0, 0.25))
	shuffled, _, _ := score(train(smallOptions(), training).Fit(), test)
	slices.SortStableFunc(training, func(a, b *record.Record) int { return int(a.Label[0]) - int(b.Label[0]) })
	c := train(smallOptions(), training)
	if sorted, _, _ := score(c.Fit(), test); sorted < shuffled-0.01 || c.DriftAlarms() != 0 {
		t.Errorf("%.3f sorted with %d alarms, %.3f shuffled", sorted, c.DriftAlarms(), shuffled)
	}
}

func TestRunsOfLabelsCountOnlyWhileLabelsArePrompt(t *testing.T) {
	label := 0
	runs := generate(1, 3000, func(rng *rand.Rand) string {
		if rng.IntN(20) == 0 {
			label = 1 - label
		}
		return fmt.Sprintf(`{"x":%.3f,"label":%d}`, float64(label)+2*rng.NormFloat64(), label)
	})
	c, right := must.Have(New(smallOptions())), 0
	for _, r := range runs {
		query := parse(string(r.WithoutLabel("label").Value))
		if c.Learn(query); c.Model().Predict(nil, query)[0].Label == r.Label {
			right++
		}
		c.Learn([]*record.Record{r})
	}
	sequential := c.Sequential()
	if c.Learn(withShots(generate(2, 100, mixture), 0)); right < 2700 || !sequential || c.Sequential() {
		t.Errorf("%d of 3000 right; sequential %v, then %v", right, sequential, c.Sequential())
	}
}

func TestAliasesAndPriors(t *testing.T) {
	training := generate(1, 3000, func(rng *rand.Rand) string {
		class := max(rng.IntN(20)-17, 0)
		return fmt.Sprintf(`{"x":%.3f,"label":%d}`, 2*float64(class)+rng.NormFloat64(), class)
	})
	c := train(smallOptions(), training)
	answer := func(c *Classifier, x float64) Prediction {
		return c.Model().Predict(nil, parse(fmt.Sprintf(`{"x":%v}`, x)))[0]
	}
	alone, digest := answer(c, 3), c.Digest()
	c.SetAliases(Aliases{"0": "", "1": "rare", "2": "rare"})
	if p := answer(c, 0); p.Label != "rare" || len(p.Top) != 1 || answer(c, 3).Confidence < alone.Confidence+0.2 || c.Digest() != digest {
		t.Errorf("hidden and joined: %+v", p)
	}
	if c.SetAliases(Aliases{"0": "", "1": "", "2": ""}); answer(c, 0).Status != NotReady {
		t.Error("an answer although all classes are hidden")
	}
	// Equal priors move the boundary from about 2.4 to about 1.
	options := smallOptions()
	options.Priors = Equal
	if c.SetAliases(nil); answer(c, 1.6).Label != "0" || answer(train(options, training), 1.6).Label != "1" {
		t.Error("the priors have no effect")
	}
}

func TestNoveltyAndAbstention(t *testing.T) {
	options := smallOptions()
	options.AbstainError = 0.05
	m, test := train(options, generate(1, 4000, blobs(4, 0, 0.4))).Fit(), generate(2, 4000, blobs(4, 0, 0.4))
	var answered, wrong, novelty float64
	for i, p := range m.Predict(nil, test) {
		if novelty += p.Novelty / 4000; p.Status == OK {
			if answered++; p.Label != test[i].Label {
				wrong++
			}
		} else if p.Status != Abstained || p.Label != "" {
			t.Fatalf("%+v", p)
		}
	}
	if far := m.Predict(nil, parse(`{"x":7,"y":-5}`))[0]; math.Abs(wrong/answered-0.05) > 0.02 || far.Novelty < 0.99 || math.Abs(novelty-0.5) > 0.15 {
		t.Errorf("%.0f of %.0f answers are wrong; novelty %.2f, and %.2f far away", wrong, answered, novelty, far.Novelty)
	}
}

func TestAThousandClasses(t *testing.T) {
	source := func(rng *rand.Rand) string {
		class := rng.IntN(1000)
		return fmt.Sprintf(`{"text":"about w%d and v%d or u%d","label":%d}`, class, class*7%1000, rng.IntN(1000), class)
	}
	options := DefaultOptions()
	options.Features.Size = 512
	if both, _, _ := score(train(options, generate(1, 8000, source)).Fit(), generate(2, 500, source)); both < 0.97 {
		t.Errorf("accuracy %.3f", both)
	}
}

func TestAwkwardRecords(t *testing.T) {
	side := func(rng *rand.Rand) (int, float64) {
		class := rng.IntN(2)
		return class, float64(class)*8 + rng.NormFloat64()
	}
	count := 0
	for name, c := range map[string]struct {
		source      func(*rand.Rand) string
		query, want string
	}{
		"5e19 first, and 1e-40": {func(rng *rand.Rand) string {
			class, x := side(rng)
			if count++; count < 3 {
				x = []float64{0, 5e19, 1e-40}[count]
			}
			return fmt.Sprintf(`{"x":%v,"label":%d}`, x, class)
		}, `{"x":7.5,"never seen":1}`, "1"},
		"constant through warm-up": {func(rng *rand.Rand) string {
			count++
			class := count % 2 * min(count/2100, 1)
			return fmt.Sprintf(`{"noise":%.3f,"still":%v,"label":%d}`, rng.Float64(), 0.5+0.1*float64(class), class)
		}, `{"noise":0.3,"still":0.6}`, "1"},
		"postcodes among numbers": {func(rng *rand.Rand) string {
			i := rng.IntN(4)
			return fmt.Sprintf(`{"zip":%s,"label":%d}`, []string{`10115`, `10117`, `"SW1A 1AA"`, `"01067"`}[i], i)
		}, `{"zip":"10117"}`, "1"},
		"the label null": {func(rng *rand.Rand) string {
			return []string{`{"x":0,"label":"null"}`, `{"x":0,"label":null}`, `{"x":5,"label":"b"}`}[rng.IntN(3)]
		}, `{"x":0}`, "null"},
		"one class": {func(rng *rand.Rand) string { return fmt.Sprintf(`{"x":%v,"label":"only"}`, rng.Float64()) }, `{"x":9}`, "only"},
		"other scripts": {func(rng *rand.Rand) string {
			i := rng.IntN(5)
			return fmt.Sprintf(`{"t":"%s %d","label":%d}`, []string{"我的银行卡还没有收到", "我想修改我的密码", "لم تصل بطاقتي بعد", "😀 🎉 👍 🎂", "déjà vu au café"}[i], rng.Int(), i)
		}, `{"t":"de\u0301ja\u0300"}|{"t":"怎么修改密码"}|{"t":"أين بطاقتي"}|{"t":"🎉🎂"}|{"t":"银行卡在哪里"}`, "41230"},
	} {
		count = 0
		m, got := train(DefaultOptions(), generate(1, 3000, c.source)).Fit(), ""
		for _, p := range m.Predict(nil, parse(strings.Split(c.query, "|")...)) {
			got += p.Label
		}
		if got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestTheSameQueryGetsTheSameAnswer(t *testing.T) {
	for _, labels := range []int{30, 2500} {
		c, query := must.Have(New(smallOptions())), parse(`{"x":1.4,"y":1.6}`)
		c.Learn(generate(1, labels, mixture))
		answers := map[string]bool{}
		for range 1000 {
			c.Learn(query)
			answers[string(c.Model().Predict(nil, query)[0].AppendJSON(nil, query[0]))] = true
		}
		if len(answers) != 1 {
			t.Errorf("after %d labels: %v", labels, answers)
		}
	}
}

func TestAMillionCategoriesTakeNoMoreMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it learns a million records")
	}
	options := smallOptions()
	options.Features.Size, options.Features.Types = 64, map[string]features.Type{"user": features.Category}
	c, heap := must.Have(New(options)), [10]uint64{}
	for round := range heap {
		c.Learn(generate(uint64(round), 100_000, func(rng *rand.Rand) string { return fmt.Sprintf(`{"user":"u%d","label":%d}`, rng.Int(), rng.IntN(2)) }))
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap[round] = stats.HeapAlloc
	}
	if heap[9] > heap[0]+1<<19 || c.Labels() != 1e6 {
		t.Errorf("the heap after each 100,000: %v", heap)
	}
}
