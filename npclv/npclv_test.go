package npclv

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/webp"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/npclv/latent"
	"github.com/sketchd/sketchd/record"
)

type labeled struct {
	label    string
	input    features.Input
	features []int16
}

func encodeAll(kind features.Kind, values []string) (m *features.Map, all []labeled) {
	var records []*record.Record
	for _, value := range values {
		records = append(records, record.Parse(record.Message{Value: []byte(value)}, "label"))
	}
	m = must.Have(features.NewMap(must.Have(features.Infer(records, features.Options{Kind: kind, Size: 256}))))
	for _, r := range records {
		var rows features.Rows
		inputs := make([]features.Input, 1)
		must.Have(m.Encode(&inputs[0], r))
		m.Apply(&rows, inputs)
		all = append(all, labeled{r.Label, inputs[0], rows.Row(0)})
	}
	return m, all
}

func referencesOf(m *features.Map, all []labeled) *References {
	s := NewReferences(m)
	for _, l := range all {
		s.Add(NewReference(nil, m, &record.Record{Label: l.label}, &l.input, l.features))
	}
	return s
}

// train returns nil for text.
func train(m *features.Map, all []labeled) *latent.Model {
	architecture := LatentArchitecture(m, 2)
	trainer, err := latent.NewTrainer(architecture)
	if err != nil {
		return nil
	}
	var records [][]byte
	for _, l := range all {
		records = append(records, LatentRecord(architecture, &l.input))
	}
	for range 100 {
		trainer.Step(records)
	}
	return trainer.Model()
}

// Under avg, a record joined with itself is itself.
func TestEveryCompressorIsIdempotentUnderAverage(t *testing.T) {
	m, all := encodeAll(features.CNNOnly, variants(func(v []string) string { return "[" + strings.Join(v, ",") + "]" }))
	model := train(m, all)
	for _, name := range Compressors()[1:] {
		for _, aggregate := range []Aggregate{Average, Concat} {
			c, joint := NewCompressor(Options{Compressor: name, Aggregate: aggregate}, m, nil, model), make([]float64, 2)
			x, y := c.Code(&all[0].input), c.Code(&all[1].input)
			if c.Join(joint, &x, []*Code{&x, &y}); aggregate == Average && joint[0] != x.Bits || aggregate == Concat && joint[1] < 1.3*x.Bits {
				t.Errorf("%s, %s: %v bits alone, %v joined", name, aggregate, x.Bits, joint)
			}
		}
	}
}

func TestImageCompressorsAreLossless(t *testing.T) {
	shapes, inputs := []features.Shape{{Width: 2, Height: 1, Channels: 3}}, []*features.Input{{Images: [][]byte{{1, 2, 3, 4, 5, 6}}}, {Images: [][]byte{{7, 8, 9, 10, 11, 250}}}}
	for name, decode := range map[string]func(io.Reader) (image.Image, error){"png": png.Decode, "webp": webp.Decode} {
		var file bytes.Buffer
		classicalWriters[name]()(&file, shapes, inputs)
		if picture := must.Have(decode(&file)); fmt.Sprint(picture.At(0, 0), picture.At(1, 1)) != "{1 2 3 255} {10 11 250 255}" {
			t.Errorf("%s gives %v", name, picture)
		}
	}
}

func TestDistances(t *testing.T) {
	for distance, want := range map[Distance]float64{NCD: 0.5, CDM: 0.75, CLM: 2.0 / 3} {
		if got := distance.Between(40, 80, map[bool]float64{true: 80, false: 90}[distance == NCD]); math.Abs(got-want) > 1e-12 {
			t.Errorf("%s is %v, want %v", distance, got, want)
		}
	}
}

// variants returns ten records of each of three classes: its random prototype, with a few values changed.
func variants(format func(values []string) string) (values []string) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 30 {
		prototype, parts := rand.New(rand.NewPCG(uint64(i%3), 2)), make([]string, 144)
		for j := range parts {
			if parts[j] = fmt.Sprint(prototype.IntN(256)); rng.IntN(10) == 0 {
				parts[j] = fmt.Sprint(rng.IntN(256))
			}
		}
		values = append(values, fmt.Sprintf(`{"x":%s,"label":%d}`, format(parts), i%3))
	}
	return values
}

func TestEveryCompressorAndDistanceFindsTheRightClass(t *testing.T) {
	asArray := variants(func(v []string) string { return "[" + strings.Join(v, ",") + "]" })
	asText := variants(func(v []string) string { return `"` + strings.Join(v, " ") + `"` })
	for kind, values := range map[features.Kind][]string{features.RFF: asArray, features.CNNOnly: asArray, features.NGrams: asText} {
		m, all := encodeAll(kind, values)
		references, trained := referencesOf(m, all[3:]), train(m, all)
		for _, compressor := range []string{ConditionalCoder, "deflate", "gzip", "zstd", "bz2", "lzma", NELBO, BBANS, BitSwap} {
			var model *latent.Model
			if (Options{Compressor: compressor}).NeedsLatent() && kind != features.NGrams {
				model = trained
			}
			for _, distance := range []Distance{NCD, CDM, CLM} {
				metric := NewMetric(Options{Compressor: compressor, Aggregate: Conditional, Distance: distance, K: 1, Shortlist: 4}, m, references.Index(nil), references.Sample(100), model)
				var q Query
				q.Start(metric, references.Index(nil), &all[0].input, m.Key(nil, &all[0].input, all[0].features), nil)
				own, other := q.Match("0", math.Inf(1)), q.Match("1", math.Inf(1))
				if len(own.Neighbours) != 4 || own.Neighbours[3].Distance >= other.Neighbours[0].Distance || own.Given >= other.Given || own.MeanKey >= other.NearestKey {
					t.Errorf("%s, %s, %s: own %v and %v, other %v and %v", kind, compressor, distance, own.Neighbours[3].Distance, own.Given, other.Neighbours[0].Distance, other.Given)
				}
				if q.Match("unknown", math.Inf(1)).Neighbours != nil {
					t.Error("a class without references has neighbours")
				}
			}
		}
	}
}

func TestShiftCoderForgivesSmallMoves(t *testing.T) {
	blob := func(left int) *features.Input {
		pixels := make([]byte, 20*20)
		for i := range 15 {
			pixels[(8+i/3)*20+left+i%3] = 255
		}
		return &features.Input{Images: [][]byte{pixels}}
	}
	c := &conditional{newShiftCoder(0, features.Shape{Width: 20, Height: 20, Channels: 1})}
	x, near, far := c.Code(blob(6)), c.Code(blob(8)), c.Code(blob(12))
	if joint := make([]float64, 2); c.Join(joint, &x, []*Code{&near, &far}) != 0 || joint[0] != near.Bits || joint[1] < far.Bits+x.Bits/2 {
		t.Errorf("alone %v bits, joined %v", x.Bits, joint)
	}
}

func TestAggregates(t *testing.T) {
	x, y := &features.Input{Dense: []int16{-4}, Images: [][]byte{{250, 0, 0}}}, &features.Input{Dense: []int16{2}, Images: [][]byte{{250, 100, 0}}}
	for aggregate, want := range map[Aggregate]string{
		Average: "[-1] [[250 50 0]]", Minimum: "[-4] [[250 0 0]]", Maximum: "[2] [[250 100 0]]", GreyAverage: "[-1] [[104 104 104]]",
	} {
		mixed := aggregate.mix(x, y, []features.Shape{{Width: 1, Height: 1, Channels: 3}})
		if got := fmt.Sprint(mixed.Dense, mixed.Images); got != want {
			t.Errorf("%s gives %s, want %s", aggregate, got, want)
		}
	}
}

func TestReferencesAreBoundedInAnyOrderAndSurviveStorage(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	var values []string
	for i := range 7000 {
		values = append(values, fmt.Sprintf(`{"x":%d,"y":%d,"label":%v}`, rng.IntN(90), rng.IntN(90), i%20 == 0))
	}
	m, all := encodeAll(features.Auto, values)
	contents := func(s *References) map[uint64]string {
		found := map[uint64]string{}
		for _, e := range s.Sample(math.MaxInt) {
			found[e.Hash] = string(e.Encode())
		}
		return found
	}
	want := contents(referencesOf(m, all))
	rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	shuffled, stored, restored := NewReferences(m), map[uint64][]byte{}, NewReferences(m)
	for i, l := range all {
		if shuffled.Add(NewReference(nil, m, &record.Record{Label: l.label}, &l.input, l.features)); i%1000 == 999 {
			for hash, e := range shuffled.TakeChanges() {
				stored[hash] = e.Encode()
			}
		}
	}
	for hash, encoded := range stored {
		if encoded != nil {
			must.Have(0, restored.Restore(hash, encoded))
		}
	}
	if !maps.Equal(contents(shuffled), want) || !maps.Equal(contents(restored), want) || len(shuffled.classes["false"].sorted) != maxPerClass {
		t.Errorf("%d references, %d restored, want %d", shuffled.Len(), restored.Len(), len(want))
	}
}

func TestDistanceToPlaneMatchesLeastSquares(t *testing.T) {
	// Two references on either side of the query's foot, 30 away from it and 40 along.
	near := []kernel.Neighbour{{Distance: 2500}, {Distance: 2500}}
	if got, want := distanceToPlane(near, [][kernel.Lanes]int32{{0, 6400}, {6400, 0}}), 900+(0.3*2500+64)/2; math.Abs(got-want) > 1e-6 {
		t.Errorf("%v, want %v", got, want)
	}
}

func TestWindowSparesOnlyWhatNobodyHasSeen(t *testing.T) {
	var w Window
	rng, seen, spared := rand.New(rand.NewPCG(1, 2)), map[*Reference]bool{}, 0
	for serial := range int64(40 * RecentRecords) {
		spare := w.Add(&Reference{Serial: serial})
		if spare != nil {
			if spared++; seen[spare] || slices.Contains(w.recent, spare) {
				t.Fatalf("record %d is still in use", spare.Serial)
			}
		}
		switch rng.IntN(4 * RecentRecords) {
		case 0:
			w.Remove(serial - 5)
		case 1, 2:
			for _, r := range w.Recent() {
				seen[r] = true
			}
		}
	}
	if spared < 10*RecentRecords {
		t.Errorf("only %d were spared", spared)
	}
}
