package kernel

import "math"

// Exp and Log take the leading bits from tables, and the rest from a short series. They cost a fifth of math's.
const (
	tableBits    = 8
	tableSize    = 1 << tableBits
	mantissaBits = 52
)

var powers, logs = func() (powers [tableSize]uint64, logs [tableSize]struct{ inverse, log float64 }) {
	for i := range tableSize {
		powers[i] = math.Float64bits(math.Exp2(float64(i) / tableSize))
		centre := 1 + (float64(i)+0.5)/tableSize
		logs[i].inverse, logs[i].log = 1/centre, math.Log(centre)
	}
	return powers, logs
}()

// Exp returns eˣ within a part in 10¹², for x up to 700. Below −700 it returns 0.
func Exp(x float64) float64 {
	const step, rounder = math.Ln2 / tableSize, 3 << (mantissaBits - 1) // adding that leaves a whole number in the last bits
	if x < -700 {
		return 0
	}
	steps := x*(1/step) + rounder
	k, r := math.Float64bits(steps), x-(steps-rounder)*step
	return math.Float64frombits(powers[k%tableSize]+k>>tableBits<<mantissaBits) * (1 + r + r*r*(1.0/2+r*(1.0/6)))
}

// Log returns ln x within 10⁻¹¹, for a positive, normal x. It keeps a NaN.
func Log(x float64) float64 {
	const one = 1023 << mantissaBits
	bits := math.Float64bits(x)
	entry := &logs[bits>>(mantissaBits-tableBits)%tableSize]
	r := math.Float64frombits(bits&(1<<mantissaBits-1)|one)*entry.inverse - 1 + (x - x)
	return float64(int64(bits-one)>>mantissaBits)*math.Ln2 + entry.log + r + r*r*(r*(1.0/3)-1.0/2)
}
