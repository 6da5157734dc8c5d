package latent

import "github.com/sketchd/sketchd/internal/kernel"

type floats = kernel.Matrix[float32]

// grid is the shape of a layer's values for one record: rows of places, their channels side by side.
type grid struct{ width, height, channels int }

func (g grid) places() int { return g.width * g.height }
func (g grid) size() int   { return g.places() * g.channels }

func matrix(data []float32, cols int) floats {
	return floats{Data: data, Rows: len(data) / cols, Cols: cols, RowStride: cols, ColStride: 1}
}

// zeros returns n zeros, in s's memory where that suffices.
func zeros(s []float32, n int) []float32 {
	s = kernel.Grow(s, n)
	clear(s)
	return s
}

// layer is a convolution from a fine grid to a coarse one, or its transpose. With one place it is dense.
type layer struct {
	fine, coarse grid
	side, stride int
	transposed   bool
	rectified    bool
	at           int // where its weights, and then its biases, lie among the parameters
}

func convolution(in grid, side, stride, channels int) layer {
	return layer{fine: in, coarse: grid{(in.width + stride - 1) / stride, (in.height + stride - 1) / stride, channels}, side: side, stride: stride}
}

func deconvolution(in, out grid) layer {
	return layer{fine: out, coarse: in, side: 4, stride: 2, transposed: true}
}

func dense(in, out int) layer { return convolution(grid{1, 1, in}, 1, 1, out) }

func (l *layer) in() grid {
	if l.transposed {
		return l.coarse
	}
	return l.fine
}

func (l *layer) out() grid {
	if l.transposed {
		return l.fine
	}
	return l.coarse
}

func (l *layer) patchSize() int { return l.side * l.side * l.fine.channels }

// split returns the layer's part of the parameters or of their gradient.
func (l *layer) split(all []float32) (weights floats, biases []float32) {
	n := l.patchSize() * l.coarse.channels
	return matrix(all[l.at:][:n], l.coarse.channels), all[l.at+n:][:l.out().channels]
}

// eachRun pairs each row of each patch with the values of the fine grid that it covers.
func (l *layer) eachRun(patches, fine []float32, use func(patch, fine []float32)) {
	pad, channels, at := (l.side-1)/2, l.fine.channels, 0
	for ; len(fine) > 0; fine = fine[l.fine.size():] {
		for y := range l.coarse.height {
			for x := range l.coarse.width {
				left := x*l.stride - pad
				from, to := max(left, 0), min(left+l.side, l.fine.width)
				for row := y*l.stride - pad; row < y*l.stride-pad+l.side; row, at = row+1, at+l.side*channels {
					if row >= 0 && row < l.fine.height {
						n := (to - from) * channels
						use(patches[at+(from-left)*channels:][:n], fine[(row*l.fine.width+from)*channels:][:n])
					}
				}
			}
		}
	}
}

// gather returns one patch a row.
func (l *layer) gather(buffer *[]float32, fine []float32) floats {
	if l.side == 1 {
		return matrix(fine, l.patchSize())
	}
	*buffer = zeros(*buffer, len(fine)/l.fine.size()*l.coarse.places()*l.patchSize())
	l.eachRun(*buffer, fine, func(patch, fine []float32) { copy(patch, fine) })
	return matrix(*buffer, l.patchSize())
}

// scatter adds coarse·weightsᵀ, which is one patch a row, to the fine grid.
func (l *layer) scatter(fine []float32, buffer *[]float32, coarse, weights floats) {
	*buffer = zeros(*buffer, coarse.Rows*l.patchSize())
	kernel.AddProduct(matrix(*buffer, l.patchSize()), 1, coarse, weights.T())
	l.eachRun(*buffer, fine, func(patch, fine []float32) { kernel.AddScaled(fine, patch, 1) })
}

// trace is what one pass through a layer leaves for the pass back.
type trace struct {
	in, out, patches, gradient []float32
}

// leak is the slope of the rectifier below zero.
const leak = 0.1

func (l *layer) forward(t *trace, parameters, in []float32) []float32 {
	weights, biases := l.split(parameters)
	t.in, t.out = in, kernel.Grow(t.out, len(in)/l.in().size()*l.out().size())
	for filled := copy(t.out, biases); filled < len(t.out); filled *= 2 {
		copy(t.out[filled:], t.out[:filled])
	}
	if l.transposed {
		l.scatter(t.out, &t.patches, matrix(in, l.coarse.channels), weights)
	} else {
		kernel.AddProduct(matrix(t.out, l.coarse.channels), 1, l.gather(&t.patches, in), weights)
	}
	if l.rectified {
		kernel.Leak(t.out, t.out, leak)
	}
	return t.out
}

// backward adds to the parameters' gradient, given the output's, which it changes. If wanted, it returns the input's.
func (l *layer) backward(t *trace, parameters, gradient, outGradient []float32, wanted bool) []float32 {
	weights, _ := l.split(parameters)
	weightGradient, biasGradient := l.split(gradient)
	if l.rectified {
		kernel.Leak(outGradient, t.out, leak)
	}
	for at := 0; at < len(outGradient); at += len(biasGradient) {
		kernel.AddScaled(biasGradient, outGradient[at:][:len(biasGradient)], 1)
	}
	t.gradient = zeros(t.gradient, len(t.in))
	if l.transposed {
		patches := l.gather(&t.patches, outGradient)
		kernel.AddProduct(weightGradient, 1, patches.T(), matrix(t.in, l.coarse.channels))
		kernel.AddProduct(matrix(t.gradient, l.coarse.channels), 1, patches, weights)
		return t.gradient
	}
	patches, coarse := t.patches, matrix(outGradient, l.coarse.channels)
	if l.side == 1 {
		patches = t.in
	}
	kernel.AddProduct(weightGradient, 1, matrix(patches, l.patchSize()).T(), coarse)
	if wanted {
		l.scatter(t.gradient, &t.patches, coarse, weights)
	}
	return t.gradient
}

// network is layers in a row. It gives a mean and a raw scale, side by side, for each value that it predicts.
type network []layer

func (n network) forward(traces *[]trace, parameters, values []float32) []float32 {
	*traces = kernel.Grow(*traces, len(n))
	for i := range n {
		values = n[i].forward(&(*traces)[i], parameters, values)
	}
	return values
}

func (n network) backward(traces []trace, parameters, gradient, outGradient []float32, wanted bool) []float32 {
	for i := len(n) - 1; i >= 0; i-- {
		outGradient = n[i].backward(&traces[i], parameters, gradient, outGradient, wanted || i > 0)
	}
	return outGradient
}
