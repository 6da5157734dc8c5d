package cascade

import (
	"maps"
	"math"
	"slices"
)

// Aliases changes how classes are read out, and never the sketch. It gives a label's name in answers: labels with one
// name are joined, and one with the empty name is hidden.
type Aliases map[string]string

// Name returns the label's name in answers.
func (a Aliases) Name(label string) string {
	if name, changed := a[label]; changed {
		return name
	}
	return label
}

// SetAliases replaces the aliases, at once.
func (c *Classifier) SetAliases(aliases Aliases) {
	if maps.Equal(c.options.Aliases, aliases) {
		return
	}
	if c.options.Aliases = maps.Clone(aliases); c.learner != nil && c.learner.model != nil {
		c.learner.refresh()
	}
}

// view is the aliases and the priors, for the classes of one head.
type view struct {
	names   []string
	renamed bool
	// shifts is added to the logits, or is nil. It is far below zero for a hidden class.
	shifts []float32
}

const hiddenShift = -1e20

func (m *Model) setView(aliases Aliases) {
	m.view = view{}
	for k, label := range m.head.Labels {
		name, shift := aliases.Name(label), 0.0
		if m.options.Priors == Equal {
			shift = -math.Log(m.head.Prior(k))
		}
		if name == "" {
			shift = hiddenShift
		}
		m.names, m.shifts, m.renamed = append(m.names, name), append(m.shifts, float32(shift)), m.renamed || name != label
	}
	if !m.renamed && m.options.Priors != Equal {
		m.shifts = nil
	}
}

func (v *view) shift(class int) float64 {
	if v.shifts == nil {
		return 0
	}
	return float64(v.shifts[class])
}

// join adds up the classes that share a name, and drops the hidden ones.
func (w *worker) join(v *view) {
	joined := w.ranking[:0]
	for _, r := range w.ranking {
		if at := slices.IndexFunc(joined, func(other ranked) bool { return v.names[other.class] == v.names[r.class] }); at >= 0 {
			joined[at].p += r.p
		} else if v.names[r.class] != "" {
			joined = append(joined, r)
		}
	}
	w.ranking = joined
	w.sortRanking()
}
