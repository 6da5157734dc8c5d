package latent

import "math"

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
	slope := math.Exp(min(float64(out[2*i+1])-1, 4))
	return logistic{float64(out[2*i]), leastScale + slope, slope}
}

func sigmoid(u float64) float64 { return 1 / (1 + math.Exp(-u)) }

func (l logistic) cdf(x float64) float64 { return sigmoid((x - l.mean) / l.scale) }

// cost returns −ln of the density at z, and its derivatives by the mean and the scale.
func (l logistic) cost(z float64) (nats, byMean, byScale float64) {
	u := (z - l.mean) / l.scale
	e := math.Exp(-math.Abs(u))
	tanh := math.Copysign((1-e)/(1+e), u)
	return math.Abs(u) + math.Log(l.scale*(1+e)*(1+e)), -tanh / l.scale, (1 - u*tanh) / l.scale
}

// binCost is cost for the bin of a byte. With its edges at u and v, in scales from the mean, the mass is
// σ(v) − σ(u) = σ(v)·σ(−u)·(1 − e^(u−v)), and an outer bin keeps one factor.
func (l logistic) binCost(b byte) (nats, byMean, byScale float64) {
	inverse, mass := 1/l.scale, 1.0
	factor := func(edge, sign float64) {
		t := sign * (edge - l.mean) * inverse
		e := math.Exp(-math.Abs(t))
		rest := e / (1 + e) // σ(−t)
		if mass *= 1 - rest; t < 0 {
			nats, rest = nats-t, 1-rest
		}
		byMean, byScale = byMean+sign*rest*inverse, byScale+t*rest*inverse
	}
	if b < 255 {
		factor(valueOf(b)+binWidth/2, 1)
	}
	if b > 0 {
		factor(valueOf(b)-binWidth/2, -1)
	}
	if b > 0 && b < 255 {
		e := math.Exp(-binWidth * inverse)
		mass, byScale = mass*(1-e), byScale+binWidth*inverse*inverse*e/(1-e)
	}
	return nats - math.Log(mass), byMean, byScale
}
