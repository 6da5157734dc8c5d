package sketch

import (
	"math"

	"github.com/sketchd/sketchd/internal/kernel"
)

// Sharpness guesses, from the sums alone, the factor that turns the scores into calibrated logits.
//
// If the features were Gaussian it would be 1. Their tails are heavier, and in measurements on tables, text and
// images a lead of Δ at a class's mean was worth about 2.7·ln(1 + Δ/2.7) nats. Few vectors earn less.
func (h *Head) Sharpness() float64 {
	const bend, meanRuleNats = 2.7, 3
	classes, lead := len(h.Labels), 1e-9
	if classes < 2 {
		return 1
	}
	gram := kernel.NewMatrix[float32](classes, classes)
	kernel.AddProduct(gram, 1, h.offsets, h.solved.T())
	for c := range classes {
		least := math.Inf(1)
		for k := range classes {
			if k != c {
				least = min(least, math.Abs(float64(gram.Row(c)[c]-2*gram.Row(c)[k]+gram.Row(k)[k]))/2)
			}
		}
		lead += h.Prior(c) * least
	}
	nats := bend * math.Log1p(lead/bend)
	if h.factor == nil {
		nats = meanRuleNats
	}
	return min(nats, 1.5*math.Log(float64(max(h.Total, 2)))) / lead
}

// Calibration says how Head.Sharpness proved on held-out records. It carries over to other heads on like data.
type Calibration struct {
	// LogRatio is 1000·ln of the measured sharpness over the guessed one.
	LogRatio int `json:"log_ratio"`
	Records  int `json:"records"`
}

// NewCalibration compares a measured sharpness with a head's guess.
func NewCalibration(h *Head, measured float64, records int) Calibration {
	if len(h.Labels) < 2 || h.factor == nil {
		return Calibration{}
	}
	return Calibration{int(min(max(1000*math.Log(measured/h.Sharpness()), -maxLogRatio), maxLogRatio)), records}
}

const maxLogRatio = 2000

// Valid reports whether NewCalibration could have given c.
func (c Calibration) Valid() bool {
	return c.LogRatio >= -maxLogRatio && c.LogRatio <= maxLogRatio && c.Records >= 0 && c.Records < 1<<20
}

// Correction returns the factor that the calibrations put on Head.Sharpness.
func Correction(calibrations []Calibration) float64 {
	sum, records := 0.0, 100.0 // the guess itself counts as so many
	for _, c := range calibrations {
		sum, records = sum+float64(c.LogRatio*c.Records)/1000, records+float64(c.Records)
	}
	return math.Exp(sum / records)
}
