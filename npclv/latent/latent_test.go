package latent

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sketchd/sketchd/internal/must"
)

// waves returns records of one noisy wave each, which saturates at both ends.
func waves(a Architecture, n int) (records [][]byte) {
	for rng := rand.New(rand.NewPCG(1, 2)); len(records) < n; {
		record, phase := make([]byte, a.Values()), 7*rng.Float64()
		for i := range record {
			record[i] = byte(min(max(128+150*math.Sin(phase+float64(i%int(a.Width*a.Channels))/3)+4*rng.NormFloat64(), 0), 255))
		}
		records = append(records, record)
	}
	return records
}

func trained(a Architecture, steps int) *Trainer {
	t, sample := must.Have(NewTrainer(a)), waves(a, 500)
	for range steps {
		t.Step(sample)
	}
	return t
}

func TestCostsMatchGonum(t *testing.T) {
	l, oracle := logistic{mean: 0.3, scale: 0.2}, distuv.Logistic{Mu: 0.3, S: 0.2}
	if got, _, _ := l.cost(-0.4); math.Abs(got+math.Log(oracle.Prob(-0.4))) > 1e-9 {
		t.Errorf("the density costs %v", got)
	}
	total := 0.0
	for b := range 256 {
		got, _, _ := l.binCost(byte(b))
		if want := oracle.CDF(byteBins.edge(float64(b+1))) - oracle.CDF(byteBins.edge(float64(b))); b%255 != 0 && math.Abs(got+math.Log(want)) > 1e-9 {
			t.Errorf("byte %d costs %v, want %v", b, got, -math.Log(want))
		}
		total += math.Exp(-got)
	}
	if math.Abs(total-1) > 1e-9 {
		t.Errorf("the bins hold %v", total)
	}
}

func TestFarBinsCostTheirDistanceAndTheirSlopesMatchDifferences(t *testing.T) {
	const step = 1e-7
	for _, l := range []logistic{{mean: 0.3, scale: 0.2}, {mean: -0.2, scale: leastValueScale}, {mean: 3, scale: 0.01}, {mean: -3, scale: 0.01}} {
		total := 0.0
		for b := range 256 {
			cost := func(mean, scale float64) float64 {
				nats, _, _ := logistic{mean: l.mean + mean*l.scale, scale: l.scale + scale*l.scale}.binCost(byte(b))
				return nats / l.scale
			}
			nats, byMean, byScale := l.binCost(byte(b))
			wantMean, wantScale := (cost(step, 0)-cost(-step, 0))/(2*step), (cost(0, step)-cost(0, -step))/(2*step)
			if !(math.Abs(byMean-wantMean)+math.Abs(byScale-wantScale) < 1e-4*(1/l.scale+math.Abs(wantScale))) {
				t.Fatalf("%v, byte %d: slopes %v and %v, want %v and %v", l, b, byMean, byScale, wantMean, wantScale)
			}
			if far := (math.Abs(valueOf(byte(b))-l.mean) - binWidth/2) / l.scale; b%255 != 0 && far > 20 && math.Abs(nats-far+math.Log(-math.Expm1(-binWidth/l.scale))) > 1e-6 {
				t.Fatalf("%v: byte %d, which lies %v scales out, costs %v", l, b, far, nats)
			}
			total += math.Exp(-nats)
		}
		if math.Abs(total-1) > 1e-9 {
			t.Errorf("%v: the bins hold %v", l, total)
		}
	}
}

// Each layer's weights and biases are moved along their gradient and along a random direction.
func TestGradientsMatchDifferences(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, a := range []Architecture{{9, 11, 3, 1}, {8, 8, 1, 3}, {1, 1, 20, 2}} {
		m, records, p := trained(a, 0).live, waves(a, 3), new(pass)
		loss := func(m *Model) float64 {
			p.infer(m, records, fixedNoise)
			p.generate(m, records)
			return p.nats[0] + p.nats[1] + p.nats[2]
		}
		gradient := make([]float32, len(m.parameters))
		loss(m)
		p.backward(m, gradient)
		for _, l := range slices.Concat(slices.Concat(m.up, m.down)...) {
			weights, biases := l.split(gradient)
			for _, part := range [][2]int{{l.at, len(weights.Data)}, {l.at + len(weights.Data), len(biases)}} {
				const step = 2e-3
				g := gradient[part[0]:][:part[1]]
				var norm, want float64
				for _, v := range g {
					norm = math.Hypot(norm, float64(v))
				}
				ahead, behind := slices.Clone(m.parameters), slices.Clone(m.parameters)
				for i, v := range g {
					direction := float64(v)/norm + rng.NormFloat64()/math.Sqrt(float64(len(g)))
					ahead[part[0]+i] += float32(step * direction)
					behind[part[0]+i] -= float32(step * direction)
					want += direction * float64(v)
				}
				if got := (loss(m.with(ahead)) - loss(m.with(behind))) / (2 * step); math.Abs(got-want) > 0.03*norm {
					t.Errorf("%v, parameters from %d: slope %v, want %v", a, part[0], got, want)
				}
			}
		}
	}
}

func TestCodersReturnRecordsAndBorrowedBits(t *testing.T) {
	for _, a := range []Architecture{{8, 9, 1, 1}, {8, 8, 3, 2}, {1, 1, 80, 3}} {
		m, records := trained(a, 300).Model(), waves(a, 100)
		bound := stat.Mean(m.NELBO(records), nil)
		if untrained := stat.Mean(trained(a, 0).Model().NELBO(records), nil); bound > 0.95*untrained {
			t.Errorf("%v: training takes %v bits only to %v", a, untrained, bound)
		}
		if m.NELBO(records[13:14])[0] != m.NELBO(records)[13] {
			t.Errorf("%v: a length depends on its batch", a)
		}
		var initial [2]float64
		for _, scheme := range []Scheme{BBANS, BitSwap} {
			s, net := NewStack(), 0.0
			for _, record := range records {
				net += m.Push(s, scheme, record) / float64(len(records))
			}
			initial[scheme] = s.InitialBits()
			for _, record := range slices.Backward(records) {
				if s.Unspent() || !bytes.Equal(m.Pop(s, scheme), record) {
					t.Fatalf("%v, scheme %d: a record does not come back", a, scheme)
				}
			}
			if !s.Unspent() || math.Abs(net/bound-1) > 0.03 {
				t.Errorf("%v, scheme %d: %v net bits for a bound of %v; bits returned: %v", a, scheme, net, bound, s.Unspent())
			}
		}
		if a.Layers > 1 && initial[BitSwap] >= initial[BBANS] || a.Layers == 1 && initial[BitSwap] != initial[BBANS] {
			t.Errorf("%v: initial bits %v", a, initial)
		}
	}
}

func TestTrainingResumesExactly(t *testing.T) {
	a := Architecture{8, 8, 1, MaxLayers}
	resumed := must.Have(DecodeTrainer(trained(a, 2).Append(nil)))
	if resumed.Step(waves(a, 500)); !bytes.Equal(resumed.Model().Append(nil), trained(a, 3).Model().Append(nil)) {
		t.Error("the models differ")
	}
	if _, err := DecodeTrainer(resumed.Append(nil)[:1000]); err == nil {
		t.Error("a cut model is read")
	}
}

func TestAGhostAveragesAnImageWithItsOwnPixels(t *testing.T) {
	a, random := Architecture{12, 9, 3, 1}, rand.New(rand.NewPCG(1, 2))
	flat := bytes.Repeat([]byte{10, 100, 200}, 12*9)
	if !bytes.Equal(a.ghost(flat, random), flat) {
		t.Error("a flat image changed")
	}
	edge := slices.Concat(make([]byte, 3*12*4), bytes.Repeat([]byte{200}, 3*12*5))
	seen := map[byte]bool{}
	for range 20 {
		for _, v := range a.ghost(edge, random) {
			seen[v] = true
		}
	}
	if len(seen) != 3 || !seen[100] {
		t.Errorf("an edge between 0 and 200 gave %v", seen)
	}
}

func TestNoLatentIsDrawnFarFromItsPosterior(t *testing.T) {
	s, q := NewStack(), logistic{mean: 1, scale: 0.05}
	for range 200_000 {
		if z := equalWidthBins.edge(float64(s.pop(equalWidthBins, q, true))); math.Abs(z-q.mean) > 20*q.scale {
			t.Fatalf("drew %v", z)
		}
	}
}

// No short z_1 can hold the noise, so only the colour before can predict it.
func TestEqualColoursCostLittleMoreThanOne(t *testing.T) {
	a, rng := Architecture{16, 16, 3, 1}, rand.New(rand.NewPCG(5, 6))
	greys := make([][]byte, 200)
	for i := range greys {
		for range a.Width * a.Height {
			greys[i] = append(greys[i], bytes.Repeat([]byte{byte(rng.Uint32())}, 3)...)
		}
	}
	trainer := must.Have(NewTrainer(a))
	for range 150 {
		trainer.Step(greys[20:])
	}
	if bits := stat.Mean(trainer.Model().NELBO(greys[:20]), nil) / float64(a.Width*a.Height); !(bits < 18) {
		t.Errorf("a grey pixel takes %v bits, where three unrelated bytes take 24", bits)
	}
}
