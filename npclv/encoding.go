package npclv

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/must"
)

// TakeChanges returns each reference that changed since the last call, by its hash. One that was dropped is empty.
func (s *References) TakeChanges() map[uint64]Example {
	changes := s.changed
	for hash, e := range changes {
		if s.saved[hash] = true; e.Reference == nil {
			delete(s.saved, hash)
		}
	}
	s.changed = map[uint64]Example{}
	return changes
}

type referenceHeader struct {
	Copies, Serial        int64
	LabelLength, IDLength uint16
}

// Encode returns what Restore reads, or nil for no reference.
func (e Example) Encode() []byte {
	if e.Reference == nil {
		return nil
	}
	encoded := must.Have(binary.Append(nil, binary.LittleEndian, referenceHeader{e.Copies, e.Serial, uint16(len(e.Label)), uint16(len(e.ID))}))
	encoded = append(append(encoded, e.Label...), e.ID...)
	return e.Input.Append(must.Have(binary.Append(encoded, binary.LittleEndian, e.Key)))
}

func decodeReference(m *features.Map, keyLength int, encoded []byte) (*Reference, error) {
	var header referenceHeader
	in := bytes.NewBuffer(bytes.Clone(encoded))
	err := binary.Read(in, binary.LittleEndian, &header)
	r := &Reference{Copies: header.Copies, Serial: header.Serial, Key: make([]int16, keyLength)}
	r.Label, r.ID = string(in.Next(int(header.LabelLength))), append([]byte(nil), in.Next(int(header.IDLength))...)
	if errors.Join(err, binary.Read(in, binary.LittleEndian, r.Key)) != nil {
		return nil, errCutShort
	}
	r.Input, err = m.DecodeInput(in.Bytes())
	return r, err
}

var errCutShort = errors.New("a stored reference is cut short")

// Encode returns the references, each after its length as a varint.
func (r Recent) Encode() []byte {
	encoded := []byte{}
	for _, reference := range r {
		one := reference.example().Encode()
		encoded = append(binary.AppendUvarint(encoded, uint64(len(one))), one...)
	}
	return encoded
}

// DecodeRecent reads what Encode wrote.
func DecodeRecent(m *features.Map, encoded []byte) (recent Recent, err error) {
	for len(encoded) > 0 {
		length, n := binary.Uvarint(encoded)
		if n <= 0 || length > uint64(len(encoded)-n) {
			return nil, errCutShort
		}
		r, err := decodeReference(m, m.KeyLength(), encoded[n:][:length])
		if err != nil {
			return nil, err
		}
		r.Hash = hashOf(r.Label, &r.Input)
		recent, encoded = append(recent, r), encoded[n+int(length):]
	}
	return recent, nil
}

// Restore puts back a reference that TakeChanges gave.
func (s *References) Restore(hash uint64, encoded []byte) error {
	r, err := decodeReference(s.features, s.keyLength, encoded)
	if err != nil {
		return err
	}
	r.Hash = hash
	c := s.class(r.Label)
	if at, found := c.find(hash); !found && at < s.room() {
		s.insert(c, at, r)
		delete(s.changed, hash)
		s.saved[hash] = true
	}
	return nil
}
