// Package join pairs labels that come on their own with the records that have their ids.
//
// What a record is learned as follows from the set of messages with its id, ordered by timestamp and source, and
// not from their order of arrival. So replicas that read the same partitions agree, as long as their tables have room.
package join

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/must"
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
	id  string
	key key
	// The positions in the log of its message and of its state, and that state.
	at, stateAt int64
	state       []byte
	number      int64 // in the order of arrival
	isVerdict   bool
	// label is a verdict's, empty for a retraction. For a record it is what holds without any verdict.
	label string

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

	log   log
	index map[key]int64    // the position of each id's newest list or message
	open  map[key][]*Entry // by stamp: the entries of the ids that are being worked on
	next  int64

	savedHeader string
	savedKeys   []string
	savedEnd    int64

	frame  []byte
	parser record.Batch
}

// New returns an empty table that joins messages at most a window apart, and holds about so many bytes.
func New(window time.Duration, maxBytes int) *Table {
	return &Table{window: window.Milliseconds(), maxBytes: maxBytes, index: map[key]int64{}, open: map[key][]*Entry{}}
}

// entries opens an id, if the table has it.
func (t *Table) entries(k key) (entries []*Entry, known bool) {
	at, known := t.index[k]
	if _, isOpen := t.open[k]; known && !isOpen {
		t.open[k], _ = t.log.entriesAt(at) // Restore has checked what was not written here
	}
	return t.open[k], known
}

// openKeys are sorted, since the order of closing bears on the length of the log, and so on what it has room for.
func (t *Table) openKeys() []key {
	return slices.SortedFunc(maps.Keys(t.open), func(a, b key) int { return bytes.Compare(a[:], b[:]) })
}

// close writes what has changed about an open id.
func (t *Table) close(k key) {
	for _, e := range t.open[k] {
		if t.frame = e.appendState(appendHeader(t.frame[:0], k, 0)); !bytes.Equal(t.frame[len(k)+1:], e.state) {
			e.stateAt = t.log.add(t.frame)
		}
	}
	t.frame = appendHeader(t.frame[:0], k, isList)
	for _, e := range t.open[k] {
		t.frame = appendNumbers(t.frame, t.log.End-e.stateAt)
	}
	if t.index[k] = t.log.add(t.frame); len(t.open[k]) == 0 {
		delete(t.index, k)
	}
	delete(t.open, k)
}

// An id that recurs keeps only so many messages.
const maxPerID = 16

// Add takes a record or a verdict, with its timestamp in milliseconds and any answer that it got. A labeled record
// is taken to be learned.
func (t *Table) Add(r *record.Record, timestamp int64, answer Answer) {
	if r.Err != nil || !r.HasID() {
		return
	}
	if t.maxBytes == 0 {
		if r.IsVerdict() {
			t.Unmatched++
		}
		return
	}
	e := Entry{stamp: stamp{timestamp, r.Source}, id: r.Identity(), at: t.log.End, number: t.next, isVerdict: r.IsVerdict(), label: r.Label}
	if e.key = keyOf(e.id); !e.isVerdict {
		e.Message, e.Learned, e.Serial, e.Answer = r.Message, r.Label, r.Serial, answer
	}
	others, known := t.entries(e.key)
	if first := t.repeated(others, &e); first == nil {
		t.frame, t.next = e.appendState(e.appendMessage(t.frame[:0])), t.next+1
		if t.log.add(t.frame); !known { // most ids come once, and are never opened
			t.index[e.key] = e.at
			return
		}
		t.open[e.key] = append(others, must.Have(t.log.entryAt(e.at)))
	} else if e.compare(first.stamp) < 0 { // the earlier stamp stands, whichever came first
		first.stamp = e.stamp
	}
	slices.SortFunc(t.open[e.key], func(a, b *Entry) int { return a.compare(b.stamp) })
}

// repeated returns the record that a producer's retry has sent again as the query e, if any.
func (t *Table) repeated(others []*Entry, e *Entry) *Entry {
	for _, other := range others {
		near := max(e.Time-other.Time, other.Time-e.Time) <= t.window
		if !e.isVerdict && e.label == "" && !other.isVerdict && near && bytes.Equal(other.Message.Value, e.Message.Value) {
			return other
		}
	}
	return nil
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
	for _, entries := range t.open {
		verdicts := map[*Entry]string{}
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
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.number, b.number) })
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
}

// Refused records that a record could not be learned after all. Verdicts on it then come to nothing.
func (t *Table) Refused(r *record.Record) {
	entries, _ := t.entries(keyOf(r.Identity()))
	if at := slices.IndexFunc(entries, func(e *Entry) bool { return !e.isVerdict && e.Message.Source == r.Source }); at >= 0 {
		entries[at].Learned = "refused"
		t.remove(entries[at])
	}
}

// Waiting returns the number of ids in the table.
func (t *Table) Waiting() int { return len(t.index) }
