package join

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
)

// The key of the header. Segments lie under their positions, big-endian.
const headerKey = "header"

type header struct {
	*Counts
	*log
	Messages *int64 `json:"messages"`
}

func (t *Table) header() header { return header{&t.Counts, &t.log, &t.next} }

func segmentKey(start int64) string { return string(binary.BigEndian.AppendUint64(nil, uint64(start))) }

// TakeChanges returns the values that changed since the last call, by key. One that is gone is nil. Any of the
// additions may be stored ahead of the rest, as they have no effect without it.
func (t *Table) TakeChanges() (additions, rest map[string][]byte) {
	for _, k := range t.openKeys() {
		t.close(k)
	}
	encoded, _ := json.Marshal(t.header()) // integers always marshal
	if string(encoded) == t.savedHeader {
		return nil, nil
	}
	additions, rest = map[string][]byte{}, map[string][]byte{headerKey: encoded}
	for _, name := range t.savedKeys {
		rest[name] = nil
	}
	t.savedKeys = t.savedKeys[:0]
	for i, s := range t.log.segments {
		name := segmentKey(s.start)
		if delete(rest, name); i == len(t.log.segments)-1 {
			s.bytes = slices.Clip(s.bytes) // it is still growing
		}
		if t.savedKeys = append(t.savedKeys, name); s.end() > t.savedEnd {
			additions[name] = s.bytes
		}
	}
	t.savedHeader, t.savedEnd = string(encoded), t.log.End
	return additions, rest
}

// Restore fills an empty table with what its changes added up to.
func (t *Table) Restore(stored map[string][]byte) error {
	if h := t.header(); stored[headerKey] != nil {
		if err := json.Unmarshal(stored[headerKey], &h); err != nil {
			return err
		}
	}
	t.savedKeys, t.savedEnd = slices.DeleteFunc(slices.Sorted(maps.Keys(stored)), func(name string) bool { return name == headerKey }), t.log.End
	// Additions may have been stored without the rest, so each segment ends where the next starts.
	end := t.log.End
	for _, name := range slices.Backward(t.savedKeys) {
		if len(name) != 8 {
			return errMalformed
		}
		if start := binary.BigEndian.Uint64([]byte(name)); end > 0 && start < uint64(end) {
			kept := bytes.Clone(stored[name][:min(int64(len(stored[name])), end-int64(start))])
			t.log.segments, end = append(t.log.segments, segment{int64(start), slices.Clip(kept)}), int64(start)
		}
	}
	slices.Reverse(t.log.segments)
	return t.reindex()
}

func (t *Table) reindex() error {
	for at := t.log.Head; at < t.log.End; {
		f, next := t.log.frameAt(at)
		if f.rest.err != nil {
			return f.rest.err
		}
		if f.kind&(hasMessage|isList) != 0 {
			if t.index[f.key] = at; f.kind&isList != 0 && len(f.rest.bytes) == 0 {
				delete(t.index, f.key)
			}
		}
		at = next
	}
	for _, at := range t.index {
		if _, err := t.log.entriesAt(at); err != nil {
			return err
		}
	}
	return nil
}
