package spread

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

type edge struct {
	to     int32
	weight float32
}

// graph is D^(−1/2)·W·D^(−1/2), where W joins each record with its nearest.
type graph [][]edge

const neighbours = 7

// newGraph measures angles between half-whitened points, so that neither the widest components nor the noise
// in the narrowest decide.
func newGraph(e *embedding) graph {
	const length = 1 << 14
	n, width := e.points.Rows, e.points.Cols
	negated, columns := kernel.NewMatrix[int16](n, width), kernel.NewColumns(n, width)
	gains, scaled := make([]float64, width), make([]float64, width)
	for j, variance := range e.variances {
		gains[j] = math.Pow(variance+e.noise/10, -0.25)
	}
	for i := range n {
		squares, row := 1e-9, negated.Row(i)
		for j, v := range e.points.Row(i) {
			scaled[j] = float64(v) * gains[j]
			squares += scaled[j] * scaled[j]
		}
		for j := range row {
			row[j] = int16(scaled[j] * length / math.Sqrt(squares))
		}
		columns.Set(i, row)
		for j := range row {
			row[j] = -row[j]
		}
	}
	nearest := make(graph, n)
	parallel.Chunks(n, 16*kernel.TileRows, func(lo, hi int) {
		var products kernel.Matrix[int32]
		var found []kernel.Neighbour
		var searcher kernel.Searcher
		columns.Project(&products, negated.Slice(lo, hi, 0, width))
		for i := lo; i < hi; i++ {
			products.Row(i - lo)[i] = math.MaxInt32
			found = searcher.Least(found[:0], products.Row(i-lo), neighbours)
			reach := float64(length*length+found[len(found)-1].Distance) + 1
			for _, f := range found {
				nearest[i] = append(nearest[i], edge{int32(f.Index), float32(math.Exp(-4 * float64(length*length+f.Distance) / reach))})
			}
		}
	})
	return symmetric(nearest)
}

func symmetric(nearest graph) graph {
	g, degrees := make(graph, len(nearest)), make([]float64, len(nearest))
	for i, edges := range nearest {
		for _, e := range edges {
			g[i], g[e.to] = append(g[i], e), append(g[e.to], edge{int32(i), e.weight})
			degrees[i] += float64(e.weight)
			degrees[e.to] += float64(e.weight)
		}
	}
	for i, edges := range g {
		for k, e := range edges {
			edges[k].weight /= float32(math.Sqrt(degrees[i] * degrees[e.to]))
		}
	}
	return g
}

// diffuse returns about (I − αS)⁻¹·sources (Zhou et al., 2004), by Richardson's iteration with momentum.
func (g graph) diffuse(sources floats, alpha float64) floats {
	root := math.Sqrt(1 - alpha*alpha)
	momentum, width := float32((1-root)/(1+root)), kernel.RoundUp(sources.Cols, kernel.Lanes)
	current, previous := sources, sources
	current.Data, previous.Data = slices.Clone(sources.Data), slices.Clone(sources.Data)
	padded := func(m floats, i int) []float32 { return m.Data[i*m.RowStride:][:width] }
	for range int(3 / math.Sqrt(1-alpha)) {
		parallel.Chunks(len(g), 1024, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				next := padded(previous, i)
				kernel.Scale(next, -momentum)
				kernel.AddScaled(next, padded(sources, i), 1+momentum)
				for _, e := range g[i] {
					kernel.AddScaled(next, padded(current, int(e.to)), (1+momentum)*float32(alpha)*e.weight)
				}
			}
		})
		current, previous = previous, current
	}
	return current
}
