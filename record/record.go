package record

import (
	"bytes"
	"encoding/binary"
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

	text         []byte
	numbers      []float32
	labelStart   int // the label's member in Value
	labelEnd     int
	labelMembers int
}

// Parse reads a message whose label, if it has one, is in labelField or in the label header.
func Parse(m Message, labelField string) *Record {
	r := new(Record)
	r.Parse(m, labelField)
	return r
}

// Parse replaces r with the content of m.
func (r *Record) Parse(m Message, labelField string) {
	const keep = 1 << 14 // one huge record must not pin its memory
	if cap(r.text) > keep || cap(r.numbers) > keep || cap(r.Fields) > keep/16 {
		*r = Record{}
	}
	*r = Record{Message: m, Fields: r.Fields[:0], text: r.text[:0], numbers: r.numbers[:0]}
	r.Err = r.parseValue(labelField)
	if len(m.Headers) == 0 {
		return
	}
	if label, ok := m.Header(HeaderLabel); ok && r.Label == "" {
		r.Err = errors.Join(r.Err, r.setLabel(label))
	}
	if id, ok := m.Header(HeaderID); ok && r.ID == nil {
		r.ID = AppendString(nil, string(id))
	}
}

func (r *Record) parseValue(labelField string) error {
	contentType, _ := r.Header(HeaderContentType)
	switch {
	case len(r.Value) == 0:
		return errors.New("the value is empty")
	case len(r.Value) > MaxBytes:
		return fmt.Errorf("the value has %d bytes; the limit is %d", len(r.Value), MaxBytes)
	case bytes.Contains(contentType, []byte("float32")):
		return r.parseFloat32()
	case IsImage(r.Value):
		r.Bare, r.Fields = true, append(r.Fields, Field{Name: []byte(BareImageField), Kind: Image, Bytes: r.Value})
		return nil
	}
	return r.parseJSON(labelField)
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
		before, after := bytes.TrimRight(m.Value[:r.labelStart], space), bytes.TrimLeft(m.Value[r.labelEnd:], space)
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
}

// Parse returns one record a message, valid until the next call.
func (b *Batch) Parse(messages []Message, labelField string) []*Record {
	for len(b.records) < len(messages) {
		b.records = append(b.records, new(Record))
	}
	parallel.Chunks(len(messages), 256, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			b.records[i].Parse(messages[i], labelField)
		}
	})
	return b.records[:len(messages)]
}
