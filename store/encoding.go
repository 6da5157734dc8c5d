package store

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/sketchd/sketchd/internal/envelope"
	"go.etcd.io/bbolt"
)

var snapshotFormat = envelope.Format{Magic: "SKETCHDS", Version: FormatVersion, Name: "snapshot"}

// WriteSnapshot writes the contents: each value after its section and its key, all with their lengths.
// A checkpoint may have to wait for it, so w must be quick.
func (s *Store) WriteSnapshot(w io.Writer) error {
	return snapshotFormat.Write(w, func(w io.Writer) error {
		var head []byte
		write := func(section, key, value []byte) error {
			head = append(binary.AppendUvarint(head[:0], uint64(len(section))), section...)
			head = append(binary.AppendUvarint(head, uint64(len(key))), key...)
			head = binary.AppendUvarint(head, uint64(len(value)))
			_, headErr := w.Write(head)
			_, err := w.Write(value)
			return cmp.Or(headErr, err)
		}
		return s.guard(func() error { return s.db.View(func(tx *bbolt.Tx) error { return walk(tx, write) }) })
	})
}

// Decode reads a snapshot. The values point into it.
func Decode(snapshot []byte) (Contents, error) {
	body, err := snapshotFormat.Open(snapshot)
	if err != nil {
		return nil, err
	}
	contents := Contents{}
	for len(body) > 0 {
		var parts [3][]byte
		for i := range parts {
			length, n := binary.Uvarint(body)
			if n <= 0 || length > uint64(len(body)-n) {
				return nil, envelope.ErrDamaged
			}
			parts[i], body = body[n:][:length:length], body[n+int(length):]
		}
		name := string(parts[0])
		if name == "" || name == string(manifestBucket) || len(parts[1]) == 0 {
			return nil, envelope.ErrDamaged
		}
		add(contents, name, string(parts[1]), parts[2])
	}
	return contents, nil
}
