package npclv

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/internal/parallel"
)

// warp is a linear map of keys, learned from the references. It shrinks the directions in which near references
// of one class differ, and stretches those in which near references of different classes do.
type warp struct {
	rows   *kernel.Columns // times 2^warpBits
	offset []int32
}

const (
	// Longer keys are not warped, and hardly need their last bits.
	longestFineKey = 64
	warpBits       = 12
	// Warped keys have about this deviation in their widest direction, and at most four times it.
	warpSpread = 128
)

// apply warps each row of keys, in place. A nil warp does nothing.
func (w *warp) apply(keys *kernel.Matrix[int16], sums *kernel.Matrix[int32]) {
	if w == nil {
		return
	}
	w.rows.Project(sums, *keys)
	for i := range keys.Rows {
		key := keys.Row(i)
		for j, sum := range sums.Row(i) {
			key[j] = int16(min(max((sum-w.offset[j])>>warpBits, -4*warpSpread+1), 4*warpSpread-1))
		}
	}
}

// columns returns the references' warped keys, ready for search.
func (w *warp) columns(references []*Reference) *kernel.Columns {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	setKeys(&s.keys, references)
	w.apply(&s.keys, &s.sums)
	columns := kernel.NewColumns(s.keys.Rows, s.keys.Cols)
	for i := range s.keys.Rows {
		columns.Set(i, s.keys.Row(i))
	}
	return columns
}

func setKeys(keys *kernel.Matrix[int16], references []*Reference) {
	keys.Reset(len(references), len(references[0].Key))
	for i, r := range references {
		copy(keys.Row(i), r.Key)
	}
}

// learnWarp returns H^(−1/2)·(H^(−1/2)·M·H^(−1/2))^(1/4), where H and M are the second moments of the differences
// to the nearest references in the same class and in others. The nearest are found anew in each round.
// It returns nil if there are too few references for keys of their length.
func learnWarp(index *Index, sample []Example) (w *warp) {
	const rounds, referencesPerDimension = 3, 10
	var references []*Reference
	for _, e := range sample {
		references = append(references, e.Reference)
	}
	if len(sample) == 0 || len(sample[0].Key) > longestFineKey || len(sample) < referencesPerDimension*len(sample[0].Key) {
		return nil
	}
	var keys kernel.Matrix[int16]
	setKeys(&keys, references)
	for range rounds {
		hits, misses := w.differences(index, references)
		whiten := power(hits, -0.5)
		var product mat.Dense
		product.Product(whiten, misses, whiten)
		product.Mul(power(&product, 0.25), whiten)
		w = newWarp(&product, keys)
	}
	return w
}

// differences returns H and M under the present warp.
func (w *warp) differences(index *Index, references []*Reference) (hits, misses *mat.Dense) {
	const near, searched, mostQueries = 3, 24, 1536
	queries := references[:min(len(references), mostQueries)]
	everyone, byClass := w.columns(references), map[string]*kernel.Columns{}
	var keys kernel.Matrix[int16]
	setKeys(&keys, queries)
	w.apply(&keys, new(kernel.Matrix[int32]))
	for _, q := range queries {
		if byClass[q.Label] == nil {
			byClass[q.Label] = w.columns(index.classes[q.Label].references)
		}
	}
	same, other := kernel.NewMatrix[float32](near*keys.Rows, keys.Cols), kernel.NewMatrix[float32](near*keys.Rows, keys.Cols)
	parallel.Chunks(len(queries), 256, func(lo, hi int) {
		var searcher kernel.Searcher
		var found []kernel.Neighbour
		for i := lo; i < hi; i++ {
			q := queries[i]
			fill := func(dst kernel.Matrix[float32], among []*Reference, columns *kernel.Columns, k int, wanted func(*Reference) bool) {
				row := near * i
				found = searcher.Nearest(found[:0], columns, keys.Row(i), k, math.MaxInt32)
				for _, n := range found {
					if r := among[n.Index]; row < near*(i+1) && wanted(r) {
						for j, v := range r.Key {
							dst.Row(row)[j] = float32(v - q.Key[j])
						}
						row++
					}
				}
			}
			fill(same, index.classes[q.Label].references, byClass[q.Label], near+1, func(r *Reference) bool { return r != q })
			fill(other, references, everyone, searched, func(r *Reference) bool { return r.Label != q.Label })
		}
	})
	return secondMoment(same), secondMoment(other)
}

func secondMoment(rows kernel.Matrix[float32]) *mat.Dense {
	sum := kernel.NewMatrix[float32](rows.Cols, rows.Cols)
	kernel.AddProduct(sum, 1, rows.T(), rows)
	return mat.NewDense(rows.Cols, rows.Cols, kernel.Float64s(sum))
}

// power returns a power of a symmetric matrix whose eigenvalues are raised by 2% of their mean.
func power(a *mat.Dense, exponent float64) mat.Matrix {
	n, _ := a.Dims()
	raised := mat.NewSymDense(n, mat.DenseCopyOf(a).RawMatrix().Data)
	for i := range n {
		raised.SetSym(i, i, a.At(i, i)+0.02*a.Trace()/float64(n)+1e-9)
	}
	must.Have(0, raised.PowPSD(raised, exponent))
	return raised
}

// newWarp centres, scales and rounds the map.
func newWarp(linear *mat.Dense, keys kernel.Matrix[int16]) *warp {
	centred, means := kernel.NewMatrix[float32](keys.Rows, keys.Cols), make([]float64, keys.Cols)
	for i := range keys.Rows {
		for j, v := range keys.Row(i) {
			means[j] += float64(v) / float64(keys.Rows)
		}
	}
	for i := range keys.Rows {
		for j, v := range keys.Row(i) {
			centred.Row(i)[j] = float32(float64(v) - means[j])
		}
	}
	var spread mat.Dense
	spread.Product(linear, secondMoment(centred), linear.T())
	widest := math.Sqrt(mat.Max(&spread) / float64(keys.Rows))
	scale := min(warpSpread/widest*(1<<warpBits), math.MaxInt16/max(mat.Max(linear), -mat.Min(linear)))
	w, row := &warp{kernel.NewColumns(keys.Cols, keys.Cols), make([]int32, keys.Cols)}, make([]int16, keys.Cols)
	for i := range keys.Cols {
		offset := 0.0
		for j := range row {
			row[j] = int16(scale * linear.At(i, j))
			offset += float64(row[j]) * means[j]
		}
		w.rows.Set(i, row)
		w.offset[i] = int32(offset)
	}
	return w
}
