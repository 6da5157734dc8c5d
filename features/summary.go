package features

import (
	"fmt"
	"strings"
)

// Summary is a spec without its statistics.
type Summary struct {
	Fingerprint string         `json:"fingerprint"`
	Size        int            `json:"size"`
	Fields      []FieldSummary `json:"fields"`
	LeftOut     []LeftOut      `json:"left_out"`
}

// FieldSummary describes a field. Shape is a vector's length or an image's size.
type FieldSummary struct {
	Name  string `json:"name"`
	Type  Type   `json:"type"`
	Shape string `json:"shape,omitempty"`
}

// Summary describes the spec, and is nil if that is.
func (s *Spec) Summary() *Summary {
	if s == nil {
		return nil
	}
	summary := &Summary{Fingerprint: s.Fingerprint(), Size: s.Size(), LeftOut: append([]LeftOut{}, s.LeftOut...)}
	for i := range s.Fields {
		f := &s.Fields[i]
		summary.Fields = append(summary.Fields, FieldSummary{f.Name, f.Type, strings.TrimSpace(f.shape())})
	}
	return summary
}

func (f *Field) shape() string {
	switch {
	case f.Shape != (Shape{}):
		return fmt.Sprintf(" %d×%d×%d", f.Shape.Width, f.Shape.Height, f.Shape.Channels)
	case f.Type == Vector:
		return fmt.Sprint(" ", len(f.Center))
	}
	return ""
}
