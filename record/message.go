// Package record turns the bytes of a message into a record: named fields, and perhaps an id and a label.
package record

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// Headers that describe a message.
const (
	HeaderContentType = "content-type"
	HeaderLabel       = "label"
	HeaderID          = "id"
	// HeaderOrigin marks what sketchd wrote, which it never learns or answers.
	HeaderOrigin = "sketchd-origin"
	// ContentTypeFloat32 marks a value that is a vector of little-endian float32.
	ContentTypeFloat32 = "application/x-float32"
)

// Header is a Kafka record header.
type Header struct {
	Key   string
	Value []byte
}

// Source is a message's place. For a file, Topic is its path and Offset a line or an index.
type Source struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

func (s Source) String() string { return string(s.appendPlace([]byte(s.Topic))) }

// AppendQuoted appends what String gives, as a JSON string.
func (s Source) AppendQuoted(dst []byte) []byte {
	dst = AppendString(dst, s.Topic)
	return append(s.appendPlace(dst[:len(dst)-1]), '"')
}

func (s Source) appendPlace(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, '/'), int64(s.Partition), 10)
	return strconv.AppendInt(append(dst, '@'), s.Offset, 10)
}

// Message is a record as Kafka carries it. A nil Value is a tombstone.
type Message struct {
	Key, Value []byte
	Headers    []Header
	Source     Source
	// Decoded is the JSON that a value with a schema stands for, and Fault says why there is none.
	Decoded []byte `json:",omitempty"`
	Fault   string `json:",omitempty"`
}

// Header returns the value of the last header of that name, in any letter case.
func (m *Message) Header(name string) (value []byte, found bool) {
	for _, h := range slices.Backward(m.Headers) {
		if strings.EqualFold(h.Key, name) {
			return h.Value, true
		}
	}
	return nil, false
}

// IsSkipped reports whether the message is a tombstone or sketchd's own output, which are neither learned nor answered.
func (m *Message) IsSkipped() bool {
	_, ours := m.Header(HeaderOrigin)
	return m.Value == nil || ours
}

// Clone returns a copy that shares no memory with m.
func (m *Message) Clone() Message {
	clone := Message{bytes.Clone(m.Key), bytes.Clone(m.Value), slices.Clone(m.Headers), m.Source, bytes.Clone(m.Decoded), m.Fault}
	for i := range clone.Headers {
		clone.Headers[i].Value = bytes.Clone(clone.Headers[i].Value)
	}
	return clone
}

// CloneValue is Clone without the key and the headers that say nothing of the value.
func (m *Message) CloneValue() Message {
	clone := Message{Value: bytes.Clone(m.Value), Source: m.Source, Decoded: bytes.Clone(m.Decoded)}
	if contentType, ok := m.Header(HeaderContentType); ok {
		clone.Headers = []Header{{HeaderContentType, bytes.Clone(contentType)}}
	}
	return clone
}

func (m *Message) isFloat32() bool {
	contentType, _ := m.Header(HeaderContentType)
	return bytes.Contains(contentType, []byte("float32"))
}

// HasSchemaID reports whether the value is in the Confluent wire format: a zero, a schema's id, and the payload.
func (m *Message) HasSchemaID() bool { return len(m.Value) >= 5 && m.Value[0] == 0 && !m.isFloat32() }
