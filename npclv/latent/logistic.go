package latent

import (
	"math"

	"github.com/sketchd/sketchd/internal/kernel"
)

// logistic is a logistic distribution.
type logistic struct {
	mean, scale float64
	slope       float64 // of the scale, by the network's raw output
}

var standard = logistic{scale: 1}

// A byte b stands for the value b/128 − 1, in a bin of this width. The outer bins reach to infinity.
const binWidth = 1.0 / 128

func valueOf(b byte) float64 { return float64(b)*binWidth - 1 }

// The least scales keep a value's and a latent's distribution from collapsing within its bins.
const leastValueScale, leastLatentScale = binWidth / 16, 0.02

// logisticAt reads distribution i of a network's output.
func logisticAt(out []float32, i int, leastScale float64) logistic {
	slope := kernel.Exp(float64(min(out[2*i+1]-1, 4)))
	return logistic{float64(out[2*i]), leastScale + slope, slope}
}

// Beyond so many scales from the mean, a tail is exponential to the last bit.
const tailStart = 40

func (l logistic) cdf(x float64) float64 {
	return 1 / (1 + kernel.Exp(min((l.mean-x)/l.scale, tailStart)))
}

// cost returns −ln of the density at z, and its derivatives by the mean and the scale.
func (l logistic) cost(z float64) (nats, byMean, byScale float64) {
	u := (z - l.mean) / l.scale
	e := kernel.Exp(-math.Abs(u))
	tanh := math.Copysign((1-e)/(1+e), u)
	return math.Abs(u) + kernel.Log(l.scale*(1+e)*(1+e)), -tanh / l.scale, (1 - u*tanh) / l.scale
}

// binCost is cost for the bin of a byte. With its edges u scales above the mean and v below, the mass is
// (1 − e^(−u−v))·σ(u)·σ(v). The outer edge of an outer bin is infinitely far.
func (l logistic) binCost(b byte) (nats, byMean, byScale float64) {
	inverse := 1 / l.scale
	u := (valueOf(b) + binWidth/2 - l.mean) * inverse
	v := binWidth*inverse - u
	var inward float64 // a bin far out is moved to the start of the tail, and pays for the way
	if u < -tailStart && b < 255 {
		inward = -tailStart - u
	} else if v < -tailStart && b > 0 {
		inward = tailStart + v
	}
	var above, below float64 // the odds of lying beyond each edge
	if b < 255 {
		above = kernel.Exp(-u - inward)
	}
	if b > 0 {
		below = kernel.Exp(inward - v)
	}
	both := above * below
	overAbove, overBelow, overBoth := 1/(1+above), 1/(1+below), 1/(1-both)
	above, below = above*overAbove, below*overBelow
	nats = math.Abs(inward) - kernel.Log((1-both)*overAbove*overBelow)
	return nats, (above - below) * inverse, (u*above + v*below + (u+v)*both*overBoth) * inverse
}
