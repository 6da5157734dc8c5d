package sketch

import (
	"maps"
	"math"
	"slices"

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
func (s *Sketch) Means() *Means { return s.MeansOr(nil) }

// MeansOr adds the classes that only an older sketch has, if that is not nil. Each counts as one vector.
func (s *Sketch) MeansOr(older *Sketch) *Means {
	classes := s.classes
	if older != nil {
		classes = maps.Clone(older.classes)
		maps.Copy(classes, s.classes)
	}
	m := &Means{Labels: slices.Sorted(maps.Keys(classes)), Total: s.count, center: make([]float64, s.size), offsets: kernel.NewMatrix[float32](len(classes), s.size)}
	total := make([]int64, s.size)
	for _, c := range s.classes {
		addTo(total, c.sum, 1)
	}
	for i, v := range total {
		m.center[i] = float64(v) / float64(s.count)
	}
	for k, label := range m.Labels {
		c, row := classes[label], m.offsets.Row(k)
		if m.Counts = append(m.Counts, c.count); !s.Has(label) {
			m.Counts[k] = 1
		}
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
	copied     *parallel.Task
}

// Moments returns a copy of all that a discriminant needs from a sketch that is not empty. Its methods wait for
// the copying, and the caller does not.
func (s *Sketch) Moments() *Moments {
	m := &Moments{Means: s.Means()}
	m.copied = s.moment.read(m.setCovariance)
	return m
}

func (m *Moments) setCovariance(moment []int64) {
	size, share := len(m.center), 1/float64(m.Total)
	m.covariance = kernel.NewMatrix[float32](size, size)
	parallel.Chunks(size, 64, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			// The mean is taken off in float64: it can be far larger than what remains.
			row, center := m.covariance.Row(i)[i:], m.center[i:]
			for j, v := range kernel.TriangleRow(moment, size, i) {
				row[j] = float32(float64(v)*share - center[0]*center[j])
			}
		}
	})
}

// Variance returns the mean squared distance of the vectors from μ. It must be called before Factor.
func (m *Moments) Variance() (trace float64) {
	m.copied.Wait()
	for i := range m.covariance.Rows {
		trace += float64(m.covariance.Row(i)[i])
	}
	return max(trace, 1)
}

// SquaredDistance returns that between μ and the mean of some vectors, given their sum.
func (m *Means) SquaredDistance(sum []int32, count int) (distance float64) {
	for i, v := range sum {
		d := float64(v)/float64(count) - m.center[i]
		distance += d * d
	}
	return distance
}
