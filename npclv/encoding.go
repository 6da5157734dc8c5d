package npclv

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// TakeChanges returns the encoding of each reference that changed since the last call, by its hash.
// One that was dropped has nil.
func (s *References) TakeChanges() map[uint64][]byte {
	changes := make(map[uint64][]byte, len(s.changed))
	for hash, r := range s.changed {
		if changes[hash] = nil; r != nil {
			changes[hash] = r.encode()
		}
	}
	clear(s.changed)
	return changes
}

type referenceHeader struct {
	Copies                int64
	LabelLength, IDLength uint16
}

func (r *Reference) encode() []byte {
	encoded := must(binary.Append(nil, binary.LittleEndian, referenceHeader{r.Copies, uint16(len(r.Label)), uint16(len(r.ID))}))
	encoded = append(append(encoded, r.Label...), r.ID...)
	return r.Input.Append(must(binary.Append(encoded, binary.LittleEndian, r.Key)))
}

// Restore puts back a reference that TakeChanges encoded.
func (s *References) Restore(hash uint64, encoded []byte) (err error) {
	var header referenceHeader
	in := bytes.NewBuffer(bytes.Clone(encoded))
	err = binary.Read(in, binary.LittleEndian, &header)
	r := &Reference{Hash: hash, Copies: header.Copies, Key: make([]int16, s.keyLength)}
	r.Label, r.ID = string(in.Next(int(header.LabelLength))), append([]byte(nil), in.Next(int(header.IDLength))...)
	if errors.Join(err, binary.Read(in, binary.LittleEndian, r.Key)) != nil {
		return errors.New("a stored reference is cut short")
	}
	if r.Input, err = s.features.DecodeInput(in.Bytes()); err != nil {
		return err
	}
	c := s.class(r.Label)
	if at, found := c.find(hash); !found && at < s.room() {
		s.insert(c, at, r)
		delete(s.changed, hash)
	}
	return nil
}
