package cascade

import (
	"cmp"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/sketch"
)

// chunkRows records go through the feature map together, and stay in the cache.
const chunkRows = 8 * kernel.TileRows

// encoded is a chunk of records as inputs and features.
type encoded struct {
	inputs     []features.Input
	errs       []error
	features   features.Rows
	scores     kernel.Matrix[float32]
	references [chunkRows]*npclv.Reference // of labeled records; once those are learned, spare ones or nil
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
	var waiting [chunks]*worker // few at a time, so that their memory is reused while it is in the cache
	for batch := range slices.Chunk(labeled, chunks*chunkRows) {
		if l.options.FollowDrift {
			l.sentinel.renew(l.sketch)
		}
		head := l.sentinel.head
		parallel.Pipe(len(batch), chunkRows, func(lo, hi int) {
			e := workers.Get().(*worker)
			waiting[lo/chunkRows] = e
			if e.encode(l.features, batch[lo:hi], l.unknown); head != nil {
				head.Score(&e.scores, e.features)
			}
			for row, r := range batch[lo:hi] {
				e.references[row] = npclv.NewReference(e.references[row], l.features, r, &e.inputs[row], e.features.Row(row))
			}
		}, func(lo, hi int) {
			w := waiting[lo/chunkRows]
			defer workers.Put(w)
			for row, r := range batch[lo:hi] {
				if err := l.add(r, &w.encoded, row); err != nil {
					rejected = append(rejected, reject(r, err))
				}
			}
		})
	}
	l.rhythm.observe(records)
	l.sample(records)
	return rejected
}

// add learns a record that is encoded in a row.
func (l *learner) add(r *record.Record, e *encoded, row int) error {
	if err := cmp.Or(e.errs[row], l.admit(r.Label)); err != nil {
		return err
	}
	l.sketch.Add(r.Label, e.features.Row(row))
	l.references.Add(e.references[row])
	e.references[row], l.digest = l.window.Add(e.references[row]), ""
	if l.sentinel.age++; l.sentinel.head != nil && l.sentinel.observe(r.Label, r.Serial, e.scores.Row(row)) {
		l.cut()
	}
	return nil
}

func (l *learner) admit(label string) error {
	if l.sketch.Has(label) || l.retired != nil && l.retired.Has(label) {
		return nil
	}
	if l.sketch.NumClassesWith(l.retired) >= sketch.MaxClasses {
		return ErrTooManyClasses
	}
	return nil
}

func (l *learner) unlearn(r *record.Record) {
	e, from := new(encoded), l.sketch
	if e.encode(l.features, []*record.Record{r}, nil); l.retired != nil && r.Serial <= l.drift.CutSerial {
		from = l.retired
	}
	if e.errs[0] == nil && from.Has(r.Label) {
		from.Remove(r.Label, e.features.Row(0))
		l.references.Remove(r, &e.inputs[0])
		l.window.Remove(r.Serial)
		l.digest, l.revision = "", l.revision+1
	}
}
