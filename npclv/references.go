package npclv

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"sort"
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
	// Serial is that of the first record with this label and input.
	Serial int64
	// Copies counts the records with this label and input. It belongs to the goroutine that adds.
	Copies int64

	code atomic.Pointer[cachedCode]
}

type cachedCode struct {
	by *Metric
	Code
}

func (r *Reference) codeBy(m *Metric) *Code {
	cached := r.code.Load()
	if cached == nil || cached.by != m {
		cached = &cachedCode{m, m.compressor.Code(&r.Input)}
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
	cut             int64 // references up to this serial only stand in until their class gets a newer one
	keyLength       int
	classes         map[string]*classSample
	saved           map[uint64]bool    // the hashes that TakeChanges has handed out
	changed         map[uint64]Example // empty for one that was dropped
}

type classSample struct {
	sorted []*Reference // by hash
	hashes []uint64     // theirs, for a search that stays in the cache
	index  *classIndex  // nil after a change
	metric *Metric      // of the index
}

// NewReferences returns an empty sample of the inputs of m.
func NewReferences(m *features.Map) *References {
	each := 256 + 4*m.KeyLength() + 2*m.DenseLength()
	if m.Spec().TextSize > 0 {
		each += 1024
	}
	for _, f := range m.Spec().Fields {
		each += 4 * f.Length // the text and its grams
	}
	for _, shape := range m.Shapes() {
		each += shape.Values() + 2*shape.Width*shape.Height
	}
	return &References{
		features: m, total: maxBytes / each, perClass: maxPerClass, keyLength: m.KeyLength(),
		classes: map[string]*classSample{}, changed: map[uint64]Example{}, saved: map[uint64]bool{},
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
	if s.isPast(c, hash) {
		return false
	}
	_, found := c.find(hash)
	return !found
}

// AddUnlabeled offers an input under a hash of the caller's choice. It copies what it keeps.
func (s *References) AddUnlabeled(hash uint64, in *features.Input) {
	if c := s.class(""); s.Wants(hash) {
		at, _ := c.find(hash)
		s.insert(c, at, &Reference{Hash: hash, Input: in.Clone(), Copies: 1})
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

// NewReference returns one for a labeled record, with copies of its id and its input. The features are the input's.
// It takes the memory of the spare one, if that is not nil.
func NewReference(spare *Reference, m *features.Map, r *record.Record, in *features.Input, f []int16) *Reference {
	if spare == nil {
		spare = new(Reference)
	}
	if r.ID != nil && len(r.ID) <= maxIDBytes {
		spare.ID = append(spare.ID[:0], r.ID...)
	} else {
		spare.ID = r.Source.AppendQuoted(slices.Grow(spare.ID[:0], len(r.Source.Topic)+24))
	}
	spare.Input.CopyFrom(in)
	spare.Label, spare.Hash, spare.Serial, spare.Key, spare.Copies = r.Label, hashOf(r.Label, in), r.Serial, m.Key(spare.Key, in, f), 1
	return spare
}

func hashOf(label string, in *features.Input) uint64 {
	var buffer [1024]byte
	return xxhash.Sum64(in.Append(append(append(buffer[:0], label...), 0)))
}

// Add offers a reference. It copies what it keeps.
func (s *References) Add(r *Reference) {
	c := s.class(r.Label)
	if s.hasRetired(c) {
		s.drop(c, func(*Reference) bool { return true })
	}
	if s.isPast(c, r.Hash) {
		return
	}
	if at, found := c.find(r.Hash); found {
		c.sorted[at].Copies++
		s.changed[r.Hash] = c.sorted[at].example()
	} else {
		s.insert(c, at, &Reference{Label: r.Label, Hash: r.Hash, ID: bytes.Clone(r.ID), Serial: r.Serial, Input: r.Input.Clone(), Key: slices.Clone(r.Key), Copies: 1})
	}
}

// isPast reports whether a class is full of lower hashes.
func (s *References) isPast(c *classSample, hash uint64) bool {
	return len(c.sorted) == s.room() && hash > c.hashes[len(c.hashes)-1]
}

// Remove takes out a record that was offered.
func (s *References) Remove(r *record.Record, in *features.Input) {
	hash, c := hashOf(r.Label, in), s.class(r.Label)
	if at, found := c.find(hash); found && s.isRetired(c.sorted[at].Serial) == s.isRetired(r.Serial) {
		c.sorted[at].Copies--
		s.changed[hash] = c.sorted[at].example()
		s.drop(c, func(r *Reference) bool { return r.Copies == 0 })
	}
	if len(c.sorted) == 0 {
		delete(s.classes, r.Label)
	}
}

// Retire retires the references up to a serial. With dropLater, the later ones go, to be offered again.
func (s *References) Retire(serial int64, dropLater bool) {
	s.cut = serial
	for _, c := range s.classes {
		s.drop(c, func(r *Reference) bool { return dropLater && r.Serial > serial })
	}
}

func (s *References) isRetired(serial int64) bool { return s.cut > 0 && serial <= s.cut }

// hasRetired reports whether a class's references are retired, which all or none are.
func (s *References) hasRetired(c *classSample) bool {
	return s.cut > 0 && len(c.sorted) > 0 && s.isRetired(c.sorted[0].Serial)
}

func (s *References) drop(c *classSample, goes func(*Reference) bool) {
	c.sorted = slices.DeleteFunc(c.sorted, func(r *Reference) bool {
		if !goes(r) {
			return false
		}
		s.forget(r)
		c.index = nil
		return true
	})
	c.hashes = c.hashes[:len(c.sorted)]
	for i, r := range c.sorted {
		c.hashes[i] = r.Hash
	}
}

func (c *classSample) find(hash uint64) (at int, found bool) {
	return slices.BinarySearch(c.hashes, hash)
}

func (s *References) class(label string) *classSample {
	if c := s.classes[label]; c != nil {
		return c
	}
	s.classes[label] = new(classSample)
	for _, c := range s.classes {
		s.trim(c)
	}
	return s.classes[label]
}

func (s *References) insert(c *classSample, at int, r *Reference) {
	c.sorted, c.hashes, c.index, s.changed[r.Hash] = slices.Insert(c.sorted, at, r), slices.Insert(c.hashes, at, r.Hash), nil, r.example()
	s.trim(c)
}

func (s *References) trim(c *classSample) {
	if room := s.room(); len(c.sorted) > room {
		for _, r := range c.sorted[room:] {
			s.forget(r)
		}
		c.sorted, c.hashes, c.index = slices.Delete(c.sorted, room, len(c.sorted)), c.hashes[:room], nil
	}
}

// forget notes a deletion only for what was saved, so that changes do not pile up when no one takes them.
func (s *References) forget(r *Reference) {
	if s.changed[r.Hash] = (Example{}); !s.saved[r.Hash] {
		delete(s.changed, r.Hash)
	}
}

// Example is a reference and the number of records that it stood for at some moment.
type Example struct {
	*Reference
	Copies int64
}

func (r *Reference) example() Example { return Example{r, r.Copies} }

// Sample returns the n references with the lowest hashes, in which the classes have about their true shares.
// It leaves out those that are retired.
func (s *References) Sample(n int) []Example {
	var live []*classSample
	for _, label := range slices.Sorted(maps.Keys(s.classes)) {
		if c := s.classes[label]; !s.hasRetired(c) {
			live = append(live, c)
		}
	}
	// Only the references in the first slots of the range of hashes need sorting.
	const slotBits = 16
	within := func(c *classSample, slots int) []*Reference {
		return c.sorted[:sort.Search(len(c.hashes), func(i int) bool { return c.hashes[i]>>(64-slotBits) >= uint64(slots) })]
	}
	slots := sort.Search(1<<slotBits, func(slots int) bool {
		count := 0
		for _, c := range live {
			count += len(within(c, slots))
		}
		return count >= n
	})
	var sample []Example
	for _, c := range live {
		for _, r := range within(c, slots) {
			sample = append(sample, r.example())
		}
	}
	slices.SortFunc(sample, func(a, b Example) int { return cmp.Compare(a.Hash, b.Hash) })
	return sample[:min(n, len(sample))]
}
