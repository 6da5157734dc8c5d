package record

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sketchd/sketchd/internal/parallel"
)

// Limits on one record. Past any of them it is rejected.
const (
	MaxBytes       = 16 << 20
	MaxDepth       = 32
	MaxFields      = 10_000
	MaxNameBytes   = 512
	MaxVectorItems = 1 << 16
	MaxLabelBytes  = 256
)

// The field names that bare values get.
const (
	BareImageField  = "image"
	BareVectorField = "embedding"
)

// Kind is the form of a value. What the value means is the feature spec's business.
type Kind uint8

// The kinds of value. Booleans are strings, and null and NaN give no field.
const (
	Number Kind = iota
	String
	Words  // an array of strings, joined by spaces
	Vector // an array of numbers, of any depth; NaN marks a missing element
	Image  // the bytes of a PNG or JPEG file
)

// Field is a value and its path, such as merchant.country.
type Field struct {
	Name   []byte
	Kind   Kind
	Number float64
	Bytes  []byte // for a Number, as it was written
	Vector []float32
}

// Record is a parsed message. It points into the message and into memory that the next Parse reuses.
type Record struct {
	Message
	ID     []byte // JSON text, or nil
	Label  string // empty if unlabeled
	Fields []Field
	Bare   bool  // the value is one image or vector, which has no name of its own
	Err    error // why the record cannot be used

	// Serial is set by the classifier that learns the record: its place among the labeled ones.
	Serial int64
	// Delayed says that other records came between this one and its label.
	Delayed bool

	members      int // at the top level
	others       int // values at any depth that a verdict would not have
	retracts     bool
	body         []byte // the JSON that was parsed
	text         []byte
	numbers      []float32
	labelStart   int // the label's member in body
	labelEnd     int
	labelMembers int
}

// Parse reads a message whose label, if it has one, is in labelField or in the label header.
func Parse(m Message, labelField string) *Record {
	r := new(Record)
	r.Parse(m, labelField)
	return r
}

// FromJSON parses JSON objects that come from no topic.
func FromJSON(labelField string, values ...string) (records []*Record) {
	for _, value := range values {
		records = append(records, Parse(Message{Value: []byte(value)}, labelField))
	}
	return records
}

// Parse replaces r with the content of m.
func (r *Record) Parse(m Message, labelField string) {
	const keep = 1 << 14 // one huge record must not pin its memory
	if cap(r.text) > keep || cap(r.numbers) > keep || cap(r.Fields) > keep/16 {
		*r = Record{}
	}
	r.reset(m)
	r.Err = r.parseValue(labelField)
	if len(m.Headers) == 0 {
		return
	}
	if label, ok := m.Header(HeaderLabel); ok && r.Label == "" {
		r.Err = cmp.Or(r.Err, r.setLabel(label))
	}
	if id, ok := m.Header(HeaderID); ok && r.ID == nil {
		r.ID = AppendString(nil, string(id))
	}
}

// reset empties r, but keeps its memory.
func (r *Record) reset(m Message) {
	r.keepFields(0)
	*r = Record{Message: m, Fields: r.Fields, text: r.text[:0], numbers: r.numbers[:0]}
}

// keepFields clears those past the first n. A stale one would keep its message alive, and all that was fetched with it.
func (r *Record) keepFields(n int) {
	clear(r.Fields[n:])
	r.Fields = r.Fields[:n]
}

func (r *Record) parseValue(labelField string) error {
	switch {
	case len(r.Value) == 0:
		return errors.New("the value is empty")
	case len(r.Value) > MaxBytes:
		return fmt.Errorf("the value has %d bytes; the limit is %d", len(r.Value), MaxBytes)
	case r.Fault != "":
		return errors.New(r.Fault)
	case r.Decoded != nil:
		return r.parseUnwrapped(r.Decoded, labelField)
	case r.HasSchemaID():
		return errors.New("the value is in the Confluent wire format: set schema_registry.url")
	case r.isFloat32():
		return r.parseFloat32()
	case IsImage(r.Value):
		r.Bare, r.Fields = true, append(r.Fields, Field{Name: []byte(BareImageField), Kind: Image, Bytes: r.Value})
		return nil
	}
	return r.parseUnwrapped(r.Value, labelField)
}

// parseUnwrapped parses the row in up to two envelopes: Kafka Connect's around Debezium's.
func (r *Record) parseUnwrapped(value []byte, labelField string) error {
	for range 2 {
		seen, err := r.parseJSON(value, labelField)
		if err != nil || seen == 0 {
			return err
		}
		if value, err = unwrap(value, seen, r.members); value == nil || err != nil {
			return err
		}
		r.reset(r.Message)
	}
	_, err := r.parseJSON(value, labelField)
	return err
}

// IsDeletion reports whether the message is a change event that deletes a row.
func (r *Record) IsDeletion() bool { return errors.Is(r.Err, ErrDeletion) }

// IsVerdict reports whether the message only gives a label to the record with its id, or retracts that record.
func (r *Record) IsVerdict() bool {
	return r.Err == nil && !r.Bare && r.others == 0 && r.HasID() && (r.Label != "") != r.retracts
}

// HasID reports whether the record has an id that a verdict could name.
func (r *Record) HasID() bool {
	return len(r.ID) > 0 && len(r.ID) <= MaxNameBytes && string(r.ID) != "null" && string(r.ID) != `""`
}

// Identity returns the id as text, so that 17 and "17" are one.
func (r *Record) Identity() (id string) {
	if len(r.ID) > 1 && r.ID[0] == '"' && (bytes.IndexByte(r.ID, '\\') < 0 || json.Unmarshal(r.ID, &id) != nil) {
		return string(r.ID[1 : len(r.ID)-1])
	}
	return cmp.Or(id, string(Canonical(r.ID)))
}

func (r *Record) parseFloat32() error {
	if len(r.Value)%4 != 0 || len(r.Value)/4 > MaxVectorItems {
		return fmt.Errorf("a float32 value of %d bytes: it must be a multiple of 4, up to %d", len(r.Value), 4*MaxVectorItems)
	}
	for word := range slices.Chunk(r.Value, 4) {
		v := math.Float32frombits(binary.LittleEndian.Uint32(word))
		if math.IsInf(float64(v), 0) {
			return fmt.Errorf("element %d of the float32 value is infinite", len(r.numbers))
		}
		r.numbers = append(r.numbers, v)
	}
	r.Bare, r.Fields = true, append(r.Fields, Field{Name: []byte(BareVectorField), Kind: Vector, Vector: r.numbers})
	return nil
}

// WithoutLabel returns the record's message as a query.
func (r *Record) WithoutLabel(labelField string) Message {
	m := r.Message
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h Header) bool { return strings.EqualFold(h.Key, HeaderLabel) })
	for ; r.labelEnd > 0; r = Parse(m, labelField) {
		const space = " \t\r\n"
		before, after := bytes.TrimRight(r.body[:r.labelStart], space), bytes.TrimLeft(r.body[r.labelEnd:], space)
		if rest, ok := bytes.CutPrefix(after, []byte(",")); ok {
			after = rest
		} else {
			before = bytes.TrimSuffix(before, []byte(","))
		}
		if m.Value = slices.Concat(before, after); r.labelMembers == 1 {
			break
		}
	}
	return m
}

// Batch parses many messages on all cores, in memory that it reuses.
type Batch struct {
	records []*Record
	used    int
}

// Parse returns one record a message, valid until the next call.
func (b *Batch) Parse(messages []Message, labelField string) []*Record {
	for len(b.records) < len(messages) {
		b.records = append(b.records, new(Record))
	}
	for ; b.used > len(messages); b.used-- {
		b.records[b.used-1].reset(Message{})
	}
	b.used = len(messages)
	parallel.Chunks(len(messages), 256, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			b.records[i].Parse(messages[i], labelField)
		}
	})
	return b.records[:len(messages)]
}
