package npclv

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/record"
)

// Reference is a labeled input. Only its Copies changes.
type Reference struct {
	Label string
	Hash  uint64 // of the label and the input
	ID    []byte // JSON text: the record's id, or else its source
	Input features.Input
	Key   []int16
	// Copies counts the records with this label and input. It belongs to the goroutine that adds.
	Copies int64

	code atomic.Pointer[cachedCode]
}

type cachedCode struct {
	Code
	by Compressor
}

func (r *Reference) codeBy(c Compressor) *Code {
	cached := r.code.Load()
	if cached == nil || cached.by != c {
		cached = &cachedCode{c.Code(&r.Input), c}
		r.code.Store(cached)
	}
	return &cached.Code
}

// Bounds of the sample, whose classes share the room equally.
const (
	maxBytes     = 64 << 20
	maxPerClass  = 2048
	maxUnlabeled = 20_000
	minPerClass  = 4
	maxIDBytes   = 128
)

// References keeps the labeled inputs with the lowest hashes in each class: a uniform sample that does not
// depend on their order. It is not safe for concurrent use.
type References struct {
	features        *features.Map
	total, perClass int
	keyLength       int
	classes         map[string]*classSample
	changed         map[uint64]*Reference // nil for one that was dropped
	encoded         []byte
}

type classSample struct {
	sorted []*Reference // by hash
	index  *classIndex  // nil after a change
}

// NewReferences returns an empty sample of the inputs of m.
func NewReferences(m *features.Map) *References {
	each := 256 + 4*m.KeyLength() + 2*m.DenseLength()
	if m.Spec().TextSize > 0 {
		each += 1024
	}
	for _, shape := range m.Shapes() {
		each += shape.Values() + 2*shape.Width*shape.Height
	}
	return &References{
		features: m, total: maxBytes / each, perClass: maxPerClass, keyLength: m.KeyLength(),
		classes: map[string]*classSample{}, changed: map[uint64]*Reference{},
	}
}

// NewUnlabeled returns an empty sample for AddUnlabeled.
func NewUnlabeled(m *features.Map) *References {
	s := NewReferences(m)
	s.total, s.perClass, s.keyLength = 2*s.total, maxUnlabeled, 0 // its inputs get no keys and no codes
	return s
}

// Wants reports whether AddUnlabeled would keep an input with that hash.
func (s *References) Wants(hash uint64) bool {
	c := s.class("")
	if len(c.sorted) == s.room() && hash > c.sorted[len(c.sorted)-1].Hash {
		return false
	}
	_, found := c.find(hash)
	return !found
}

// AddUnlabeled offers an input under a hash of the caller's choice. It copies what it keeps.
func (s *References) AddUnlabeled(hash uint64, in *features.Input) {
	if c := s.class(""); s.Wants(hash) {
		at, _ := c.find(hash)
		s.insert(c, at, &Reference{Hash: hash, Input: must(s.features.DecodeInput(in.Append(nil))), Copies: 1})
	}
}

func (s *References) room() int { return min(max(s.total/len(s.classes), minPerClass), s.perClass) }

// Len returns the number of references.
func (s *References) Len() (n int) {
	for _, c := range s.classes {
		n += len(c.sorted)
	}
	return n
}

// Add offers a labeled record, with its input and features. It copies what it keeps.
func (s *References) Add(r *record.Record, in *features.Input, f []int16) {
	label, id := r.Label, r.ID
	s.encoded = in.Append(append(append(s.encoded[:0], label...), 0))
	hash, c := xxhash.Sum64(s.encoded), s.class(label)
	at, found := c.find(hash)
	switch {
	case found:
		c.sorted[at].Copies++
		s.changed[hash] = c.sorted[at]
	case at < s.room():
		if id == nil || len(id) > maxIDBytes {
			id = record.AppendString(nil, r.Source.String())
		}
		input := must(s.features.DecodeInput(bytes.Clone(s.encoded[len(label)+1:])))
		s.insert(c, at, &Reference{Label: label, Hash: hash, ID: bytes.Clone(id), Input: input, Key: s.features.Key(nil, in, f), Copies: 1})
	}
}

func (c *classSample) find(hash uint64) (at int, found bool) {
	return slices.BinarySearchFunc(c.sorted, hash, func(r *Reference, hash uint64) int { return cmp.Compare(r.Hash, hash) })
}

func (s *References) class(label string) *classSample {
	if s.classes[label] == nil {
		s.classes[label] = new(classSample)
		for _, c := range s.classes {
			s.trim(c)
		}
	}
	return s.classes[label]
}

func (s *References) insert(c *classSample, at int, r *Reference) {
	c.sorted, c.index, s.changed[r.Hash] = slices.Insert(c.sorted, at, r), nil, r
	s.trim(c)
}

func (s *References) trim(c *classSample) {
	if room := s.room(); len(c.sorted) > room {
		for _, r := range c.sorted[room:] {
			s.changed[r.Hash] = nil
		}
		c.sorted, c.index = slices.Delete(c.sorted, room, len(c.sorted)), nil
	}
}

// Example is a reference and the number of records that it stood for at some moment.
type Example struct {
	*Reference
	Copies int64
}

// Sample returns the n references with the lowest hashes, in which the classes have about their true shares.
func (s *References) Sample(n int) []Example {
	var sample []Example
	for _, label := range slices.Sorted(maps.Keys(s.classes)) {
		for _, r := range s.classes[label].sorted {
			sample = append(sample, Example{r, r.Copies})
		}
	}
	slices.SortStableFunc(sample, func(a, b Example) int { return cmp.Compare(a.Hash, b.Hash) })
	return sample[:min(n, len(sample))]
}
