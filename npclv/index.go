package npclv

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/npclv/latent"
)

// Index is the references at one moment. It never changes, and is safe for concurrent use.
type Index struct {
	classes map[string]*classIndex
}

// classIndex serves one metric.
type classIndex struct {
	references []*Reference
	codes      []atomic.Pointer[Code] // theirs, without the way through each

	once sync.Once
	// Short keys are warped, and long ones are coarse.
	short *kernel.Columns
	long  *kernel.Coarse
}

func (c *classIndex) prepare(m *Metric) {
	c.once.Do(func() {
		length := len(c.references[0].Key)
		if length <= longestFineKey {
			c.short = m.warp.columns(c.references)
			return
		}
		c.long = kernel.NewCoarse(len(c.references), length)
		for i, r := range c.references {
			c.long.Set(i, r.Key)
		}
	})
}

// appendCodes appends those of the chosen references.
func (c *classIndex) appendCodes(dst []*Code, chosen []kernel.Neighbour, by *Metric) []*Code {
	for _, n := range chosen {
		code := c.codes[n.Index].Load()
		if code == nil {
			code = c.references[n.Index].codeBy(by)
			c.codes[n.Index].Store(code)
		}
		dst = append(dst, code)
	}
	return dst
}

// Index returns the references as they are now, for use with one metric. If that is given, classes that did not
// change share the memory of its last index.
func (s *References) Index(m *Metric) *Index {
	index := &Index{make(map[string]*classIndex, len(s.classes))}
	for label, c := range s.classes {
		if len(c.sorted) == 0 {
			continue
		}
		if c.index == nil || c.metric != m || m == nil {
			c.index, c.metric = &classIndex{references: slices.Clone(c.sorted), codes: make([]atomic.Pointer[Code], len(c.sorted))}, m
		}
		index.classes[label] = c.index
	}
	return index
}

// Prepare does now what the first search in each class would do.
func (x *Index) Prepare(m *Metric) {
	for _, c := range x.classes {
		c.prepare(m)
	}
}

// Has reports whether a class has references.
func (x *Index) Has(label string) bool { return x.classes[label] != nil }

// Metric measures compression distances.
type Metric struct {
	Options
	compressor Compressor
	warp       *warp
}

// NewMetric returns a metric for the inputs of m, under checked options. It learns from a sample
// of the index what is common, and which keys are near. The model may be nil.
func NewMetric(options Options, m *features.Map, index *Index, sample []Example, model *latent.Model) *Metric {
	return &Metric{options, NewCompressor(options, m, sample, model), learnWarp(index, sample)}
}

// Neighbour is a reference and its compression distance from a query.
type Neighbour struct {
	*Reference
	Distance float64
}

// Match is how near a query lies to one class.
type Match struct {
	// Neighbours is the shortlist, nearest first. It is empty if the class has no references, or only far ones.
	Neighbours []Neighbour
	Far        bool
	// Given is C(x | shortlist) / C(x).
	Given float64
	// NearestKey and MeanKey are squared distances of the shortlist's keys.
	NearestKey, MeanKey float64
	// Plane is that of the best mixture of the nearest keys, or 0 if the keys are long.
	Plane float64
}

// Query compares one input after another with classes, in memory that it reuses.
type Query struct {
	metric  *Metric
	index   *Index
	code    Code
	short   kernel.Matrix[int16]
	long    kernel.CoarseQuery
	exclude *Reference

	sums       kernel.Matrix[int32]
	searcher   kernel.Searcher
	near       []kernel.Neighbour
	codes      []*Code
	joint      []float64
	neighbours []Neighbour
}

// Start turns to a new input, and ends the life of earlier matches. The reference exclude, if any, is passed over,
// and so is one of each other class, lest the shorter list give its class away.
func (q *Query) Start(metric *Metric, index *Index, in *features.Input, key []int16, exclude *Reference) {
	q.metric, q.index, q.code, q.exclude, q.neighbours = metric, index, metric.compressor.Code(in), exclude, q.neighbours[:0]
	if len(key) > longestFineKey {
		q.long.Set(key)
		return
	}
	q.short.Reset(1, len(key))
	copy(q.short.Data, key)
	metric.warp.apply(&q.short, &q.sums)
}

// search finds the references with the k nearest keys, if any lies within a squared distance.
func (q *Query) search(c *classIndex, k int, within int32) []kernel.Neighbour {
	if c.prepare(q.metric); c.long != nil {
		return q.searcher.NearestCoarse(q.near[:0], c.long, &q.long, k, within)
	}
	return q.searcher.Nearest(q.near[:0], c.short, q.short.Row(0), k, within)
}

// Match shortlists a class's references by their keys, and compresses the input with each. It only says Far
// if no key lies within a squared distance.
func (q *Query) Match(label string, within float64) (m Match) {
	c := q.index.classes[label]
	if c == nil {
		return m
	}
	size := max(cmp.Or(q.metric.Shortlist, len(c.references)), q.metric.K)
	wanted, exclude := size, q.exclude
	if exclude != nil {
		if wanted++; exclude.Label != label && len(c.references) > 1 {
			exclude = c.references[exclude.Hash%uint64(len(c.references))]
		}
	}
	if q.near = q.search(c, wanted, int32(min(within, math.MaxInt32))); len(q.near) == 0 {
		return Match{Far: true}
	}
	if exclude != nil {
		q.near = slices.DeleteFunc(q.near, func(n kernel.Neighbour) bool { return c.references[n.Index] == exclude })
	}
	if q.near = q.near[:min(size, len(q.near))]; len(q.near) == 0 {
		return m
	}
	if m.NearestKey = float64(q.near[0].Distance); m.NearestKey > within {
		return Match{Far: true}
	}
	q.codes, q.joint = c.appendCodes(q.codes[:0], q.near, q.metric), kernel.Grow(q.joint, len(q.near))
	for _, n := range q.near {
		m.MeanKey += float64(n.Distance) / float64(len(q.near))
	}
	m.Given = q.metric.compressor.Join(q.joint, &q.code, q.codes) / q.code.Bits
	if nearest := q.near[:min(len(q.near), planeReferences)]; q.metric.warp != nil {
		m.Plane = distanceToPlane(nearest, q.searcher.Mutual(c.short, nearest))
	}
	first := len(q.neighbours)
	for i, n := range q.near {
		q.neighbours = append(q.neighbours, Neighbour{c.references[n.Index], q.metric.Distance.Between(q.code.Bits, q.codes[i].Bits, q.joint[i])})
	}
	m.Neighbours = q.neighbours[first:]
	SortNeighbours(m.Neighbours)
	return m
}

// SortNeighbours puts the nearest first. Ties go by hash, so they favour no class.
func SortNeighbours(neighbours []Neighbour) {
	const few = 16
	before := func(a, b Neighbour) bool {
		return a.Distance < b.Distance || a.Distance == b.Distance && a.Hash < b.Hash
	}
	if len(neighbours) > few {
		sort.Slice(neighbours, func(i, j int) bool { return before(neighbours[i], neighbours[j]) })
		return
	}
	for i, n := range neighbours {
		for ; i > 0 && before(n, neighbours[i-1]); i-- {
			neighbours[i] = neighbours[i-1]
		}
		neighbours[i] = n
	}
}
