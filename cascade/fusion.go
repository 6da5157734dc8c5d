package cascade

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/npclv"
	"gonum.org/v1/gonum/floats"
)

// evidence is what both stages say for one candidate class. The first element is the first stage's logit.
type evidence [8]float64

const keyFloor = 256 // a quarter of a standard deviation, squared

func evidenceOf(logit, prior float64, m npclv.Match, k int) evidence {
	nearest, mean := m.Neighbours[:min(k, len(m.Neighbours))], 0.0
	for _, n := range nearest {
		mean += n.Distance / float64(len(nearest))
	}
	return evidence{logit, kernel.Log(prior), nearest[0].Distance, mean, m.Given, kernel.Log(m.NearestKey + keyFloor), kernel.Log(m.MeanKey + keyFloor), kernel.Log(m.Plane + 1)}
}

// fusion is the weights of a softmax over the candidates' evidence.
type fusion evidence

var sketchAlone = fusion{1}

// probabilities appends the probability of each candidate.
func (f *fusion) probabilities(dst []float64, candidates []evidence) []float64 {
	for i := range candidates {
		logit := 0.0
		for j, weight := range f {
			logit += weight * candidates[i][j]
		}
		dst = append(dst, logit)
	}
	best, total := slices.Max(dst), 0.0
	for i, logit := range dst {
		dst[i] = kernel.Exp(logit - best)
		total += dst[i]
	}
	for i := range dst {
		dst[i] /= total
	}
	return dst
}

// trial is a held-out record's candidates, and which of them is right.
type trial struct {
	candidates []evidence
	truth      int
	weight     float64
}

// judge returns the log loss and the errors of f on the trials.
func (f *fusion) judge(trials []trial) (loss, errors float64) {
	var p []float64
	for _, t := range trials {
		p = f.probabilities(p[:0], t.candidates)
		if loss -= t.weight * kernel.Log(max(p[t.truth], 1e-300)); slices.Index(p, slices.Max(p)) != t.truth {
			errors += t.weight
		}
	}
	return loss, errors
}

// crossValidate returns the fusion of all trials, and how much loss and how many errors one saves on trials that it
// was not trained on.
func crossValidate(trials []trial) (all fusion, gain, fixed float64) {
	const folds = 5
	var gains, fixes [folds]float64
	parallel.Each(folds+1, func(fold int) {
		if fold == folds {
			all = trainFusion(trials)
			return
		}
		lo, hi := fold*len(trials)/folds, (fold+1)*len(trials)/folds
		f := trainFusion(slices.Concat(trials[:lo], trials[hi:]))
		loss, errors := f.judge(trials[lo:hi])
		lossAlone, errorsAlone := sketchAlone.judge(trials[lo:hi])
		gains[fold], fixes[fold] = lossAlone-loss, errorsAlone-errors
	})
	return all, floats.Sum(gains[:]), floats.Sum(fixes[:])
}

// fitFusion returns the weights, if they beat the sketch alone in loss, and lose no more in errors than chance would.
func fitFusion(trials []trial) (f fusion, helps bool) {
	_, errors := sketchAlone.judge(trials)
	f, gain, fixed := crossValidate(trials)
	if gain < 1 || fixed < -math.Sqrt(errors)/4 {
		return sketchAlone, false
	}
	return f, true
}

// trainFusion minimises the log loss by Newton's method, with a normal prior around the sketch alone in which
// each kind of evidence is scaled by its usual spread among a record's candidates.
func trainFusion(trials []trial) fusion {
	var precision evidence
	for j := range precision {
		precision[j] = 1e-9
		for _, t := range trials {
			difference := t.candidates[0][j] - t.candidates[1][j]
			precision[j] += difference * difference / float64(len(trials))
		}
	}
	objective := func(f fusion) float64 {
		loss, _ := f.judge(trials)
		for j := range f {
			loss += precision[j] * (f[j] - sketchAlone[j]) * (f[j] - sketchAlone[j]) / 2
		}
		return loss
	}
	f, least := sketchAlone, objective(sketchAlone)
	for range 30 {
		step, before := f.newtonStep(trials, precision), least
		for size := 1.0; size > 1e-3 && least == before; size /= 2 {
			next := f
			for j := range next {
				next[j] -= size * step[j]
			}
			if value := objective(next); value < least {
				f, least = next, value
			}
		}
		if before-least < 0.01 {
			break
		}
	}
	return f
}

// newtonStep returns H⁻¹g, or zeros if H is singular.
func (f *fusion) newtonStep(trials []trial, precision evidence) (step evidence) {
	const n = len(step)
	var gradient evidence
	var hessian [n * n]float64
	for j := range n {
		gradient[j], hessian[j*n+j] = precision[j]*(f[j]-sketchAlone[j]), precision[j]
	}
	var p []float64
	for _, t := range trials {
		p = f.probabilities(p[:0], t.candidates)
		var mean evidence
		for j := range n {
			for i := range p {
				mean[j] += p[i] * t.candidates[i][j]
			}
			gradient[j] += t.weight * (mean[j] - t.candidates[t.truth][j])
		}
		for i := range p {
			var centred evidence
			for j := range n {
				centred[j] = t.candidates[i][j] - mean[j]
			}
			for j := range n {
				for k, weighted := j, t.weight*p[i]*centred[j]; k < n; k++ {
					hessian[j*n+k] += weighted * centred[k]
				}
			}
		}
	}
	var factor mat.Cholesky
	if factor.Factorize(mat.NewSymDense(n, hessian[:])) {
		_ = factor.SolveVecTo(mat.NewVecDense(n, step[:]), mat.NewVecDense(n, gradient[:])) // the line search checks a rough step
	}
	return step
}
