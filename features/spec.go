// Package features maps records to vectors of small integers, as a Spec lays down.
//
// Infer makes a Spec from a sample, and NewMap compiles it. Map.Encode turns a record into an Input, and
// Map.Apply turns inputs into features: random Fourier features for numbers, categories and vectors, hashed
// n-grams for text, and one convolution layer for images. For one spec, the features of a record are the
// same bits on every CPU and code path.
package features

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

// Version changes whenever one spec would give other features.
const Version = 1

// Limits of a spec.
const (
	MinSize        = 64
	MaxSize        = 16384
	MaxFields      = 2048
	maxDenseLength = 1 << 17
)

// Type is what a field means.
type Type string

// The types of field. Ignore is for settings only.
const (
	Number   Type = "number"
	Category Type = "category"
	Text     Type = "text"
	Vector   Type = "vector"
	Image    Type = "image"
	Ignore   Type = "ignore"
)

// Spec is all that decides a record's features. It holds field names and statistics, but no values.
type Spec struct {
	Version int       `json:"version"`
	Seed    uint64    `json:"seed"`
	Fields  []Field   `json:"fields"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
	Fourier Fourier   `json:"fourier,omitzero"`
	// LinearSize and TextSize count the features for long vectors as they are, and for all text.
	LinearSize int      `json:"linear_size,omitempty"`
	TextSize   int      `json:"text_size,omitempty"`
	Custom     []Custom `json:"custom,omitempty"`
}

// Field is a field that gives features.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Center and Scale standardise each number. Gaps says that the number is sometimes missing.
	Center []float64 `json:"center,omitempty"`
	Scale  []float64 `json:"scale,omitempty"`
	Gaps   bool      `json:"gaps,omitempty"`
	// Spiky says that a number mostly has one value, but takes many others. Its scale then says little of theirs.
	Spiky bool `json:"spiky,omitempty"`
	// Length is a text's usual number of bytes, rounded down to a multiple of 256.
	Length int `json:"length,omitempty"`
	// Shape is an image's. A vector that has one is an image read as numbers.
	Shape Shape `json:"shape,omitzero"`
	CNN   CNN   `json:"cnn,omitzero"`
}

// LeftOut is a field that gives no features.
type LeftOut struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Shape is the size to which images are brought.
type Shape struct {
	Width    int `json:"width"`
	Height   int `json:"height"`
	Channels int `json:"channels"`
}

// Values returns the number of bytes in an image.
func (s Shape) Values() int { return s.Width * s.Height * s.Channels }

// Size returns m, the number of features.
func (s *Spec) Size() int {
	size := s.Fourier.Size + s.LinearSize + s.TextSize
	for i := range s.Fields {
		size += s.Fields[i].CNN.Size
	}
	for _, c := range s.Custom {
		size += c.Size
	}
	return size
}

// Encode returns the spec as JSON.
func (s *Spec) Encode() []byte {
	return must.Have(json.Marshal(s)) // a checked spec holds only finite numbers
}

// Fingerprint identifies the spec.
func (s *Spec) Fingerprint() string {
	sum := sha256.Sum256(s.Encode())
	return hex.EncodeToString(sum[:16])
}

// DecodeSpec reads and checks what Encode wrote.
func DecodeSpec(encoded []byte) (*Spec, error) {
	s := new(Spec)
	if err := json.Unmarshal(encoded, s); err != nil {
		return nil, fmt.Errorf("not a feature spec: %w", err)
	}
	return s, s.check()
}

func (s *Spec) check() error {
	if s.Version != Version {
		return fmt.Errorf("the feature spec has version %d, and this sketchd reads version %d", s.Version, Version)
	}
	if len(s.Fields) == 0 || len(s.Fields) > MaxFields {
		return fmt.Errorf("the feature spec must have 1 to %d fields", MaxFields)
	}
	names, dense, texts := map[string]bool{}, 0, 0
	sizes := []int{s.Fourier.Size, s.LinearSize, s.TextSize}
	for i := range s.Fields {
		f := &s.Fields[i]
		if names[f.Name] || !f.valid() {
			return fmt.Errorf("field %q of the feature spec is not valid", f.Name)
		}
		if f.Type == Text {
			texts++
		}
		names[f.Name], dense, sizes = true, dense+f.denseLength(), append(sizes, f.CNN.Size)
	}
	for _, c := range s.Custom {
		sizes = append(sizes, c.Size-1) // it may not be empty
	}
	switch {
	case dense > maxDenseLength:
		return fmt.Errorf("the fields hold more than %d numbers", maxDenseLength)
	case slices.Min(sizes) < 0 || slices.Max(sizes) > MaxSize || s.Size() > MaxSize:
		return fmt.Errorf("a feature spec may have at most %d features", MaxSize)
	case (dense > 0) != (s.Fourier.Size > 0) || (texts > 0) != (s.TextSize > 0) || !s.Fourier.valid():
		return errors.New("the feature spec's blocks do not fit its fields")
	}
	return nil
}

func (f *Field) valid() bool {
	if f.Shape != (Shape{}) && !f.Shape.valid() || (f.Type == Image) != (f.CNN.Size > 0) {
		return false
	}
	switch f.Type {
	case Number, Vector:
		n := len(f.Center)
		fits := n == 1 || f.Type == Vector && n > 0 && n <= record.MaxVectorItems
		return fits && len(f.Scale) == n && allPositive(f.Scale) && (f.Shape.Values() == 0 || f.Shape.Values() == n)
	case Image:
		return f.Shape.valid() && f.CNN.valid(f.Shape)
	case Category, Text:
		return f.Length >= 0 && f.Length <= MaxTextBytes
	case Ignore:
	}
	return false
}

func (s Shape) valid() bool {
	return min(s.Width, s.Height) >= minSide && max(s.Width, s.Height) <= maxSide && (s.Channels == 1 || s.Channels == 3)
}

func allPositive(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(v > 0) || math.IsInf(v, 0) })
}
