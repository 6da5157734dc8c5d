package daemon

import (
	"errors"
	"maps"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/record"
)

// At most so many labeled records of a batch are tested before they are learned.
const testedPerBatch = 48

var errLabelAmongQueries = errors.New("a labeled record on a query_input topic, which is not learned from")

// batch is the memory that one step reuses.
type batch struct {
	fetched     []broker.Fetched
	messages    []record.Message
	sorted      []*broker.Fetched // the source of each message
	parser      record.Batch
	predictions []cascade.Prediction

	fresh   []*record.Record // past the learning cursor
	labeled []*record.Record // of those
	queries []*record.Record // to answer
	relived []*record.Record // labeled and learned before, but this replica's to report if unusable
}

// step learns from and answers the records that are waiting. It returns what is to be written, if anything.
func (l *loop) step() (*parcel, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	clear(l.fetched)
	reached := broker.Offsets{}
	var err error
	l.fetched, err = l.consumer.Take(l.fetched[:0], l.room(), batchBytes, reached)
	out := l.output.newParcel()
	l.sort(out)
	l.learn(out)
	if len(l.queries) > 0 {
		l.predictions = l.classifier.Model().Predict(l.predictions, l.queries)
		out.addAnswers(l.queries, l.predictions)
		l.metrics.countAnswers(l.predictions)
	}
	moved := false
	for p, offset := range reached {
		if l.teaches(p.Topic) {
			l.progress.learned[p] = max(l.progress.learned[p], offset)
		}
		if next, owned := l.answering[p]; owned && offset > next {
			l.answering[p], moved = offset, true
		}
	}
	if !moved && len(out.deadLetters) == 0 {
		l.output.recycle(out)
		return nil, err
	}
	out.answered = maps.Clone(l.answering)
	return out, err
}

// owns reports whether this replica has yet to answer for the message.
func (l *loop) owns(m *record.Message) bool {
	next, owned := l.answering[partitionOf(m)]
	return owned && m.Source.Offset >= next
}

// sort parses the batch, and divides it by the two cursors.
func (l *loop) sort(out *parcel) {
	l.messages, l.sorted = l.messages[:0], l.sorted[:0]
	for i := range l.fetched {
		f := &l.fetched[i]
		if _, ours := f.Header(record.HeaderOrigin); f.Err == nil && f.Value != nil && !ours {
			l.messages, l.sorted = append(l.messages, f.Message), append(l.sorted, f)
		} else if f.Err != nil && l.owns(&f.Message) {
			out.addDeadLetter(&f.Message, f.Err)
		} else if l.owns(&f.Message) {
			l.metrics.skipped.Inc()
		}
	}
	l.fresh, l.labeled, l.queries, l.relived = l.fresh[:0], l.labeled[:0], l.queries[:0], l.relived[:0]
	var current broker.Partition
	var learned, answered int64
	var owned, teaches bool
	for i, r := range l.parser.Parse(l.messages, l.config.Classifier.LabelField) {
		if p := partitionOf(&r.Message); p != current {
			current, learned, teaches = p, l.progress.learned[p], l.teaches(p.Topic)
			answered, owned = l.answering[p]
		}
		if !teaches && r.Label != "" && r.Err == nil {
			r.Err = errLabelAmongQueries
		}
		isFresh := r.Source.Offset >= learned
		if isFresh {
			if l.fresh = append(l.fresh, r); r.Label != "" && r.Err == nil {
				l.labeled = append(l.labeled, r)
			}
		}
		switch {
		case !owned || r.Source.Offset < answered:
		case r.Label == "":
			l.queries, out.times = append(l.queries, r), append(out.times, l.sorted[i].Time)
		case r.Err != nil:
			out.addDeadLetter(&r.Message, r.Err)
		case !isFresh:
			l.relived = append(l.relived, r)
		}
	}
}

func (l *loop) learn(out *parcel) {
	for _, r := range l.classifier.Check(l.relived) {
		out.addDeadLetter(&r.Message, r.Err)
	}
	l.test()
	l.advice.candidates.Observe(l.fresh)
	before := l.classifier.Labels()
	for _, r := range append(l.late, l.classifier.Learn(l.fresh)...) {
		// No cursor will return to a record that was kept through warm-up, so whoever rejects it reports it.
		if r.Late || l.owns(&r.Message) {
			out.addDeadLetter(&r.Message, r.Err)
		}
	}
	l.late = nil
	l.metrics.learned.Add(float64(max(l.classifier.Labels()-before, 0)))
}

// test scores an even sample of the labeled records before they are learned.
func (l *loop) test() {
	model := l.classifier.Current()
	if model == nil || len(l.labeled) == 0 {
		return
	}
	n := min(len(l.labeled), testedPerBatch)
	for i := range n {
		l.labeled[i] = l.labeled[i*len(l.labeled)/n]
	}
	l.predictions = model.Predict(l.predictions, l.labeled[:n])
	for i, r := range l.labeled[:n] {
		if p := &l.predictions[i]; p.Status == cascade.OK {
			l.live.add(p.Label == r.Label, p.SketchLabel == r.Label)
		}
	}
}
