package npclv

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/must"
)

// TakeChanges returns the encoding of each reference that changed since the last call, by its hash.
// One that was dropped has nil.
func (s *References) TakeChanges() map[uint64][]byte {
	changes := make(map[uint64][]byte, len(s.changed))
	for hash, r := range s.changed {
		if r != nil {
			changes[hash], s.saved[hash] = r.encode(), true
		} else {
			changes[hash] = nil
			delete(s.saved, hash)
		}
	}
	clear(s.changed)
	return changes
}

type referenceHeader struct {
	Copies, Serial        int64
	LabelLength, IDLength uint16
}

func (r *Reference) encode() []byte {
	encoded := must.Have(binary.Append(nil, binary.LittleEndian, referenceHeader{r.Copies, r.Serial, uint16(len(r.Label)), uint16(len(r.ID))}))
	encoded = append(append(encoded, r.Label...), r.ID...)
	return r.Input.Append(must.Have(binary.Append(encoded, binary.LittleEndian, r.Key)))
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
		one := reference.encode()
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

// Restore puts back a reference that TakeChanges encoded.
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
