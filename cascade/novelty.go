package cascade

import (
	"gonum.org/v1/gonum/stat"

	"github.com/sketchd/sketchd/internal/kernel"
)

// novelty compares how a record resembles its best class with how held-out records resembled theirs.
type novelty struct{ mean, deviation [2]float64 }

func fitNovelty(examples []heldOut) (n novelty) {
	const fewest = 10
	n = novelty{[2]float64{0.8, 0.5}, [2]float64{0.3, 0.25}}
	for i := 0; i < 2 && len(examples) >= fewest; i++ {
		var values []float64
		for _, e := range examples {
			values = append(values, e.resemblance[i])
		}
		n.mean[i], n.deviation[i] = stat.MeanStdDev(values, nil)
		n.deviation[i] = max(n.deviation[i], 0.02)
	}
	return n
}

// of returns about the share of known records that are more familiar.
func (n *novelty) of(resemblance [2]float64) float64 {
	along, cosine := (n.mean[0]-resemblance[0])/n.deviation[0], (n.mean[1]-resemblance[1])/n.deviation[1]
	// A record far from all data may score anything along a discriminant, so the cosine alone can decide.
	z := max((3*along+cosine)/4, cosine-1)
	return 1 / (1 + kernel.Exp(min(-1.7*z, 100)))
}
