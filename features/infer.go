package features

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/record"
)

// Kind restricts a spec to one feature map.
type Kind string

// The kinds of spec. Auto gives each field the map for its type.
const (
	Auto    Kind = "auto"
	RFF     Kind = "rff"
	CNNOnly Kind = "cnn"
	NGrams  Kind = "text"
)

// Options steers Infer. Its zero value is the default.
type Options struct {
	Kind Kind
	// Size is the number of features; 0 chooses it from the fields.
	Size int
	// SizeLimit, if not 0, caps the size however it was chosen.
	SizeLimit int
	Seed      uint64
	// Types overrides what is inferred for the fields that it names.
	Types map[string]Type
	// Custom adds registered feature maps, beyond Size.
	Custom []Custom
}

// Infer makes a spec from a sample of records. Labels play no part.
func Infer(sample []*record.Record, options Options) (*Spec, error) {
	spec := &Spec{Version: Version, Seed: options.Seed}
	columns := gather(sample, options.Types)
	fields, reasons := make([]Field, len(columns)), make([]string, len(columns))
	parallel.Each(len(columns), func(i int) { fields[i], reasons[i] = columns[i].describe(options, len(sample)) })
	for i, reason := range reasons {
		if reason == "" {
			spec.Fields = append(spec.Fields, fields[i])
		} else if len(spec.LeftOut) < MaxFields {
			spec.LeftOut = append(spec.LeftOut, LeftOut{columns[i].name, reason})
		}
	}
	if len(spec.Fields) == 0 {
		if len(spec.LeftOut) > 0 {
			left := spec.LeftOut[0]
			return nil, fmt.Errorf("%w: %q is left out (%s); set fields.%s to a type to use it", ErrNoUsableField, left.Name, left.Reason, left.Name)
		}
		return nil, ErrNoUsableField
	}
	if err := spec.share(options); err != nil {
		return nil, err
	}
	spec.fit(sample)
	spec.Custom = options.Custom
	spec.Fourier.Small = spec.Fourier.Size == spec.Size() // beside other features it would save nothing
	return spec, spec.check()
}

// gather returns the fields in the order of their names.
func gather(sample []*record.Record, named map[string]Type) []*column {
	var columns []*column
	byName := map[string]*column{}
	find := func(name string) *column {
		if byName[name] == nil {
			byName[name] = &column{name: name}
			columns = append(columns, byName[name])
		}
		return byName[name]
	}
	for _, r := range sample {
		for i := range r.Fields {
			c := find(string(r.Fields[i].Name))
			c.values = append(c.values, &r.Fields[i])
		}
	}
	for name := range named {
		find(name)
	}
	slices.SortFunc(columns, func(a, b *column) int {
		return cmp.Or(cmp.Compare(foldName(a.name), foldName(b.name)), cmp.Compare(a.name, b.name))
	})
	// The commonest fields are kept, so that one record with thousands cannot crowd out the rest.
	byUse := slices.Clone(columns)
	slices.SortStableFunc(byUse, func(a, b *column) int { return cmp.Compare(len(b.values), len(a.values)) })
	for rank, c := range byUse {
		c.surplus = rank >= MaxFields
	}
	return columns
}

// So many filters tell left from right. Further ones do not, since a photo's class seldom depends on it.
const plainFilters = 96

// share divides the features among the blocks.
func (s *Spec) share(options Options) error {
	var sizes []*int
	want := func(size *int, n int) {
		if n > 0 && *size == 0 {
			sizes = append(sizes, size)
		}
		*size = max(*size, n)
	}
	long := 0
	for i := range s.Fields {
		switch f := &s.Fields[i]; f.Type {
		case Text:
			want(&s.TextSize, 2048)
		case Image:
			want(&f.CNN.Size, 2*plainFilters*4*4)
		default:
			long += f.linearLength()
			want(&s.Fourier.Size, 1024)
			want(&s.LinearSize, min(long, 1024))
		}
	}
	wanted := s.Size()
	total := cmp.Or(options.Size, min(wanted, 4096))
	total = min(total, cmp.Or(options.SizeLimit, total))
	rest := total
	for _, size := range sizes[1:] {
		*size = *size * total / wanted
		rest -= *size
	}
	*sizes[0] = rest
	if slices.ContainsFunc(sizes, func(size *int) bool { return *size < 2 && size != &s.LinearSize }) {
		return errors.New("features.size is too small for these fields")
	}
	return nil
}

// fit sets the bandwidths and the filters.
func (s *Spec) fit(sample []*record.Record) {
	encoder, random := newEncoder(s), stream(s.Seed+1)
	inputs := encoder.encodeAll(sample)
	if s.Fourier.Size > 0 {
		// A narrow kernel on categories only tells whether all of them match, so they widen it. Under a still wider
		// one, what they say together would be lost in rounding.
		categories := slices.DeleteFunc(slices.Clone(s.Fields), func(f Field) bool { return f.Type != Category })
		median := medianDistance(inputs, &random) * min(1+3*float64(len(categories))/float64(len(s.Fields)), 2.75)
		for i := range 8 {
			s.Fourier.Bandwidths = append(s.Fourier.Bandwidths, short(median*math.Pow(0.35, float64(i)/7)))
		}
		if solo := len(soloRanges(encoder.slots)); solo > 0 {
			s.Fourier.Solo = min(s.Fourier.Size/8, 32*solo)
			s.Fourier.Fine = min(s.Fourier.Size/8, 64*len(spikySlots(encoder.slots)))
			s.Fourier.SoloBandwidths = []float64{1, 0.5, 0.25, 0.125, 0.7, 0.06, 0.35, 0.03}
		}
	}
	for _, slot := range encoder.slots {
		if slot.Type != Image {
			continue
		}
		var images [][]byte
		for _, in := range inputs {
			if len(in.Images[slot.at]) > 0 {
				images = append(images, in.Images[slot.at])
			}
		}
		cnn := &slot.CNN
		cnn.Grid = min(4, maxGrid(slot.Shape))
		for cnn.Grid > 1 && cnn.Size < 2*24*cnn.Grid*cnn.Grid {
			cnn.Grid--
		}
		cnn.Filters, cnn.Units = learnFilters(images, slot.Shape, cnn.Size/(2*cnn.Grid*cnn.Grid), &random)
		cnn.Mirrored = max(len(cnn.Filters)-plainFilters, 0)
	}
}

// medianDistance returns the usual distance between two inputs that differ, in standard deviations.
func medianDistance(inputs []Input, random *stream) float64 {
	distances := []float64{1}
	for range min(len(inputs)*len(inputs), 2000) {
		a, b, sum := inputs[random.below(len(inputs))].Dense, inputs[random.below(len(inputs))].Dense, 0.0
		for i := range a {
			sum += float64(a[i]-b[i]) * float64(a[i]-b[i])
		}
		if sum > 0 {
			distances = append(distances, math.Sqrt(sum)/Unit)
		}
	}
	return max(median(distances), 1)
}
