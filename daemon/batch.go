package daemon

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/join"
	"github.com/sketchd/sketchd/record"
)

// At most so many labeled records of a batch are tested before they are learned. Beyond a window's worth, the
// allowance grows by so many a tick, which renews the window twice a second.
const testedPerBatch, testedPerTick = 48, liveWindow / 5

var errLabelAmongQueries = errors.New("a label on a query_input topic, which is not learned from")

// batch is the memory that one step reuses.
type batch struct {
	fetched     []broker.Fetched
	messages    []record.Message
	times       []int64 // of each message
	parser      record.Batch
	predictions []cascade.Prediction
	rejected    []rejection

	fresh   []*record.Record // past the learning cursor
	labeled []*record.Record // those of them that can be tested
	joining []joining        // those of them that have ids
	queries []*record.Record // to answer
	relived []*record.Record // labeled and learned before, but this replica's to report if unusable
}

type joining struct {
	*record.Record
	time  int64
	query int // its index among the queries, or −1
}

// step learns from and answers the records that are waiting. It returns what is to be written, if anything.
func (l *loop) step() (*parcel, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	clear(l.fetched)
	reached := broker.Offsets{}
	var err error
	l.fetched, err = l.consumer.Take(l.fetched[:0], l.room(), batchBytes, reached)
	out, size := l.output.newParcel(), batchRecords
	for _, r := range l.late {
		out.addDeadLetter(&r.Message, r.Err)
	}
	l.table.RefuseAll(l.late)
	if l.late = nil; l.classifier.Sequential() {
		size = 1
	}
	for some := range slices.Chunk(l.fetched, size) {
		l.sort(some, out)
		l.learn(out)
		l.answer(out)
		l.join(out)
	}
	moved := false
	for p, offset := range reached {
		if l.teaches(p.Topic) {
			l.progress.learned[p] = max(l.progress.learned[p], l.learnedUpTo(p, offset))
		}
		if next, owned := l.answering[p]; owned && offset > next {
			l.answering[p], moved = offset, true
		}
	}
	if l.activity.deadLetters.count += int64(len(out.deadLetters)); !moved && len(out.deadLetters)+len(out.bodies) == 0 {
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

// parse passes over tombstones, sketchd's own output and batches that could not be read.
func (l *loop) parse(fetched []broker.Fetched, out *parcel) []*record.Record {
	clear(l.messages)
	l.messages, l.times = l.messages[:0], l.times[:0]
	for i := range fetched {
		f := &fetched[i]
		if f.Ends != nil {
			out.bodies = append(out.bodies, f.Ends)
		}
		switch {
		case f.Err == nil && !f.IsSkipped():
			l.messages, l.times = append(l.messages, f.Message), append(l.times, f.Time)
		case f.Err != nil && l.owns(&f.Message):
			out.addDeadLetter(&f.Message, f.Err)
		case l.owns(&f.Message):
			l.metrics.skipped.Inc()
		}
	}
	return l.parser.Parse(l.messages, l.config.Classifier.LabelField)
}

// sort divides the records by the two cursors.
func (l *loop) sort(fetched []broker.Fetched, out *parcel) {
	l.fresh, l.joining, l.queries, l.relived = l.fresh[:0], l.joining[:0], l.queries[:0], l.relived[:0]
	var current broker.Partition
	var learned, answered int64
	var owned, teaches bool
	records := l.parse(fetched, out)
	admitted := l.admit(records)
	for i, r := range records {
		if p := partitionOf(&r.Message); p != current {
			current, learned, teaches = p, l.progress.learned[p], l.teaches(p.Topic)
			answered, owned = l.answering[p]
		}
		isFresh, isVerdict, query := r.Source.Offset >= learned && i < admitted, r.IsVerdict(), -1
		if !teaches && (r.Label != "" || isVerdict) && r.Err == nil {
			r.Err = errLabelAmongQueries
		}
		switch {
		case !owned || r.Source.Offset < answered:
		case r.IsDeletion():
			l.metrics.skipped.Inc()
		case r.Label == "" && !isVerdict:
			query, l.queries, out.times = len(l.queries), append(l.queries, r), append(out.times, l.times[i])
		case r.Err != nil:
			out.addDeadLetter(&r.Message, r.Err)
		case !isFresh && !isVerdict && i < admitted:
			l.relived = append(l.relived, r)
		}
		if isFresh && !isVerdict {
			l.fresh = append(l.fresh, r)
		}
		if isFresh && teaches && r.ID != nil {
			l.joining = append(l.joining, joining{r, l.times[i], query})
		}
	}
}

// admit returns how many of the records may be learned. At a class too many it pauses learning, each partition
// at its first record from there on.
func (l *loop) admit(records []*record.Record) (admitted int) {
	if l.config.OnClassLimit != "pause" {
		return len(records)
	}
	if l.pausedAt == nil {
		if admitted = l.classifier.Admit(records); admitted == len(records) {
			return admitted
		}
		l.pausedAt = broker.Offsets{}
		l.log.Error("learning is paused, and answering goes on: "+pauseRemedy, "source", records[admitted].Source.String())
	}
	for _, r := range records[admitted:] {
		l.learnedUpTo(partitionOf(&r.Message), r.Source.Offset)
	}
	return admitted
}

// learnedUpTo returns how far a partition is learned once it is read up to an offset. During a pause, that stays
// at the first offset that it is given.
func (l *loop) learnedUpTo(p broker.Partition, offset int64) int64 {
	if stop, stopped := l.pausedAt[p]; stopped {
		return stop
	}
	if l.pausedAt != nil {
		l.pausedAt[p] = offset
	}
	return offset
}

var pauseRemedy = cascade.ErrTooManyClasses.Error() + " and run sketchd rebuild, or set label.on_class_limit=reject"

func (l *loop) learn(out *parcel) {
	for _, r := range l.classifier.Check(l.relived) {
		out.addDeadLetter(&r.Message, r.Err)
	}
	l.test()
	l.advice.candidates.Observe(l.fresh)
	before := l.classifier.Labels()
	l.rejected = l.classifier.Learn(l.fresh)
	for _, r := range l.rejected {
		if l.owns(&r.Message) {
			out.addDeadLetter(&r.Message, r.Err)
		}
	}
	l.countLearned(before)
}

func (l *loop) countLearned(before int64) {
	learned := max(l.classifier.Labels()-before, 0)
	l.metrics.learned.Add(float64(learned))
	l.activity.learned.count += learned
}

func (l *loop) answer(out *parcel) {
	if len(l.queries) > 0 {
		l.predictions, l.asked = l.classifier.Model().Predict(l.predictions, l.queries), true
		out.addAnswers(l.queries, l.predictions)
		l.metrics.countAnswers(l.predictions)
		l.activity.noteAnswers(l.queries, l.predictions)
	}
}

// join follows the answers, so that no query is answered by a model that has its label.
func (l *loop) join(out *parcel) {
	if len(l.joining) == 0 {
		return
	}
	for _, j := range l.joining {
		var answer join.Answer
		if j.query >= 0 {
			answer = join.AnswerOf(&l.predictions[j.query])
		}
		l.table.Add(j.Record, j.time, answer)
	}
	l.table.RefuseAll(l.rejected)
	before := l.classifier.Labels()
	rejected := l.table.Apply(l.classifier, l.config.Classifier.LabelField, func(label string, a join.Answer) {
		l.live.add(l.aliases().Name(label), l.live.last, a)
	})
	for _, r := range rejected {
		if _, owned := l.answering[partitionOf(&r.Message)]; owned {
			out.addDeadLetter(&r.Message, fmt.Errorf("with its late label: %w", r.Err))
		}
	}
	l.countLearned(before)
	l.table.Expire(min(l.joining[len(l.joining)-1].time, time.Now().UnixMilli()))
}

// test scores an even sample of the labeled records before they are learned.
func (l *loop) test() {
	labeled := l.labeled[:0]
	for _, r := range l.fresh {
		if r.Label != "" && r.Err == nil {
			labeled = append(labeled, r)
		}
	}
	if l.labeled = labeled; len(labeled) > 0 {
		if l.tests < liveWindow {
			l.testSample(labeled)
		}
		l.live.last = l.aliases().Name(labeled[len(labeled)-1].Label)
	}
}

func (l *loop) testSample(labeled []*record.Record) {
	model := l.classifier.Current()
	if model == nil {
		return
	}
	if l.classifier.Sequential() {
		model = l.classifier.Model()
	}
	name := l.aliases().Name
	sample, previous := make([]*record.Record, min(len(labeled), testedPerBatch)), []string{l.live.last}
	for i := range sample {
		at := i * len(labeled) / len(sample)
		if sample[i] = labeled[at]; at > 0 {
			previous = append(previous, name(labeled[at-1].Label))
		}
	}
	l.predictions = model.Predict(l.predictions, sample)
	for i, r := range sample {
		l.live.add(name(r.Label), previous[i], join.AnswerOf(&l.predictions[i]))
	}
	l.tests += len(sample)
}
