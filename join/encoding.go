package join

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/record"
)

// The key of the counts. Entries lie under their numbers, big-endian.
const countsKey = "counts"

// TakeChanges returns the values that changed since the last call, by key. One that is gone is nil.
func (t *Table) TakeChanges() map[string][]byte {
	changes := map[string][]byte{}
	put := func(e *Entry) {
		key := string(binary.BigEndian.AppendUint64(nil, e.number))
		if changes[key] = nil; !e.gone {
			changes[key] = e.encode()
		}
	}
	for _, e := range t.changed {
		put(e)
	}
	for _, e := range slices.Backward(t.queue) {
		if e.number < t.saved {
			break
		} else if !e.gone {
			put(e)
		}
	}
	if len(changes) > 0 || t.saved != t.next {
		changes[countsKey], _ = json.Marshal(t.Counts) // integers always marshal
	}
	t.saved = t.next
	clear(t.changed)
	return changes
}

// Above its flags, an entry has its answer's place among the statuses.
const verdictFlag, escalatedFlag, flagBits = 1, 2, 2

var statuses = []cascade.Status{"", cascade.OK, cascade.NotReady, cascade.Abstained, cascade.Rejected}

// encode writes eight varints, and then ten strings after their lengths.
func (e *Entry) encode() []byte {
	flags, m := int64(slices.Index(statuses, e.Answer.Status))<<flagBits, &e.Message
	if e.isVerdict {
		flags |= verdictFlag
	}
	if e.Answer.Stage == cascade.StageNPCLV {
		flags |= escalatedFlag
	}
	encoded := make([]byte, 0, 128+len(m.Value)+len(m.Decoded))
	for _, n := range []int64{flags, e.Time, int64(e.Partition), e.Offset, e.Serial, int64(math.Float32bits(float32(e.Answer.Confidence))), int64(m.Source.Partition), m.Source.Offset} {
		encoded = binary.AppendVarint(encoded, n)
	}
	contentType, _ := m.Header(record.HeaderContentType)
	for _, s := range []string{e.id, e.Topic, m.Source.Topic, e.label, e.Learned, e.Answer.Label, e.Answer.SketchLabel, string(contentType)} {
		encoded = append(binary.AppendVarint(encoded, int64(len(s))), s...)
	}
	for _, b := range [][]byte{m.Value, m.Decoded} {
		encoded = append(binary.AppendVarint(encoded, int64(len(b))), b...)
	}
	return encoded
}

var errMalformed = errors.New("an entry of the label join is malformed")

func decode(encoded []byte) (e *Entry, err error) {
	number := func() int64 {
		value, n := binary.Varint(encoded)
		if n <= 0 {
			err = errMalformed
		}
		encoded = encoded[max(n, 0):]
		return value
	}
	text := func() (s string) {
		if n := number(); n >= 0 && n <= int64(len(encoded)) {
			s, encoded = string(encoded[:n]), encoded[n:]
		} else {
			err = errMalformed
		}
		return s
	}
	flags := number()
	if e = (&Entry{isVerdict: flags&verdictFlag != 0}); flags&escalatedFlag != 0 {
		e.Answer.Stage = cascade.StageNPCLV
	}
	status := flags >> flagBits
	if status < 0 || status >= int64(len(statuses)) {
		return nil, errMalformed
	}
	e.Answer.Status = statuses[status]
	m := &e.Message
	e.Time, e.Partition, e.Offset, e.Serial = number(), int32(number()), number(), number()
	e.Answer.Confidence, m.Source.Partition, m.Source.Offset = float64(math.Float32frombits(uint32(number()))), int32(number()), number()
	e.id, e.Topic, m.Source.Topic, e.label, e.Learned, e.Answer.Label, e.Answer.SketchLabel = text(), text(), text(), text(), text(), text(), text()
	if contentType := text(); contentType != "" {
		m.Headers = []record.Header{{Key: record.HeaderContentType, Value: []byte(contentType)}}
	}
	m.Value, m.Decoded = []byte(text()), append([]byte(nil), text()...)
	return e, err
}

// Restore fills an empty table with what its changes added up to.
func (t *Table) Restore(stored map[string][]byte) error {
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if key == countsKey {
			if err := json.Unmarshal(stored[key], &t.Counts); err != nil {
				return err
			}
			continue
		}
		e, err := decode(stored[key])
		if err != nil || len(key) != 8 {
			return errMalformed
		}
		e.number = binary.BigEndian.Uint64([]byte(key))
		t.insert(e)
	}
	t.saved = t.next
	return nil
}
