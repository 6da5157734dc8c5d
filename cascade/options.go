package cascade

import (
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv"
)

// Readout names a way to read a classifier out of the sketch.
type Readout string

// The read-outs.
const (
	Discriminant Readout = "discriminant"
	Mean         Readout = "mean"
)

// Escalation says which records go on to the second stage.
type Escalation string

// Auto escalates the uncertain records, as long as that helps on held-out labels.
const (
	Auto   Escalation = "auto"
	Off    Escalation = "off"
	Always Escalation = "always"
)

// Combine says what the second stage does with the first stage's answer.
type Combine string

// Fuse weighs both stages' evidence. Replace takes the vote of the nearest references.
const (
	Fuse    Combine = "fuse"
	Replace Combine = "replace"
)

// Options configures a Classifier. Start from DefaultOptions.
type Options struct {
	LabelField string
	// Spec, if set, is used in place of one inferred under Features.
	Spec       *features.Spec
	Features   features.Options
	Readout    Readout
	Escalation Escalation
	Combine    Combine
	NPCLV      npclv.Options
}

// DefaultOptions returns the settings that every published figure uses.
func DefaultOptions() Options {
	return Options{
		LabelField: "label",
		Features:   features.Options{Kind: features.Auto},
		Readout:    Discriminant,
		Escalation: Auto,
		Combine:    Fuse,
		NPCLV:      npclv.Options{Compressor: npclv.ConditionalCoder, Aggregate: npclv.Conditional, Distance: npclv.NCD, K: 3, Shortlist: 8},
	}
}
