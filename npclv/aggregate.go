package npclv

import (
	"slices"

	"github.com/sketchd/sketchd/features"
)

// Aggregate names the ψ that joins two inputs.
type Aggregate string

// The aggregates. Those that mix two inputs work on each number and pixel, and put texts end to end.
const (
	Concat      Aggregate = "concat"
	Average     Aggregate = "avg"
	Minimum     Aggregate = "min"
	Maximum     Aggregate = "max"
	GreyAverage Aggregate = "gray-avg"
	// Conditional codes x given y: C(ψ) = C(y) + C(x | y).
	Conditional Aggregate = "conditional"
)

func (a Aggregate) mixes() bool { return a != Concat && a != Conditional }

// mix returns ψ(x, y) for an aggregate that mixes.
func (a Aggregate) mix(x, y *features.Input, shapes []features.Shape) *features.Input {
	mixed := &features.Input{Dense: mixValues(a, x.Dense, y.Dense)}
	for i := range x.Texts {
		mixed.Texts = append(mixed.Texts, slices.Concat(y.Texts[i], []byte(" "), x.Texts[i]))
	}
	for i, shape := range shapes {
		pixels := mixValues(a, x.Images[i], y.Images[i])
		if a == GreyAverage && shape.Channels == 3 {
			for rgb := range slices.Chunk(pixels, 3) {
				grey := features.Luma(rgb[0], rgb[1], rgb[2])
				rgb[0], rgb[1], rgb[2] = grey, grey, grey
			}
		}
		mixed.Images = append(mixed.Images, pixels)
	}
	return mixed
}

func mixValues[T int16 | byte](a Aggregate, x, y []T) []T {
	if len(x) != len(y) { // one is missing
		return slices.Concat(x, y)
	}
	mixed := make([]T, len(x))
	for i := range mixed {
		switch a {
		case Minimum:
			mixed[i] = min(x[i], y[i])
		case Maximum:
			mixed[i] = max(x[i], y[i])
		default:
			mixed[i] = T((int(x[i]) + int(y[i])) / 2)
		}
	}
	return mixed
}
