package features

import (
	"image"
	"math"
	"slices"
	"strconv"

	"github.com/sketchd/sketchd/record"
)

// Shown is a field as a person would read it: a text or a picture.
type Shown struct {
	Name    string
	Text    string
	Picture image.Image
}

// Show returns what an input still tells of its record: its text, its pictures and, roughly, its numbers.
// A category is only a hash there, so it is named if it is that of the record like.
func (m *Map) Show(in *Input, like *record.Record) (shown []Shown) {
	var other Input
	_, _ = m.Encode(&other, like) // what cannot be encoded is not matched
	for _, s := range m.slots {
		field := Shown{Name: s.Name}
		switch {
		case s.Type == Text:
			field.Text = string(in.Texts[s.at])
		case s.Type == Image && len(in.Images[s.at]) > 0:
			field.Picture = s.Shape.Picture(in.Images[s.at])
		case s.Type == Image || s.Gaps && in.Dense[s.at+len(s.Center)] != 0 || s.Type == Category && in.Dense[s.at] == 0:
			continue
		case s.Type == Number:
			field.Text = s.number(in.Dense[s.at])
		case s.Type == Vector:
			field.Text = strconv.Itoa(len(s.Center)) + " numbers"
		case slices.Equal(in.Dense[s.at:][:categoryLength], other.Dense[s.at:][:categoryLength]):
			if i := slices.IndexFunc(like.Fields, func(f record.Field) bool { return foldName(string(f.Name)) == foldName(s.Name) }); i >= 0 {
				field.Text = string(like.Fields[i].Bytes)
			}
		default:
			field.Text = "(another)"
		}
		shown = append(shown, field)
	}
	return shown
}

// number undoes soften, to the decimals that it kept.
func (s *slot) number(softened int16) string {
	value := s.Center[0] + 2*math.Sinh(float64(softened)/(2*Unit))*s.Scale[0]
	step := math.Pow(10, math.Ceil(math.Log10(2*s.Scale[0]*math.Cosh(float64(softened)/(2*Unit))/Unit)))
	return strconv.FormatFloat(math.Round(value/step)*step+0, 'g', 8, 64) // adding 0 turns −0 into 0
}

// Picture returns rows of pixels of this width and number of channels as an image.
func (s Shape) Picture(pixels []byte) image.Image {
	stride := s.Width * s.Channels
	bounds := image.Rect(0, 0, s.Width, max((len(pixels)+stride-1)/stride, 1))
	if s.Channels == 1 {
		picture := image.NewGray(bounds)
		copy(picture.Pix, pixels)
		return picture
	}
	picture := image.NewNRGBA(bounds)
	for i := range len(pixels) / 3 {
		picture.Pix[4*i+copy(picture.Pix[4*i:], pixels[3*i:][:3])] = 255
	}
	return picture
}
