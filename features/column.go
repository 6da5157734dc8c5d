package features

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/sketchd/sketchd/record"
)

// column is the values that one field has in a sample.
type column struct {
	name    string
	values  []*record.Field
	surplus bool // too many other fields are commoner
}

// share returns the part of the values for which test holds.
func (c *column) share(test func(*record.Field) bool) float64 {
	n := 0
	for _, v := range c.values {
		if test(v) {
			n++
		}
	}
	return float64(n) / float64(max(len(c.values), 1))
}

func (c *column) distinct() int {
	seen := map[string]bool{}
	for _, v := range c.values {
		seen[string(v.Bytes)] = true
	}
	return len(seen)
}

// describe returns the column's field in a sample of so many records, or the reason to leave it out.
func (c *column) describe(options Options, records int) (f Field, reason string) {
	c.values = slices.DeleteFunc(c.values, func(v *record.Field) bool { return v.Kind == record.String && record.IsMissing(v.Bytes) })
	f = Field{Name: c.name, Type: options.Types[c.name]}
	switch {
	case f.Type == Ignore:
		return f, "set to ignore"
	case f.Type != "":
	case len(c.values) == 0:
		return f, "always missing"
	case c.surplus:
		return f, "too many fields"
	default:
		f.Type = c.inferType()
		if reason := c.identifies(f.Type); reason != "" {
			return f, reason
		}
	}
	if !c.fitKind(&f, options.Kind) {
		return f, "not read by features.kind=" + string(options.Kind)
	}
	switch f.Type {
	case Number:
		var numbers []float64
		for _, v := range c.values {
			if number, ok := numberOf(v); ok {
				numbers = append(numbers, number)
			}
		}
		f.Spiky = isSpiky(numbers)
		center, scale, _ := standardise(numbers)
		f.Center, f.Scale, f.Gaps = []float64{center}, []float64{scale}, len(numbers) < records
	case Vector:
		reason = c.describeVector(&f)
	case Text:
		total := 0
		for _, v := range c.values {
			total += min(len(v.Bytes), MaxTextBytes)
		}
		f.Length = total / max(len(c.values), 1) &^ 255
	case Image:
		if f.Shape = c.shape(); f.Shape == (Shape{}) {
			reason = "no image could be read"
		}
	default:
	}
	return f, reason
}

func (c *column) inferType() Type {
	isNumber := func(v *record.Field) bool { _, ok := numberOf(v); return ok }
	leadingZero := func(v *record.Field) bool { return len(v.Bytes) > 1 && v.Bytes[0] == '0' && v.Bytes[1]-'0' < 10 }
	// A few stray values do not change a type, but codes mixed with numbers do.
	gaps := c.share(func(v *record.Field) bool { return v.Kind == record.String && record.IsMissingNumber(v.Bytes) })
	strays := math.Round((1 - gaps - c.share(isNumber)) * float64(len(c.values)))
	switch {
	case c.share((*record.Field).LooksLikeImage) > 0.5:
		return Image
	case c.share(func(v *record.Field) bool { return v.Kind == record.Vector }) > 0.5:
		return Vector
	case c.share(func(v *record.Field) bool { return v.Kind == record.Words }) > 0.5:
		return Text
	case strays <= max(2, 0.02*float64(len(c.values))) && c.share(isNumber) > max(0.7*(1-gaps), 0.1):
		if c.share(leadingZero) > 0.02 {
			return Category
		}
		return Number
	}
	// Sentences are text however often they recur. Shorter strings are text if they are mostly new,
	// since names, paths and addresses share parts even when no two are equal.
	sentence := func(v *record.Field) bool {
		return bytes.Count(v.Bytes, []byte(" ")) >= 3 || len(v.Bytes) > 2*utf8.RuneCount(v.Bytes) && len(v.Bytes) > 18
	}
	composite := func(v *record.Field) bool { return len(v.Bytes) > 8 || bytes.ContainsRune(v.Bytes, ' ') }
	if c.share(sentence) > 0.5 || 3*c.distinct() > len(c.values) && c.share(composite) > 0.3 {
		return Text
	}
	return Category
}

// fitKind changes the field's type to one that the kind reads, if there is one.
func (c *column) fitKind(f *Field, kind Kind) (ok bool) {
	switch {
	case kind == RFF && f.Type == Image:
		f.Type, f.Shape = Vector, c.shape()
	case kind == CNNOnly && f.Type == Vector:
		f.Type = Image
	case kind == NGrams && (f.Type == Category || f.Type == Number):
		f.Type = Text
	}
	return kind == Auto || kind == "" || (kind == CNNOnly) == (f.Type == Image) && (kind == NGrams) == (f.Type == Text)
}

func (c *column) describeVector(f *Field) (reason string) {
	var vectors [][]float32
	var lengths []int
	for _, v := range c.values {
		if vector, err := vectorOf(v, f.Shape); err == nil {
			vectors, lengths = append(vectors, vector), append(lengths, len(vector))
		}
	}
	length := commonest(lengths)
	vectors = slices.DeleteFunc(vectors, func(v []float32) bool { return len(v) != length })
	if len(vectors) == 0 || !IsFixedLength(length, len(vectors), len(lengths)) {
		return "an array without a fixed length"
	}
	f.Center, f.Scale = standardiseVectors(vectors)
	return ""
}

// IsFixedLength reports whether an array field is a vector, if count of its total values have that length.
// A short array that is now and then longer is a list, not a vector with faults.
func IsFixedLength(length, count, total int) bool {
	if length <= 2 {
		return total-count <= 1+total/100
	}
	return total-count <= 1+total/10
}

// shape returns the commonest size of the images within the limits, in colour if a fair part has colour.
func (c *column) shape() Shape {
	var sizes []Shape
	coloured := 0
	for i := 0; i < len(c.values); i += 1 + len(c.values)/64 {
		v := c.values[i]
		if v.Kind == record.Vector {
			for _, channels := range []int{1, 3} {
				side := int(math.Sqrt(float64(len(v.Vector) / channels)))
				if shape := (Shape{side, side, channels}); shape.Values() == len(v.Vector) && shape.valid() {
					return shape
				}
			}
		} else if picture, err := v.DecodeImage(); err == nil {
			sizes = append(sizes, Shape{picture.Bounds().Dx(), picture.Bounds().Dy(), 1})
			for rgba := range slices.Chunk(opaque(picture).Pix, 4) {
				if slices.Max(rgba[:3])-slices.Min(rgba[:3]) > 8 {
					coloured++
					break
				}
			}
		}
	}
	if len(sizes) == 0 {
		return Shape{}
	}
	shape := commonest(sizes)
	longer := max(shape.Width, shape.Height, maxSide)
	shape.Width, shape.Height = max(shape.Width*maxSide/longer, minSide), max(shape.Height*maxSide/longer, minSide)
	if 10*coloured >= len(sizes) {
		shape.Channels = 3
	}
	return shape
}

// commonest returns the first of the values that occur most often.
func commonest[T comparable](values []T) (best T) {
	counts := map[T]int{}
	for _, v := range values {
		counts[v]++
	}
	if len(values) > 0 {
		best = slices.MaxFunc(values, func(a, b T) int { return cmp.Compare(counts[a], counts[b]) })
	}
	return best
}
