package join

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// log is a queue of frames, each known by its position in all the bytes that were ever added. What is written never
// changes and holds no pointer, so a checkpoint need not copy it and the garbage collector need not read it.
type log struct {
	segments []segment
	// Head is the position of the oldest frame, and End that after the newest.
	Head int64 `json:"head"`
	End  int64 `json:"end"`
}

// segment is whole frames, each after its length as a varint.
type segment struct {
	start int64
	bytes []byte
}

const segmentBytes = 256 << 10

func (s *segment) end() int64 { return s.start + int64(len(s.bytes)) }

// add returns the position of a copy of the frame.
func (l *log) add(frame []byte) (at int64) {
	room, last := binary.MaxVarintLen64+len(frame), len(l.segments)-1
	if last < 0 || cap(l.segments[last].bytes)-len(l.segments[last].bytes) < room {
		// So that little of any is left unused, a large frame gets a segment of its size, and the last is cut to its own.
		if room < segmentBytes/16 {
			room = segmentBytes
		} else if last >= 0 && cap(l.segments[last].bytes)-len(l.segments[last].bytes) > segmentBytes/16 {
			l.segments[last].bytes = slices.Clone(l.segments[last].bytes)
		}
		l.segments, last = append(l.segments, segment{l.End, make([]byte, 0, room)}), last+1
	}
	s := &l.segments[last]
	s.bytes = append(binary.AppendUvarint(s.bytes, uint64(len(frame))), frame...)
	at, l.End = l.End, s.end()
	return at
}

// read returns the frame at a position, or nil if there is none, and the position after it.
func (l *log) read(at int64) (frame []byte, next int64) {
	i, _ := slices.BinarySearchFunc(l.segments, at+1, func(s segment, after int64) int { return cmp.Compare(s.start, after) })
	if at < l.Head || i == 0 || at >= l.segments[i-1].end() {
		return nil, l.End
	}
	rest := l.segments[i-1].bytes[at-l.segments[i-1].start:]
	length, n := binary.Uvarint(rest)
	if n <= 0 || length > uint64(len(rest)-n) {
		return nil, l.End
	}
	return rest[n:][:length:length], at + int64(n) + int64(length)
}

// dropBefore moves the head.
func (l *log) dropBefore(at int64) {
	for l.Head = at; len(l.segments) > 0 && l.segments[0].end() <= at; {
		l.segments[0], l.segments = segment{}, l.segments[1:]
	}
}
