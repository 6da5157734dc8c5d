package join

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/record"
)

// key stands for an id.
type key [16]byte

func keyOf(id string) key {
	sum := sha256.Sum256([]byte(id))
	return key(sum[:len(key{})])
}

// A frame is a key, a kind, and one of three things: a message as it came with its entry's state, a later state, or
// a list of the positions of the id's present states. The newest list or message holds.
type frame struct {
	key
	kind byte
	time int64 // of the message
	rest reader
}

// The bits of a kind.
const (
	hasMessage = 1 << iota
	isList
	isVerdict
	isLabeled
)

var errMalformed = errors.New("the label join is malformed")

// reader takes varints and strings off a frame.
type reader struct {
	bytes []byte
	err   error
}

func (r *reader) number() int64 {
	value, n := binary.Varint(r.bytes)
	if n <= 0 {
		r.bytes, r.err = nil, errMalformed
		return 0
	}
	r.bytes = r.bytes[n:]
	return value
}

func (r *reader) raw() (b []byte) {
	if n := r.number(); n < 0 || n > int64(len(r.bytes)) {
		r.bytes, r.err = nil, errMalformed
	} else if n > 0 {
		b, r.bytes = r.bytes[:n:n], r.bytes[n:]
	}
	return b
}

func (r *reader) text() string { return string(r.raw()) }

func (r *reader) source() record.Source {
	return record.Source{Topic: r.text(), Partition: int32(r.number()), Offset: r.number()}
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func appendTexts[T string | []byte](dst []byte, texts ...T) []byte {
	for _, text := range texts {
		dst = append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	return dst
}

func appendSource(dst []byte, s record.Source) []byte {
	return appendNumbers(appendTexts(dst, s.Topic), int64(s.Partition), s.Offset)
}

func appendHeader(dst []byte, k key, kind byte) []byte { return append(append(dst, k[:]...), kind) }

// appendMessage starts the frame of an entry that has just come.
func (e *Entry) appendMessage(dst []byte) []byte {
	kind := byte(hasMessage)
	if e.isVerdict {
		kind |= isVerdict
	} else if e.label != "" {
		kind |= isLabeled
	}
	contentType, _ := e.Message.Header(record.HeaderContentType)
	dst = appendTexts(appendNumbers(appendHeader(dst, e.key, kind), e.Time), e.id)
	return appendTexts(appendSource(dst, e.Message.Source), contentType, e.Message.Value, e.Message.Decoded)
}

// frameAt reads a frame up to its message's time.
func (l *log) frameAt(at int64) (f frame, next int64) {
	bytes, next := l.read(at)
	if len(bytes) <= len(f.key) {
		return frame{rest: reader{err: errMalformed}}, next
	}
	f.key, f.kind, f.rest.bytes = key(bytes), bytes[len(f.key)], bytes[len(f.key)+1:]
	if f.kind&hasMessage != 0 {
		f.time = f.rest.number()
	}
	return f, next
}

// readMessage fills in what never changes of an entry, which then points into the log.
func (f *frame) readMessage(e *Entry) {
	r, m := &f.rest, &e.Message
	e.key, e.isVerdict, e.id, *m = f.key, f.kind&isVerdict != 0, r.text(), record.Message{Source: r.source()}
	if contentType := r.raw(); contentType != nil {
		m.Headers = []record.Header{{Key: record.HeaderContentType, Value: contentType}}
	}
	m.Value, m.Decoded = r.raw(), r.raw()
}

var (
	statuses = []cascade.Status{"", cascade.OK, cascade.NotReady, cascade.Abstained, cascade.Rejected}
	stages   = []cascade.Stage{"", cascade.StageSketch, cascade.StageNPCLV}
)

// appendState appends the rest of an entry.
func (e *Entry) appendState(dst []byte) []byte {
	a := &e.Answer
	dst = appendNumbers(appendSource(dst, e.Source), e.Time, e.at, e.number, e.Serial,
		int64(slices.Index(statuses, a.Status)), int64(slices.Index(stages, a.Stage)), int64(math.Float32bits(float32(a.Confidence))))
	return appendTexts(dst, e.label, e.Learned, a.Label, a.SketchLabel)
}

func choose[T any](r *reader, options []T) (chosen T) {
	if n := r.number(); n >= 0 && n < int64(len(options)) {
		return options[n]
	}
	r.err = errMalformed
	return chosen
}

// entryAt returns the entry whose state is in the frame at a position.
func (l *log) entryAt(at int64) (*Entry, error) {
	f, _ := l.frameAt(at)
	e, r := &Entry{stateAt: at}, &f.rest
	if f.kind&hasMessage != 0 {
		f.readMessage(e)
	}
	e.state = r.bytes
	e.Source, e.Time, e.at, e.number, e.Serial = r.source(), r.number(), r.number(), r.number(), r.number()
	e.Answer = Answer{Status: choose(r, statuses), Stage: choose(r, stages), Confidence: float64(math.Float32frombits(uint32(r.number())))}
	e.label, e.Learned, e.Answer.Label, e.Answer.SketchLabel = r.text(), r.text(), r.text(), r.text()
	if f.kind&hasMessage == 0 && r.err == nil {
		f, _ = l.frameAt(e.at)
		f.readMessage(e)
	}
	if f.kind&hasMessage == 0 {
		return nil, errMalformed
	}
	return e, f.rest.err
}

// entriesAt returns those of an id, given its newest list or message.
func (l *log) entriesAt(at int64) (entries []*Entry, err error) {
	f, _ := l.frameAt(at)
	positions := []int64{at}
	if f.kind&isList != 0 {
		for positions = nil; len(f.rest.bytes) > 0; {
			positions = append(positions, at-f.rest.number())
		}
	}
	for _, position := range positions {
		e, err := l.entryAt(position)
		if err != nil || e.key != f.key {
			return nil, errMalformed
		}
		entries = append(entries, e)
	}
	return entries, nil
}
