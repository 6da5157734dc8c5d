package npclv

import "github.com/sketchd/sketchd/internal/kernel"

// planeReferences of a shortlist span its plane.
const planeReferences = 6

// distanceToPlane returns the squared distance of a query from the best mixture of its nearest references, where
// uneven mixtures pay a price (Vincent and Bengio, 2002). With G the Gram matrix of the references as seen from the
// query, plus that price on its diagonal, it is 1/(1ᵀG⁻¹1). It is given the references' distances from each other.
func distanceToPlane(near []kernel.Neighbour, mutual [][kernel.Lanes]int32) float64 {
	const price, floor = 0.3, 64
	var g [planeReferences][planeReferences]float64
	var ones [planeReferences]float64
	n := min(len(near), planeReferences)
	for i := range n {
		for j := range i {
			g[i][j] = (float64(near[i].Distance) + float64(near[j].Distance) - float64(mutual[i][j])) / 2
		}
		g[i][i], ones[i] = (1+price)*float64(near[i].Distance)+floor, 1
	}
	sum := 0.0
	for j := range n { // Gaussian elimination
		inverse := 1 / g[j][j]
		sum += ones[j] * ones[j] * inverse
		for i := j + 1; i < n; i++ {
			factor := g[i][j] * inverse
			ones[i] -= factor * ones[j]
			for k := j + 1; k <= i; k++ {
				g[i][k] -= factor * g[k][j]
			}
		}
	}
	return 1 / sum
}
