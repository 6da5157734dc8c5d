package cascade

import (
	"maps"
	"slices"
	"sync"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// chunkRows records go through the feature map together, and stay in the cache.
const chunkRows = 8 * kernel.TileRows

// encoded is a chunk of records as inputs and features.
type encoded struct {
	inputs   []features.Input
	errs     []error
	features features.Rows
}

func (e *encoded) encode(m *features.Map, records []*record.Record, unknown *fieldCounter) {
	if e.inputs == nil {
		e.inputs, e.errs = make([]features.Input, chunkRows), make([]error, chunkRows)
	}
	for i, r := range records {
		names, err := m.Encode(&e.inputs[i], r)
		if e.errs[i] = r.Err; r.Err == nil {
			e.errs[i] = err
			unknown.add(names)
		}
	}
	m.Apply(&e.features, e.inputs[:len(records)])
}

func (l *learner) learn(records []*record.Record) (rejected []Rejection) {
	const chunks = 16
	var labeled []*record.Record
	for _, r := range records {
		if r.Label != "" && r.Err == nil {
			labeled = append(labeled, r)
		}
	}
	l.batch = kernel.Grow(l.batch, chunks)
	for batch := range slices.Chunk(labeled, chunks*chunkRows) {
		parallel.Chunks(len(batch), chunkRows, func(lo, hi int) { l.batch[lo/chunkRows].encode(l.features, batch[lo:hi], l.unknown) })
		for i, r := range batch {
			e, row := &l.batch[i/chunkRows], i%chunkRows
			err := e.errs[row]
			if err == nil {
				err = l.admit(r.Label)
			}
			if err != nil {
				rejected = append(rejected, Rejection{Message: r.Message, Err: err})
				continue
			}
			l.sketch.Add(r.Label, e.features.Row(row))
			l.references.Add(r, &e.inputs[row], e.features.Row(row))
			l.digest = ""
		}
	}
	l.sample(records)
	return rejected
}

func (l *learner) admit(label string) error {
	if l.sketch.NumClasses() == sketch.MaxClasses && !l.sketch.Has(label) {
		return ErrTooManyClasses
	}
	return nil
}

// fieldCounter counts a bounded number of names. It is safe for concurrent use, and nil counts nothing.
type fieldCounter struct {
	mutex  sync.Mutex
	byName map[string]int64
}

func (c *fieldCounter) add(names []string) {
	const most = 100
	if c == nil || len(names) == 0 {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byName == nil {
		c.byName = map[string]int64{}
	}
	for _, name := range names {
		if len(c.byName) < most || c.byName[name] > 0 {
			c.byName[name]++
		}
	}
}

func (c *fieldCounter) counts() map[string]int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	counts := map[string]int64{}
	maps.Copy(counts, c.byName)
	return counts
}
