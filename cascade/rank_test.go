package cascade

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRankMatchesSortingAndSoftmax(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var w worker
	for range 2000 {
		scores, sharpness, least := make([]float32, 1+rng.IntN(40)), 0.1+10*rng.Float32(), 1+rng.IntN(maxCandidates)
		for i := range scores {
			scores[i] = float32(rng.NormFloat64())
		}
		var all []ranked
		total := 0.0
		for class, score := range scores {
			logit := float64(sharpness * (score - slices.Max(scores)))
			all, total = append(all, ranked{class: class, logit: logit}), total+math.Exp(logit)
		}
		slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(b.logit, a.logit) })
		n := min(least, len(all))
		for n < min(len(all), maxCandidates) && all[n].logit > -candidateGap {
			n++
		}
		w.rank(scores, sharpness, least)
		if !slices.EqualFunc(w.ranking, all[:n], func(got, want ranked) bool {
			return got.class == want.class && math.Abs(got.p-math.Exp(want.logit)/total) < 1e-5
		}) {
			t.Fatalf("got %v, want %v", w.ranking, all[:n])
		}
	}
}

func TestBentProbabilitiesNeverSumPastOne(t *testing.T) {
	var w worker
	for lead := float32(0); lead < 30; lead += 0.1 {
		w.rank([]float32{lead, 0, -0.2}, 1, topClasses)
		reliability{&fusion{0.5}}.bend(&w)
		if p := w.ranking; !(p[0].p+p[1].p+p[2].p < 1+1e-5) || p[0].p < p[1].p-1e-9 {
			t.Fatalf("a lead of %v gives %v", lead, p)
		}
	}
}

func TestOnlyClassesWithinReachAreCompressedWith(t *testing.T) {
	m := train(smallOptions(), generate(1, 4000, checkerboard)).Fit()
	m.threshold = 1
	test := generate(2, 500, checkerboard)
	for _, m.reach = range []float64{0.05, 0.2} {
		escalated := 0
		for _, p := range m.Predict(nil, test) {
			if p.Stage == StageNPCLV {
				escalated++
			}
			lead := math.Log(p.SketchConfidence / (1 - p.SketchConfidence))
			if (p.Stage == StageNPCLV) != (lead < m.reach) && math.Abs(lead-m.reach) > 0.01 {
				t.Fatalf("with a reach of %v, a lead of %v is answered by %s", m.reach, lead, p.Stage)
			}
		}
		if escalated == 0 || escalated == len(test) {
			t.Errorf("a reach of %v divides no records", m.reach)
		}
	}
}
