package sketch

import (
	"math"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

type floats = kernel.Matrix[float32]

// Means is the class means of a sketch at one moment.
type Means struct {
	Labels []string // sorted
	Counts []int64
	Total  int64

	center  []float64 // μ, the mean of all vectors
	offsets floats    // row k is μₖ − μ
}

// Means returns the class means of a sketch that is not empty.
func (s *Sketch) Means() *Means {
	m := &Means{Labels: s.labels(), Total: s.count, center: make([]float64, s.size), offsets: kernel.NewMatrix[float32](len(s.classes), s.size)}
	total := make([]int64, s.size)
	for _, c := range s.classes {
		addTo(total, c.sum, 1)
	}
	for i, v := range total {
		m.center[i] = float64(v) / float64(s.count)
	}
	for k, label := range m.Labels {
		c, row := s.classes[label], m.offsets.Row(k)
		m.Counts = append(m.Counts, c.count)
		for i, v := range c.sum {
			row[i] = float32(float64(v)/float64(c.count) - m.center[i])
		}
	}
	return m
}

// Prior returns the share of class k.
func (m *Means) Prior(k int) float64 { return float64(m.Counts[k]) / float64(m.Total) }

// weighted returns a matrix whose column k is √pₖ·(μₖ − μ). Times its transpose, it is the covariance
// between the classes.
func (m *Means) weighted() floats {
	return transposed(m.offsets, func(k int) float64 { return math.Sqrt(m.Prior(k)) })
}

// transposed returns a copy of aᵀ, with row k of a scaled by scale(k).
func transposed(a floats, scale func(k int) float64) floats {
	t := kernel.NewMatrix[float32](a.Cols, a.Rows)
	for k := range a.Rows {
		factor := float32(scale(k))
		for i, v := range a.Row(k) {
			t.Data[i*t.RowStride+k] = factor * v
		}
	}
	return t
}

func unscaled(int) float64 { return 1 }

// Moments is the means and the covariance of a sketch at one moment.
type Moments struct {
	*Means
	covariance floats // of all vectors about μ; the upper triangle
}

// Moments returns a copy of all that a discriminant needs from a sketch that is not empty.
func (s *Sketch) Moments() *Moments {
	m := &Moments{s.Means(), kernel.NewMatrix[float32](s.size, s.size)}
	moment, share := s.secondMoment(), 1/float64(s.count)
	parallel.Chunks(s.size, 64, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			// The mean is taken off in float64: it can be far larger than what remains.
			row, center := m.covariance.Row(i)[i:], m.center[i:]
			for j, v := range kernel.TriangleRow(moment, s.size, i) {
				row[j] = float32(float64(v)*share - center[0]*center[j])
			}
		}
	})
	return m
}
