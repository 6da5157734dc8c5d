package features

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

// Fourier describes random Fourier features [cos, sin](ωᵀx) of Input.Dense. With ω ~ N(0, I/σ²), their
// inner product estimates the Gaussian kernel exp(−‖x − y‖²/2σ²) (Rahimi and Recht, 2007).
type Fourier struct {
	Size int `json:"size"`
	// Bandwidths are the values of σ, in standard deviations, which the frequencies take in turn.
	Bandwidths []float64 `json:"bandwidths"`
	// Solo frequencies each read one field, at SoloBandwidths. They resolve a sharp step in one number,
	// which a kernel over all fields smooths away.
	Solo           int       `json:"solo,omitempty"`
	SoloBandwidths []float64 `json:"solo_bandwidths,omitempty"`
	// Fine frequencies follow those, and each read one spiky number.
	Fine int `json:"fine,omitempty"`
	// Small features lie within ±31 in place of ±Amplitude, which halves the cost of their outer products.
	Small bool `json:"small,omitempty"`
}

var fineBandwidths = []float64{0.1, 0.005, 0.022, 0.047, 0.011, 0.069, 0.007, 0.033, 0.015}

func (f *Fourier) valid() bool {
	return f.Size == 0 || f.Size >= 2 && len(f.Bandwidths) > 0 && allPositive(f.Bandwidths) &&
		f.Solo >= 0 && f.Fine >= 0 && f.Fine <= f.Size/2-f.Solo &&
		(f.Solo == 0 || len(f.SoloBandwidths) > 0 && allPositive(f.SoloBandwidths))
}

// Vectors of up to this length are taken as so many separate numbers.
const shortVector = 32

type fourier struct {
	features    int
	length      int
	amplitude   int16
	frequencies *kernel.Columns
}

// soloRanges returns the ranges of Input.Dense that are one value each.
func soloRanges(slots []slot) (ranges [][2]int) {
	for _, s := range slots {
		switch {
		case s.Type == Number || s.Type == Category:
			ranges = append(ranges, [2]int{s.at, s.at + s.denseLength()})
		case s.Type == Vector && len(s.Center) <= shortVector:
			for i := range s.Center {
				ranges = append(ranges, [2]int{s.at + i, s.at + i + 1})
			}
		}
	}
	return ranges
}

func spikySlots(slots []slot) []slot {
	return slices.DeleteFunc(slices.Clone(slots), func(s slot) bool { return !s.Spiky })
}

func newFourier(spec *Spec, slots []slot, length int) *fourier {
	const phasePerRadian = (1 << kernel.PhaseBits) / (2 * math.Pi * Unit)
	f := &spec.Fourier
	b := &fourier{f.Size, length, Amplitude, kernel.NewColumns(f.Size/2, length)}
	if f.Small {
		b.amplitude = kernel.SmallAmplitude
	}
	random, frequencies, solo := stream(spec.Seed), make([][]int16, f.Size/2), soloRanges(slots)
	spiky := soloRanges(spikySlots(slots))
	for j := range frequencies {
		frequency := make([]int16, length)
		part, bandwidth := frequency, f.Bandwidths[j%len(f.Bandwidths)]
		if j < f.Solo && len(solo) > 0 {
			span := solo[j%len(solo)]
			part, bandwidth = frequency[span[0]:span[1]], f.SoloBandwidths[j/len(solo)%len(f.SoloBandwidths)]
		} else if k := j - f.Solo; k >= 0 && k < f.Fine && len(spiky) > 0 {
			part, bandwidth = frequency[spiky[k%len(spiky)][0]:][:1], fineBandwidths[k/len(spiky)%len(fineBandwidths)]
		}
		for i := range part {
			part[i] = int16(min(max(math.Round(random.normal()*phasePerRadian/bandwidth), -math.MaxInt16), math.MaxInt16))
		}
		frequencies[j] = frequency
	}
	// Side by side, those of one field let a product pass over the others.
	first := func(frequency []int16) int { return slices.IndexFunc(frequency, func(v int16) bool { return v != 0 }) }
	for _, kind := range [][][]int16{frequencies[:f.Solo], frequencies[f.Solo:][:f.Fine]} {
		slices.SortStableFunc(kind, func(a, b []int16) int { return first(a) - first(b) })
	}
	for j, frequency := range frequencies {
		b.frequencies.Set(j, frequency)
	}
	return b
}

func (b *fourier) size() int { return b.features }

func (b *fourier) apply(dst Rows, inputs []Input, s *scratch) {
	s.dense.Reset(len(inputs), b.length)
	for i := range inputs {
		copy(s.dense.Row(i), inputs[i].Dense)
	}
	b.frequencies.Project(&s.phases, s.dense) // an overflow drops only whole turns
	half := b.features / 2
	for i := range inputs {
		kernel.CosSin(dst.Row(i)[:half], dst.Row(i)[half:2*half], s.phases.Row(i), b.amplitude)
	}
}

func (b *fourier) keyLength() int { return min(b.length, 256) }

func (b *fourier) key(dst []int16, in *Input, _ []int16) { fold(dst, in.Dense, 0.25, keyLimit) }

// linear passes long vectors on as they are: the classes of an embedding are mostly linearly separable.
type linear struct {
	features int
	slots    []slot
}

func (f *Field) linearLength() int {
	if f.Type == Vector && len(f.Center) > shortVector {
		return len(f.Center)
	}
	return 0
}

func (b linear) size() int { return b.features }

func (b linear) apply(dst Rows, inputs []Input, s *scratch) {
	for i := range inputs {
		joined := s.dense.Data[:0]
		for _, slot := range b.slots {
			if length := slot.linearLength(); length > 0 {
				joined = append(joined, inputs[i].Dense[slot.at:][:length]...)
			}
		}
		if s.dense.Data = joined; len(joined) > 0 {
			fold(dst.Row(i), joined, 0.5, kernel.Amplitude)
		}
	}
}

func (linear) keyLength() int { return 0 }

func (linear) key([]int16, *Input, []int16) {}
