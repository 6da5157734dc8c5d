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

// Mode says when something is done.
type Mode string

// The modes.
const (
	Auto   Mode = "auto"
	Off    Mode = "off"
	Always Mode = "always"
)

// Combine says what the second stage does with the first stage's answer.
type Combine string

// Fuse weighs both stages' evidence. Replace takes the vote of the nearest references.
const (
	Fuse    Combine = "fuse"
	Replace Combine = "replace"
)

// Priors says how likely the classes are before a record is seen.
type Priors string

// The priors: as often as their labels came, or all alike.
const (
	Observed Priors = "observed"
	Equal    Priors = "equal"
)

// Options configures a Classifier. Start from DefaultOptions.
type Options struct {
	LabelField string
	// Spec, if set, is used in place of one inferred under Features.
	Spec *features.Spec
	// HoldSpec makes warm-up last until AdoptSpec, for a caller that must agree on the spec with others.
	HoldSpec bool
	Features features.Options
	Readout  Readout
	// UseUnlabeled lets unlabeled records guide the discriminant while labels are few.
	UseUnlabeled bool
	// Escalation is Auto to escalate the uncertain records, as long as that helps on held-out labels.
	Escalation Mode
	Combine    Combine
	Priors     Priors
	Aliases    Aliases
	// AbstainError, if not 0, is the share of wrong answers to keep to, by abstaining on the least certain records.
	AbstainError float64
	// FollowDrift lets the head forget the labels from before a change in the stream.
	FollowDrift bool
	// TestThenTrain says that each labeled record is asked about just before it is learned.
	TestThenTrain bool
	NPCLV         npclv.Options
	Latent        Latent
}

// DefaultOptions returns the settings that every published figure uses.
func DefaultOptions() Options {
	return Options{
		LabelField:   "label",
		Features:     features.Options{Kind: features.Auto},
		Readout:      Discriminant,
		UseUnlabeled: true,
		Escalation:   Auto,
		Latent:       Latent{Train: Auto, Layers: 2},
		Priors:       Observed,
		FollowDrift:  true,
		Combine:      Fuse,
		NPCLV:        npclv.Options{Compressor: npclv.ConditionalCoder, Aggregate: npclv.Conditional, Distance: npclv.NCD, K: 2, Shortlist: 8},
	}
}
