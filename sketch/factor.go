package sketch

import (
	"math"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

// λ is a power of 4 between these. Below the first, float32 no longer resolves it.
const minShrinkagePower, maxShrinkagePower = -6, 2

// With fewer vectors than this, the evidence says too little about λ to pay for the search.
const fewVectors = 100

// Factor is the Cholesky factor U of the shrunk covariance within the classes: UᵀU = C + λ·D. D is diagonal,
// and holds for each block of features their mean variance, so that blocks weigh alike.
type Factor struct {
	Shrinkage float64 // λ
	Count     int64   // the number of vectors behind it
	upper     floats
}

// Factor chooses λ by the evidence and factors the covariance; blocks are the lengths of the blocks of features.
// Equal sketches give equal factors. It uses up m's covariance.
func (m *Moments) Factor(blocks []int) *Factor {
	s := newShrinker(m, blocks)
	defer func() { m.covariance = floats{} }() // a fit goes on for long without it
	ratio := float64(m.covariance.Rows) / float64(m.Total)
	// With more features than vectors, the evidence can favour a λ that merely interpolates.
	lowest := max(int(math.Round(math.Log2(ratio)/2))-4, minShrinkagePower)
	power := min(lowest+2, 0)
	if m.Total < fewVectors || len(m.Labels) < 2 {
		return s.definite(s.try(power, nil)).Factor
	}
	var first [2]trial
	parallel.Each(len(first), func(i int) { first[i] = s.try(power+i, nil) })
	// The search goes on from the better of the two, in its direction, and the other's memory serves the next.
	best, other, step := first[0], first[1], -1
	if other.cost < best.cost || best.failed() {
		best, other, step = s.definite(other), best, 1
	}
	for next := best.power + step; next >= lowest && next <= maxShrinkagePower; next += step {
		if other = s.try(next, other.upper.Data); !(other.cost < best.cost) {
			break
		}
		best, other = other, best
	}
	return best.Factor
}

// trial is a factor with λ = 4^power, and its cost.
type trial struct {
	*Factor
	power int
	cost  float64
}

func (t trial) failed() bool { return math.IsInf(t.cost, 1) }

type shrinker struct {
	*Moments
	variances []float64 // the diagonal of D
}

func newShrinker(m *Moments, blocks []int) *shrinker {
	m.copied.Wait()
	s := &shrinker{Moments: m}
	for _, size := range blocks {
		first, trace := len(s.variances), 0.0
		for i := first; i < first+size; i++ {
			trace += float64(m.covariance.Row(i)[i])
		}
		for range size {
			s.variances = append(s.variances, max(trace/float64(size), 1))
		}
	}
	between := m.weighted()
	kernel.AddUpperProduct(m.covariance, -1, between, between.T())
	return s
}

// definite raises λ for as long as rounding leaves the covariance indefinite.
func (s *shrinker) definite(t trial) trial {
	for t.failed() && t.power < 20 {
		t = s.try(t.power+1, t.upper.Data)
	}
	return t
}

// try factors with λ = 4^power, in the memory given if that suffices.
// The cost is −2·log of the marginal likelihood of the centred class indicators
// under a ridge regression with that λ and the best noise level, up to a constant:
//
//	(n−1)·log(tr (I+G)⁻¹ − 1) + log det(I+G) + log det(C+λD) − log det(λD),  G = Bᵀ(C+λD)⁻¹B,
//
// with B from Means.weighted. It is +Inf if the factorisation fails.
func (s *shrinker) try(power int, memory []float32) trial {
	f, cost := &Factor{Shrinkage: math.Pow(4, float64(power)), Count: s.Total, upper: s.covariance}, 0.0
	f.upper.Data = kernel.Grow(memory, len(s.covariance.Data))
	parallel.Chunks(f.upper.Rows, 64, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			clear(f.upper.Row(i)[:i])
			copy(f.upper.Row(i)[i:], s.covariance.Row(i)[i:])
		}
	})
	for i, variance := range s.variances {
		f.upper.Row(i)[i] += float32(f.Shrinkage * variance)
		cost -= math.Log(f.Shrinkage * variance)
	}
	if !kernel.Cholesky(f.upper) {
		return trial{f, power, math.Inf(1)}
	}
	classes := len(s.Labels)
	whitened, gram, inverse := s.weighted(), kernel.NewMatrix[float32](classes, classes), kernel.NewMatrix[float32](classes, classes)
	kernel.SolveLower(f.upper, whitened)
	kernel.AddProduct(gram, 1, whitened.T(), whitened)
	// √p is a null vector of G, and the 1 that it adds to the trace would drown the rest. It is lifted away.
	lift := 1 + kernel.SumOfSquares(whitened)
	for k := range classes {
		for j := k; j < classes; j++ {
			gram.Row(k)[j] += float32(lift * math.Sqrt(s.Prior(k)*s.Prior(j)))
		}
		gram.Row(k)[k]++
		inverse.Row(k)[k] = 1
	}
	if !kernel.Cholesky(gram) {
		return trial{f, power, math.Inf(1)}
	}
	kernel.SolveLower(gram, inverse)
	residual := max(kernel.SumOfSquares(inverse)-1/(1+lift), 1e-12)
	return trial{f, power, cost + float64(s.Total-1)*math.Log(residual) + logDet(gram) - math.Log(1+lift) + logDet(f.upper)}
}

// logDet returns log det UᵀU.
func logDet(upper floats) (sum float64) {
	for i := range upper.Rows {
		sum += 2 * math.Log(float64(upper.Row(i)[i]))
	}
	return sum
}
