package join

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

type timed struct {
	value string
	time  int64
}

func (m timed) parse() *record.Record {
	return record.Parse(record.Message{Value: []byte(m.value), Source: record.Source{Offset: m.time}}, "label")
}

// replica is a classifier with its table, which is saved and restored after each message.
type replica struct {
	*cascade.Classifier
	*Table
	stored map[string][]byte
	scored []string
}

func newReplica(bytes int) *replica {
	options := cascade.DefaultOptions()
	options.Features.Size = 64
	c := must.Have(cascade.New(options))
	c.Learn([]*record.Record{timed{value: `{"x":0}`}.parse(), timed{value: `{"x":9}`}.parse()})
	must.Have(c.FixSpec())
	return &replica{Classifier: c, Table: New(time.Second, bytes), stored: map[string][]byte{}}
}

func (r *replica) feed(messages ...timed) *replica {
	for _, m := range messages {
		next := m.parse()
		var rejected []cascade.Rejection
		if !next.IsVerdict() {
			rejected = r.Learn([]*record.Record{next})
		}
		var answer Answer
		if next.Label == "" {
			answer = Answer{Status: cascade.OK, Label: "guess"}
		}
		r.Add(next, m.time, answer)
		r.RefuseAll(rejected)
		r.Apply(r.Classifier, "label", func(label string, a Answer) { r.scored = append(r.scored, a.Label+" "+label) })
		r.Expire(m.time)
		r.save()
		r.restart()
	}
	return r
}

func (r *replica) save() {
	additions, rest := r.Table.TakeChanges()
	maps.Copy(r.stored, additions)
	maps.Copy(r.stored, rest)
	maps.DeleteFunc(r.stored, func(_ string, value []byte) bool { return value == nil })
}

func (r *replica) restart() {
	r.Table = New(time.Second, r.maxBytes)
	must.Have(0, r.Restore(r.stored))
}

func TestAnyOrderOfArrivalGivesTheSketchOfTheFinalLabels(t *testing.T) {
	messages := []timed{
		{`{"id":1,"x":1}`, 1}, {`{"id":"1","label":"a"}`, 2}, {`{"id":1,"label":"a"}`, 3}, {`{"id":1,"x":1}`, 4}, // retries
		{`{"id":2,"label":"b"}`, 5}, {`{"id":2,"x":2}`, 6}, // the label first
		{`{"id":3,"x":3,"label":"a"}`, 7}, {`{"id":3,"label":"c"}`, 8}, {`{"id":3,"label":"b"}`, 9}, // corrections
		{`{"id":4,"x":4,"label":"gone"}`, 10}, {`{"id":4,"retract":true}`, 11},
		{`{"id":5,"x":5}`, 12}, {`{"id":5,"label":"a"}`, 13}, {`{"id":5,"x":6}`, 14}, {`{"id":5,"label":"b"}`, 15}, // an id that is used again
		{`{"id":6,"x":7,"label":"a"}`, 16}, {`{"id":6,"x":7,"label":"a"}`, 17}, // full records always count
		{`{"id":7,"x":8}`, 18}, {`{"id":7,"label":"late"}`, 1500},
		{`{"id":8,"x":"broken","label":"a"}`, 19}, {`{"id":8,"retract":true}`, 20},
	}
	var final []timed
	for i, label := range "abbxabaa" {
		if label != 'x' {
			final = append(final, timed{value: fmt.Sprintf(`{"x":%d,"label":"%c"}`, min(i+1, 7), label)})
		}
	}
	want := newReplica(1 << 20).feed(final...)
	for seed := range uint64(50) {
		shuffled := slices.Clone(messages)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		if got := newReplica(1 << 20).feed(shuffled...); got.Digest() != want.Digest() || got.References() != want.References() {
			t.Fatalf("seed %d: %v, want %v", seed, got.Classes(), want.Classes())
		}
	}
	r := newReplica(1 << 20).feed(messages...).feed(timed{`{"id":9,"x":1}`, 9000})
	if want := (Counts{Joined: 4, Corrected: 2, Retracted: 1, Unmatched: 2, Expired: 1}); r.Counts != want || len(r.scored) != 4 || r.scored[0] != "guess a" || r.Waiting() != 1 {
		t.Errorf("counts %+v, want %+v; scored %q; %d waiting", r.Counts, want, r.scored, r.Waiting())
	}
}

func TestAQueryThatRecursOutsideTheWindowGetsItsLabel(t *testing.T) {
	r := newReplica(1<<20).feed(timed{`{"id":1,"x":1}`, 0}, timed{`{"id":1,"x":1}`, 1500}, timed{`{"id":1,"label":"a"}`, 1600})
	if r.Joined != 1 {
		t.Errorf("counts %+v", r.Counts)
	}
}

func TestTableStaysWithinItsRoom(t *testing.T) {
	r := newReplica(460).feed(timed{`{"id":0,"label":"a"}`, 0}, timed{`{"id":0,"x":1}`, 900}, timed{`{"id":1,"x":1}`, 2001})
	if kept, _ := r.entries(keyOf("0")); len(kept) != 1 || kept[0].label != "a" {
		t.Errorf("the label should have left, and its record should know it: %v", kept)
	}
	if r.feed(timed{`{"id":0,"label":"b"}`, 1800}); fmt.Sprint(r.Classes()) != "map[b:1]" {
		t.Errorf("classes %v", r.Classes())
	}
	for i := range 200 {
		r.feed(timed{fmt.Sprintf(`{"id":"r%d","x":%d}`, i%100*(i/100), i), int64(2005 + i)})
	}
	if r.Waiting() != 3 || len(r.stored) != 4 || r.Crowded < 190 {
		t.Errorf("%d waiting, %d stored, %+v", r.Waiting(), len(r.stored), r.Counts)
	}
}

func TestAnIDThatRecursWithinOneBatch(t *testing.T) {
	r := newReplica(1 << 20)
	for i := range int64(40) {
		for j, value := range []string{fmt.Sprintf(`{"id":1,"x":%d}`, i), `{"id":1,"label":"a"}`} {
			r.Add(timed{value, 2*i + int64(j)}.parse(), 2*i+int64(j), Answer{})
		}
	}
	r.Apply(r.Classifier, "label", nil)
	r.Expire(80)
	if kept, _ := r.entries(keyOf("1")); r.Labels() != 40 || len(kept) > maxPerID {
		t.Errorf("%d labels, and %d messages kept", r.Labels(), len(kept))
	}
}

func TestIDsThatRecurTakeLittleMoreRoom(t *testing.T) {
	held := func(ids int64) (fewest int64) {
		table := New(time.Hour, 1<<20)
		fewest = math.MaxInt64
		for i := range int64(10_000) {
			table.Add(timed{fmt.Sprintf(`{"id":%d,"x":"%0200d"}`, i%ids, i), i}.parse(), i, Answer{})
			if table.Expire(i); i > 5000 {
				oldest, _ := table.log.frameAt(table.log.Head)
				fewest = min(fewest, i-oldest.time)
			}
		}
		return fewest
	}
	for _, ids := range []int64{1, 100, 500} {
		if got, unique := held(ids), held(math.MaxInt64); 4*got < 3*unique {
			t.Errorf("with %d ids it holds the last %d messages, and %d otherwise", ids, got, unique)
		}
	}
}

func TestAdditionsWithoutTheRestHaveNoEffect(t *testing.T) {
	rng, crashing, steady := rand.New(rand.NewPCG(1, 2)), newReplica(600<<10), New(time.Second, 600<<10)
	add := func(table *Table, round int, padding string) {
		for i := range 150 {
			table.Add(timed{fmt.Sprintf(`{"id":"%d-%d","x":"%s"}`, round, i, padding), 1}.parse(), 1, Answer{})
		}
		table.Expire(1)
	}
	for round := range 30 {
		for range rng.IntN(3) {
			add(crashing.Table, -round, strings.Repeat("?", rng.IntN(4000)))
			additions, _ := crashing.Table.TakeChanges()
			maps.Copy(crashing.stored, additions)
			crashing.restart()
		}
		padding := strings.Repeat("x", rng.IntN(3000))
		add(steady, round, padding)
		add(crashing.Table, round, padding)
		if crashing.save(); rng.IntN(2) == 0 {
			crashing.restart()
		}
		if !maps.Equal(crashing.index, steady.index) || crashing.Counts != steady.Counts || len(crashing.stored) != len(crashing.log.segments)+1 {
			t.Fatalf("round %d: %d ids, want %d; %d values for %d segments", round, crashing.Waiting(), steady.Waiting(), len(crashing.stored), len(crashing.log.segments))
		}
	}
}

func FuzzRestore(f *testing.F) {
	table := New(time.Second, 1000)
	for i, value := range []string{`{"id":1,"x":1}`, `{"id":1,"label":"a"}`, `{"id":2,"x":1}`} {
		table.Add(timed{value, int64(i)}.parse(), int64(i), Answer{})
	}
	additions, rest := table.TakeChanges()
	f.Add(rest[headerKey], additions[segmentKey(0)])
	f.Fuzz(func(t *testing.T, header, segment []byte) {
		table := New(time.Second, 1)
		if table.Restore(map[string][]byte{headerKey: header, segmentKey(0): segment}) != nil {
			return
		}
		table.Add(timed{`{"id":1,"label":"b"}`, 3}.parse(), 3, Answer{})
		table.Settle()
		if table.Expire(math.MaxInt32); table.log.Head < table.log.End {
			t.Fatal("it does not empty")
		}
	})
}

func TestLargeFramesBetweenSmallOnesLeaveLittleUnused(t *testing.T) {
	var l log
	for range 20 {
		l.add(make([]byte, segmentBytes))
		l.add([]byte("a verdict"))
	}
	held := 0
	for _, s := range l.segments {
		held += cap(s.bytes)
	}
	if int64(held) > l.End*11/10 {
		t.Errorf("%d bytes take %d", l.End, held)
	}
}
