package features

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/internal/parallel"
)

type floats = kernel.Matrix[float32]

// learnFilters returns the centroids of whitened patches (Coates and Ng, 2012), scaled so that their responses
// have unit variance. A centroid of few patches would show them, so it is replaced by noise.
func learnFilters(images [][]byte, shape Shape, count int, random *stream) (filters [][]int16, units []int) {
	patches := samplePatches(images, shape, random)
	whitening, white := whiten(patches), kernel.NewMatrix[float32](patches.Rows, patches.Cols)
	kernel.AddProduct(white, 1, patches, whitening)
	weights, responses := kernel.NewMatrix[float32](count, patches.Cols), kernel.NewMatrix[float32](count, patches.Rows)
	rounds := 10
	if len(images) < 100 {
		rounds = 0
	}
	kernel.AddProduct(weights, 1, centroids(white, count, rounds, random), whitening)
	for j := range count {
		center(weights.Row(j))
	}
	kernel.AddProduct(responses, 1, weights, patches.T())
	for j := range count {
		// The floor keeps a filter finite when the sample is blank or empty.
		deviation := max(length(responses.Row(j))/math.Sqrt(float64(max(patches.Rows, 1))), length(weights.Row(j))/8)
		kernel.Scale(weights.Row(j), float32(1/deviation))
		filter, unit := roundFilter(weights.Row(j))
		filters, units = append(filters, filter), append(units, unit)
	}
	return filters, units
}

// roundFilter rounds the weights as finely as the limit on their sizes allows. It rounds their running sums, so that
// those still end at 0, and the errors of neighbouring pixels cancel.
func roundFilter(weights []float32) (filter []int16, unit int) {
	filter = make([]int16, len(weights))
	for unit = int(min(kernel.FilterSum/length(weights), maxFilterUnit)); unit > 0; unit-- {
		sum := 0.0
		for k, w := range weights {
			before := math.Round(sum)
			sum += float64(w) * float64(unit)
			filter[k] = int16(math.Round(sum) - before)
		}
		if isBalanced(filter) {
			break
		}
	}
	return filter, unit
}

// samplePatches returns random patches, each less its mean and over its contrast.
func samplePatches(images [][]byte, shape Shape, random *stream) floats {
	run, stride := patchSide*shape.Channels, shape.Width*shape.Channels
	patches := kernel.NewMatrix[float32](min(40*len(images), 40_000), patchSide*run)
	for i := range patches.Rows {
		origin := random.below(shape.Height-patchSide+1)*stride + random.below(shape.Width-patchSide+1)*shape.Channels
		patch := patches.Row(i)
		for k := range patch {
			patch[k] = float32(images[i%len(images)][origin+k/run*stride+k%run])
		}
		center(patch)
		kernel.Scale(patch, float32(1/math.Sqrt(math.Pow(length(patch), 2)/float64(len(patch))+contrastFloor)))
	}
	return patches
}

// whiten returns (Σ + εI)^(−1/2), Σ being the patches' second moment.
func whiten(patches floats) floats {
	const epsilon = 0.4
	n := patches.Cols
	moment := kernel.NewMatrix[float32](n, n)
	kernel.AddProduct(moment, 1/float32(patches.Rows), patches.T(), patches)
	symmetric := mat.NewSymDense(n, kernel.Float64s(moment))
	for i := range n {
		symmetric.SetSym(i, i, symmetric.At(i, i)+epsilon)
	}
	var root mat.SymDense
	must.Have(0, root.PowPSD(symmetric, -0.5)) // ε makes it positive definite
	for i := range n {
		for j := range n {
			moment.Row(i)[j] = float32(root.At(i, j))
		}
	}
	return moment
}

// centroids runs spherical k-means in which a direction and its opposite are one.
func centroids(points floats, count, rounds int, random *stream) floats {
	const fewest = 20
	centers, members := kernel.NewMatrix[float32](count, points.Cols), make([]int, count)
	var products floats
	nearest := make([]int, points.Rows)
	for round := 0; ; round++ {
		for j := range count {
			row := centers.Row(j)
			if members[j] < fewest {
				for k := range row {
					row[k] = float32(random.normal())
				}
			}
			kernel.Scale(row, float32(1/length(row)))
		}
		if round == rounds {
			return centers
		}
		products.Reset(points.Rows, count)
		kernel.AddProduct(products, 1, points, centers.T())
		clear(members)
		parallel.Chunks(points.Rows, 1024, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				var largest float32
				for j, v := range products.Row(i) {
					if v*v > largest {
						nearest[i], largest = j, v*v
					}
				}
			}
		})
		for i, j := range nearest {
			if product := products.Row(i)[j]; product != 0 {
				kernel.AddScaled(centers.Row(j), points.Row(i), product)
				members[j]++
			}
		}
	}
}

func center(v []float32) {
	var sum float32
	for _, x := range v {
		sum += x
	}
	for i := range v {
		v[i] -= sum / float32(len(v))
	}
}

func length(v []float32) float64 {
	var sum float64
	for _, x := range v {
		sum += float64(x) * float64(x)
	}
	return math.Sqrt(sum)
}
