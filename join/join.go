// Package join pairs labels that come on their own with the records that have their ids.
//
// What a record is learned as follows from the set of messages with its id, ordered by timestamp and source, and
// not from their order of arrival. So replicas that read the same partitions agree, as long as their tables have room.
package join

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/record"
)

// stamp orders messages.
type stamp struct {
	Time int64 // in milliseconds
	record.Source
}

func (s stamp) compare(other stamp) int {
	return cmp.Or(cmp.Compare(s.Time, other.Time), cmp.Compare(s.Topic, other.Topic), cmp.Compare(s.Partition, other.Partition), cmp.Compare(s.Offset, other.Offset))
}

// Entry is a record, or a verdict on one: a label or a retraction.
type Entry struct {
	stamp
	id        string
	number    uint64 // in the order of arrival
	isVerdict bool
	// label is a verdict's, empty for a retraction. For a record it is what holds without any verdict.
	label string
	gone  bool

	// Message is a record's.
	Message record.Message
	// Learned is the label under which the record is in the sketch, if it is, and Serial its place there.
	Learned string
	Serial  int64
	// Answer is the prediction that this replica gave, until a label scores it.
	Answer Answer
}

// Answer is what a prediction said.
type Answer struct {
	Status             cascade.Status // empty if there was none
	Label, SketchLabel string
	Confidence         float64
	Stage              cascade.Stage
}

func (e *Entry) size() int {
	const overhead = 320
	return overhead + len(e.id) + len(e.label) + len(e.Message.Value) + len(e.Message.Decoded)
}

// Counts is what became of verdicts and records.
type Counts struct {
	Joined    int64 `json:"joined"`
	Corrected int64 `json:"corrected"`
	Retracted int64 `json:"retracted"`
	// Unmatched verdicts left the table without having met a record: they came too late, or it never came.
	Unmatched int64 `json:"unmatched"`
	// Expired records left it without a label, and Crowded messages left it early for want of room.
	Expired int64 `json:"expired"`
	Crowded int64 `json:"crowded"`
}

// Table holds recent messages that have ids. It is not safe for concurrent use.
type Table struct {
	Counts
	window   int64
	maxBytes int

	byID     map[string][]*Entry // by stamp
	queue    []*Entry            // by arrival
	bytes    int
	next     uint64
	saved    uint64            // entries from this number on have never been saved
	changed  map[uint64]*Entry // of the others
	overfull []string
	parser   record.Batch
	touched  []string // ids whose labels may have changed
}

// New returns an empty table that joins messages at most a window apart, and holds about so many bytes.
func New(window time.Duration, maxBytes int) *Table {
	return &Table{window: window.Milliseconds(), maxBytes: maxBytes, byID: map[string][]*Entry{}, changed: map[uint64]*Entry{}}
}

// An id that recurs keeps only so many messages.
const maxPerID = 16

// Add takes a record or a verdict, with its timestamp in milliseconds. A labeled record is taken to be
// learned. It returns the entry, or nil for a repeat and for what has no id.
func (t *Table) Add(r *record.Record, timestamp int64) *Entry {
	if r.Err != nil || !r.HasID() {
		return nil
	}
	if t.maxBytes == 0 {
		if r.IsVerdict() {
			t.Unmatched++
		}
		return nil
	}
	e := &Entry{stamp: stamp{timestamp, r.Source}, id: r.Identity(), isVerdict: r.IsVerdict(), label: r.Label}
	others := t.byID[e.id]
	if !e.isVerdict {
		for _, other := range others {
			// A producer's retry repeats a query. The earlier stamp stands, whichever came first.
			near := max(e.Time-other.Time, other.Time-e.Time) <= t.window
			if r.Label == "" && !other.isVerdict && near && bytes.Equal(other.Message.Value, r.Value) {
				if e.compare(other.stamp) < 0 {
					other.stamp, t.touched = e.stamp, append(t.touched, e.id)
					slices.SortFunc(others, func(a, b *Entry) int { return a.compare(b.stamp) })
					t.note(other)
				}
				return nil
			}
		}
		e.Message, e.Learned, e.Serial = r.CloneValue(), r.Label, r.Serial
	}
	if len(others) >= maxPerID {
		t.overfull = append(t.overfull, e.id)
	}
	if e.number = t.next; len(others) > 0 {
		t.touched = append(t.touched, e.id)
	}
	t.insert(e)
	return e
}

func (t *Table) insert(e *Entry) {
	others := t.byID[e.id]
	at, _ := slices.BinarySearchFunc(others, e, func(a, b *Entry) int { return a.compare(b.stamp) })
	t.byID[e.id], t.queue, t.bytes, t.next = slices.Insert(others, at, e), append(t.queue, e), t.bytes+e.size(), e.number+1
}

// subject returns the record that verdict i is about: the last before it, or else the first after it.
func (t *Table) subject(entries []*Entry, i int) *Entry {
	for _, e := range slices.Backward(entries[:i]) {
		if !e.isVerdict && entries[i].Time-e.Time <= t.window {
			return e
		}
	}
	for _, e := range entries[i:] {
		if !e.isVerdict && e.Time-entries[i].Time <= t.window {
			return e
		}
	}
	return nil
}

// Change is a record whose label is to change from Learned to Label. Either may be empty.
type Change struct {
	*Entry
	Label string
}

// Settle returns the changes that the messages since the last call bring. The caller makes each, and reports it to Done.
func (t *Table) Settle() (changes []Change) {
	slices.Sort(t.touched)
	for _, id := range slices.Compact(t.touched) {
		entries, verdicts := t.byID[id], map[*Entry]string{}
		for i, verdict := range entries {
			if verdict.isVerdict {
				verdicts[t.subject(entries, i)] = verdict.label
			}
		}
		for _, e := range entries {
			label, judged := verdicts[e]
			if !judged {
				label = e.label
			}
			if !e.isVerdict && label != e.Learned {
				changes = append(changes, Change{e, label})
			}
		}
	}
	t.touched = t.touched[:0]
	return changes
}

// Done records that a change was made, and the record's new place in the sketch.
func (t *Table) Done(c Change, serial int64) {
	switch {
	case c.Learned == "":
		t.Joined++
	case c.Label == "":
		t.Retracted++
	default:
		t.Corrected++
	}
	c.Learned, c.Serial, c.Answer = c.Label, serial, Answer{}
	t.note(c.Entry)
}

// Refused records that a record could not be learned after all. Verdicts on it then come to nothing.
func (t *Table) Refused(r *record.Record) {
	for _, e := range slices.Clone(t.byID[r.Identity()]) {
		if !e.isVerdict && e.Message.Source == r.Source {
			e.Learned = "refused"
			t.remove(e)
		}
	}
}

// Expire drops what is older than twice the window at that time, which leaves partitions room to be read out of
// step, and what there is no room for. It must follow Settle.
func (t *Table) Expire(now int64) {
	for _, id := range t.overfull {
		for len(t.byID[id]) > maxPerID {
			t.remove(t.byID[id][0])
		}
	}
	t.overfull = t.overfull[:0]
	for len(t.queue) > 0 {
		e := t.queue[0]
		if old := now-e.Time > 2*t.window; !e.gone && !old && t.bytes <= t.maxBytes && len(t.queue) < t.maxBytes/64 {
			return
		} else if !e.gone && !old {
			t.Crowded++
		}
		t.queue[0], t.queue = nil, t.queue[1:]
		t.remove(e)
	}
}

// remove takes a record out together with its verdicts. A verdict that goes first leaves its label on its record.
func (t *Table) remove(e *Entry) {
	if e.gone {
		return
	}
	entries, leaving := t.byID[e.id], []*Entry{e}
	if at := slices.Index(entries, e); !e.isVerdict {
		for i, verdict := range entries {
			if verdict.isVerdict && t.subject(entries, i) == e {
				leaving = append(leaving, verdict)
			}
		}
		if e.Learned == "" && len(leaving) == 1 {
			t.Expired++
		}
	} else if subject := t.subject(entries, at); subject == nil {
		t.Unmatched++
	} else {
		for i, verdict := range entries[:at] { // those that it overruled must not outlive it
			if verdict.isVerdict && t.subject(entries, i) == subject {
				leaving = append(leaving, verdict)
			}
		}
		t.bytes += len(e.label) - len(subject.label)
		subject.label = e.label
		t.note(subject)
	}
	for _, e := range leaving {
		t.bytes -= e.size()
		e.gone, e.Message = true, record.Message{}
		t.note(e)
	}
	if t.byID[e.id] = slices.DeleteFunc(entries, func(e *Entry) bool { return e.gone }); len(t.byID[e.id]) == 0 {
		delete(t.byID, e.id)
	}
}

func (t *Table) note(e *Entry) {
	if e.number < t.saved {
		t.changed[e.number] = e
	}
}

// Waiting returns the number of ids in the table.
func (t *Table) Waiting() int { return len(t.byID) }
