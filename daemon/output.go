package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/record"
)

// The headers of a dead letter, beside its record's own.
const (
	headerError     = "sketchd-error"
	headerTopic     = "sketchd-topic"
	headerPartition = "sketchd-partition"
	headerOffset    = "sketchd-offset"
	headerOmitted   = "sketchd-omitted"
)

// predictionHeaders is shared by all predictions for records without headers.
var predictionHeaders = []record.Header{{Key: record.HeaderOrigin, Value: []byte("prediction")}}

// parcel is one batch's output.
type parcel struct {
	predictions []record.Message
	times       []int64 // of the queries, in milliseconds
	text        []byte  // the predictions' values
	deadLetters []record.Message
	answered    broker.Offsets // the answering cursors once it is written
	bodies      []*broker.Body // whose last records these are
	generation  int
	then        func()
}

func (p *parcel) addAnswers(queries []*record.Record, predictions []cascade.Prediction) {
	for i, r := range queries {
		start, headers := len(p.text), predictionHeaders
		for _, h := range r.Headers {
			if !strings.EqualFold(h.Key, record.HeaderContentType) {
				headers = append(headers, h)
			}
		}
		p.text = predictions[i].AppendJSON(p.text, r)
		p.predictions = append(p.predictions, record.Message{Key: r.Key, Value: p.text[start:], Headers: headers, Source: r.Source})
		if err := predictions[i].Err; err != nil {
			p.addDeadLetter(&r.Message, err)
		}
	}
}

func (p *parcel) addDeadLetter(m *record.Message, cause error) {
	letter := *m
	letter.Headers = append(letter.Headers[:len(m.Headers):len(m.Headers)],
		record.Header{Key: headerError, Value: []byte(cause.Error())},
		record.Header{Key: headerTopic, Value: []byte(m.Source.Topic)},
		record.Header{Key: headerPartition, Value: strconv.AppendInt(nil, int64(m.Source.Partition), 10)},
		record.Header{Key: headerOffset, Value: strconv.AppendInt(nil, m.Source.Offset, 10)})
	p.deadLetters = append(p.deadLetters, letter)
}

// shrinkDeadLetter keeps only the cause and the source, by which the record can be found.
func shrinkDeadLetter(m *record.Message) bool {
	const ours = 4
	last := len(m.Headers)
	if m.Headers[last-1].Key == headerOmitted {
		return false
	}
	m.Key, m.Value = nil, []byte{}
	m.Headers = append(m.Headers[last-ours:last:last], record.Header{Key: headerOmitted, Value: []byte("the record is too large for this topic")})
	return true
}

// shrinkPrediction gives up the key, the headers and the id, since source still names the query.
func shrinkPrediction(m *record.Message) bool {
	value := append([]byte(`{"id":null`), m.Value[strings.LastIndex(string(m.Value), `,"status":"`):]...)
	shrunk := m.Key != nil || len(m.Headers) > 1 || len(value) < len(m.Value)
	m.Key, m.Value, m.Headers = nil, value, predictionHeaders
	return shrunk
}

// So many parcels may wait for the broker. They are then written together.
const inFlight = 4

// output writes parcels in order, and knows how far the broker has acknowledged them.
type output struct {
	parcels                  chan *parcel
	spare                    chan *parcel
	predictions, deadLetters broker.Producer
	metrics                  *metrics
	log                      *slog.Logger
	warned                   time.Time

	mutex      sync.Mutex
	answered   broker.Offsets
	generation int
}

func newOutput(d *Daemon) *output {
	warn := func(err error) { d.log.Warn("cannot write; trying again", "error", err) }
	o := &output{
		parcels: make(chan *parcel, inFlight), spare: make(chan *parcel, 2*inFlight+1), metrics: d.metrics, log: d.log, answered: broker.Offsets{},
		predictions: broker.Producer{Client: d.client, Topic: d.config.Output, Warn: warn, Shrink: shrinkPrediction},
		deadLetters: broker.Producer{Client: d.client, Topic: d.config.DeadLetterTopic(), Warn: warn, Shrink: shrinkDeadLetter},
	}
	return o
}

func (o *output) restore(cursors []Cursor) {
	answered := broker.Offsets{}
	for _, cursor := range cursors {
		answered[broker.Partition{Topic: cursor.Topic, ID: cursor.Partition}] = cursor.Answered
	}
	o.resume(answered)
}

func (o *output) newParcel() (p *parcel) {
	select {
	case p = <-o.spare:
	default:
		p = new(parcel)
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	p.generation = o.generation
	return p
}

func (o *output) recycle(p *parcel) {
	for _, body := range p.bodies {
		body.Release()
	}
	clear(p.predictions)
	*p = parcel{predictions: p.predictions[:0], times: p.times[:0], text: p.text[:0]}
	select {
	case o.spare <- p:
	default:
	}
}

// resume sets the cursors at which a new generation starts. Parcels of an earlier one no longer move them.
func (o *output) resume(start broker.Offsets) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.generation++
	maps.Copy(o.answered, start)
}

func (o *output) acknowledged() broker.Offsets {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return maps.Clone(o.answered)
}

// run writes until the channel closes. After an error it only empties the channel, and calls failed.
func (o *output) run(ctx context.Context, failed func(error)) (err error) {
	for p := range o.parcels {
		waiting := []*parcel{p}
		for range len(o.parcels) {
			waiting = append(waiting, <-o.parcels)
		}
		if err != nil {
			continue
		}
		if err = o.write(ctx, waiting); err != nil {
			failed(err)
		}
	}
	return err
}

func (o *output) write(ctx context.Context, parcels []*parcel) error {
	var deadLetters, predictions [][]record.Message
	for _, p := range parcels {
		deadLetters, predictions = append(deadLetters, p.deadLetters), append(predictions, p.predictions)
	}
	if err := o.deadLetters.Produce(ctx, deadLetters...); err != nil {
		return fmt.Errorf("writing dead letters: %w", err)
	}
	if err := o.predictions.Produce(ctx, predictions...); err != nil {
		return fmt.Errorf("writing predictions: %w", err)
	}
	for _, p := range parcels {
		o.noteWritten(p)
	}
	return nil
}

func (o *output) noteWritten(p *parcel) {
	o.metrics.countWritten(p)
	if len(p.deadLetters) > 0 && time.Since(o.warned) > 10*time.Second {
		cause, _ := p.deadLetters[0].Header(headerError)
		o.warned = time.Now()
		o.log.Warn("a record cannot be used", "source", p.deadLetters[0].Source.String(), "cause", string(cause), "see", o.deadLetters.Topic)
	}
	o.mutex.Lock()
	if p.generation == o.generation {
		maps.Copy(o.answered, p.answered)
	}
	o.mutex.Unlock()
	if p.then != nil {
		p.then()
	}
	o.recycle(p)
}
