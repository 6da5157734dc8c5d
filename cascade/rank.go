package cascade

import (
	"cmp"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

// rank finds the best classes and their probabilities under softmax(sharpness·scores): at least so many, and
// any further candidates.
func (w *worker) rank(scores []float32, sharpness float32, least int) {
	share := 1 / w.searcher.Softmax(scores, sharpness)
	w.best, w.ranking = w.searcher.Best(w.best[:0], candidateGap, least, maxCandidates), w.ranking[:0]
	for _, n := range w.best {
		w.ranking = append(w.ranking, ranked{n.Index, -n.Gap(), share * kernel.Exp(-n.Gap())})
	}
}

func (w *worker) sortRanking() {
	slices.SortStableFunc(w.ranking, func(a, b ranked) int { return cmp.Compare(b.p, a.p) })
}
