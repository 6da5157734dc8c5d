package store

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/sketchd/sketchd/internal/envelope"
)

var snapshotFormat = envelope.Format{Magic: "SKETCHDS", Version: FormatVersion, Name: "snapshot"}

// Encode returns a snapshot of the contents: each value after its section and its key, all with their lengths.
func Encode(contents Contents) []byte {
	size := 0
	for name, section := range contents {
		for key, value := range section {
			size += len(name) + len(key) + len(value) + 3*binary.MaxVarintLen32
		}
	}
	body := make([]byte, 0, size)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		for _, key := range slices.Sorted(maps.Keys(contents[name])) {
			for _, part := range [][]byte{[]byte(name), []byte(key), contents[name][key]} {
				body = append(binary.AppendUvarint(body, uint64(len(part))), part...)
			}
		}
	}
	return snapshotFormat.Seal(body)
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
		if contents[name] == nil {
			contents[name] = map[string][]byte{}
		}
		contents[name][string(parts[1])] = parts[2]
	}
	return contents, nil
}
