package kernel

import "github.com/sketchd/sketchd/internal/parallel"

const (
	gramSteps = GramRows / 2
	// tileSmall sums so many steps in 16 bits. Its left factor must not be negative, so that is raised by smallOffset.
	smallSteps  = 8
	smallOffset = SmallAmplitude + 1
	everyByte   = 0x0101010101010101
)

// denseVectors holds vectors whose elements take 8 or 16 bits. Word (k, j) is element j of four or two in a row.
type denseVectors struct {
	bits, count int
	words       words // made on first use
}

func (d *denseVectors) add(f []int16) (full bool) {
	if d.words.Rows == 0 {
		d.words.Reset(gramSteps, len(f))
	}
	row, bulk := d.words.Row(d.count*d.bits/32), len(f)&^(Lanes-1)
	if d.count*d.bits%32 == 0 {
		clear(row) // for the sake of new pages, as in Reset
	}
	if bulk > 0 {
		active.shiftIn(row[:bulk], f, d.bits)
	}
	shiftInPortable(row[bulk:], f[bulk:], d.bits)
	d.count++
	return d.count*d.bits == 32*gramSteps
}

func (d *denseVectors) flush(triangle []int64, columns *words) {
	if d.count == 0 {
		return
	}
	n := d.words.Cols
	for zeros := make([]int16, n); d.count*d.bits%(32*smallSteps) != 0; {
		d.add(zeros)
	}
	if columns.Rows == 0 {
		columns.Reset(n+1, gramSteps)
	}
	steps := d.count * d.bits / 32
	left, tile := columns.Slice(0, n+1, 0, steps), active.tileInt
	transpose(left.Slice(0, n, 0, steps), d.words.Slice(0, steps, 0, n))
	// The last row is zeros, so its products are what raising adds to those of every row.
	if clear(left.Row(n)); d.bits == 8 {
		tile = active.tileSmall
		raise(left)
	}
	d.count = 0
	// Blocks further right are taller, so they go first.
	parallel.Chunks(n, blockCols, func(lo, hi int) {
		j0, j1 := n-hi, n-lo
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		w.right.pack(d.words.Slice(0, steps, j0, j1))
		w.sums.Reset(1, j1-j0)
		w.multiply(tile, wordsOf(w.sums), left.Slice(n, n+1, 0, steps), w.right, whole)
		var start [blockCols]int32
		for j, excess := range w.sums.Row(0) {
			start[j] = -excess
		}
		for i0 := 0; i0 < j1; i0 += TileRows {
			i1 := min(i0+TileRows, j1)
			w.sums.Reshape(i1-i0, j1-j0)
			part := func(i int) []int64 { return TriangleRow(triangle, n, i)[max(j0-i, 0) : j1-i] }
			for i := i0; i < i1; i++ {
				active.prefetch(part(i)) // it arrives during the product
				copy(w.sums.Row(i-i0), start[:])
			}
			w.multiply(tile, wordsOf(w.sums), left.Slice(i0, i1, 0, steps), w.right, j0-i0)
			for i := i0; i < i1; i++ {
				widen(part(i), w.sums.Row(i - i0)[max(i-j0, 0):])
			}
		}
	})
}

// raise adds smallOffset to each byte, which lies within ±SmallAmplitude.
func raise(a words) {
	for i := range a.Rows {
		row := cast[uint64](a.Row(i))
		for k, word := range row {
			row[k] = (word ^ smallOffset*everyByte) & ((2*smallOffset - 1) * everyByte)
		}
	}
}
