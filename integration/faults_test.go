package integration

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
)

// undisturbed returns the status of a daemon that learns the records in one go from one partition.
func undisturbed(t *testing.T, spec string, labeled []string) *daemon.Status {
	s := newStream(t, shared, 1)
	for some := range slices.Chunk(labeled, 50_000) {
		s.send(some...)
	}
	r := s.replica("--spec", spec).start()
	defer r.stop()
	return r.settled(len(labeled))
}

func sameModel(t *testing.T, got, want *daemon.Status) {
	t.Helper()
	if *got.Digest != *want.Digest || !maps.Equal(got.Classes, want.Classes) {
		t.Errorf("digest %s with %v, want %s with %v", *got.Digest, got.Classes, *want.Digest, want.Classes)
	}
}

func TestKillsLoseAndRepeatNoLabel(t *testing.T) {
	const kills, portions, portion = 30, 12, 50
	s, spec, rng := newStream(t, shared, 4), pointSpec(t), rand.New(rand.NewPCG(9, 9))
	r := s.replica("--spec", spec, "--set", "checkpoint.interval=50ms")
	var all []string
	for round := range kills {
		r.start()
		if round%3 != 0 { // the others die while they start
			r.await("work", func(s *daemon.Status) bool { return s.Ready })
		}
		process := r.process.Process
		time.AfterFunc(time.Duration(rng.IntN(400))*time.Millisecond, func() { _ = process.Kill() })
		for i := range portions {
			labeled, queries, _ := points(uint64(1+round*portions+i), 2*portion)
			s.send(slices.Concat(labeled[:portion], queries[portion:])...)
			all = append(all, labeled[:portion]...)
			time.Sleep(30 * time.Millisecond)
		}
		<-r.exited
	}
	got := r.start().settled(len(all))
	s.answers(len(all))
	t.Logf("%d labels, %d queries, %d repeated answers", len(all), len(all), len(s.read(s.out))-len(all))
	sameModel(t, got, undisturbed(t, spec, all))
}

func TestKillsDuringWarmUpLoseNoLabel(t *testing.T) {
	s := newStream(t, shared, 1)
	r, labeled := s.replica("--set", "checkpoint.interval=50ms"), labeledPoints(1, 2800)
	for sent := 700; sent <= len(labeled); sent += 700 {
		s.send(labeled[sent-700 : sent]...)
		r.start().settled(sent)
		time.Sleep(time.Duration(sent%3) * 150 * time.Millisecond)
		r.kill()
	}
	sameModel(t, r.start().settled(len(labeled)), undisturbed(t, "", labeled))
}

func TestAbortedTransactionsAndEveryCodec(t *testing.T) {
	s, spec := newStream(t, shared, 2), pointSpec(t)
	r := s.replica("--spec", spec).start()
	var kept []string
	for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		client := s.newClient(kgo.TransactionalID(fmt.Sprint(s.in, i)), kgo.ProducerBatchCompression(codec))
		for j, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
			labeled, queries, _ := points(uint64(10*i+j), 200)
			check(t, client.BeginTransaction())
			s.produce(client, records(slices.Concat(labeled, queries[:10]))...)
			check(t, client.EndTransaction(t.Context(), outcome))
			if outcome == kgo.TryCommit {
				kept = append(kept, labeled...)
			}
		}
	}
	s.answers(50)
	want := undisturbed(t, spec, kept)
	sameModel(t, r.settled(len(kept)), want)
	sameModel(t, s.replica("--spec", spec, "--group", s.in).start().settled(len(kept)), want)
}

func TestCompactedTopic(t *testing.T) {
	s, spec := newStream(t, shared, 0), pointSpec(t)
	s.create(s.in, 1, map[string]string{"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"})
	// Each producer's last batch stays in the log, empty, when its records are replaced.
	var last []string
	for version := range 4 {
		last = labeledPoints(uint64(version), 100)
		keyed := records(last)
		for i, r := range keyed {
			r.Key = fmt.Append(nil, i)
		}
		s.produce(s.newClient(), keyed...)
	}
	eventually(t, "compaction", func() bool {
		s.produce(s.client, &kgo.Record{Key: []byte("tombstone")})
		shared.compact()
		client := s.newClient(kgo.ConsumeTopics(s.in))
		defer client.Close()
		time.Sleep(200 * time.Millisecond)
		return client.PollRecords(t.Context(), 1).Records()[0].Offset == 300
	})
	r := s.replica("--spec", spec).start()
	sameModel(t, r.settled(100), undisturbed(t, spec, last))
	s.produce(s.client, kgo.KeyStringRecord("q", `{"id":"q","x":1}`))
	if p := s.answers(1)["q"]; p.Status != "ok" {
		t.Errorf("%+v", p)
	}
}

func TestBrokerThatIsDownAtFirstAndRestarts(t *testing.T) {
	s, spec := newStream(t, shared, 2), pointSpec(t)
	labeled, queries, _ := points(1, 3000)
	s.send(labeled[:1000]...)
	shared.stop()
	r := s.replica("--spec", spec).start()
	r.logs("waiting for the broker")
	alive, _ := r.get("/healthz")
	ready, _ := r.get("/readyz")
	check(t, shared.start())
	if alive != http.StatusOK || ready != http.StatusServiceUnavailable {
		t.Errorf("without a broker, /healthz gives %d and /readyz %d", alive, ready)
	}
	r.settled(1000)
	s.send(slices.Concat(labeled[1000:2000], queries[:1500])...)
	shared.stop()
	check(t, shared.start())
	s.send(slices.Concat(labeled[2000:], queries[1500:])...)
	s.answers(3000)
	sameModel(t, r.settled(3000), undisturbed(t, spec, labeled))
}

func TestGroupOffsetPastTheEndIsNotTrusted(t *testing.T) {
	s := newStream(t, shared, 1)
	s.send(append(labeledPoints(1, 10), `{"id":"q","x":1}`)...)
	var ahead kadm.Offsets
	ahead.AddOffset(s.in, 0, 1000, -1)
	eventually(t, "a commit", func() bool { return s.admin.CommitAllOffsets(t.Context(), "sketchd-"+s.out, ahead) == nil })
	s.replica().start()
	s.answers(1)
}

func TestRetentionGapIsCountedAndANewTopicRefused(t *testing.T) {
	s := newStream(t, shared, 1)
	r := s.replica().start()
	s.send(labeledPoints(1, 10)...)
	r.settled(10)
	r.stop()
	s.send(labeledPoints(2, 10)...)
	var cut kadm.Offsets
	cut.AddOffset(s.in, 0, 14, -1)
	must.Have(s.admin.DeleteRecords(t.Context(), cut))
	if lost := r.start().settled(16).LostOffsets; lost != 4 {
		t.Errorf("%d offsets are counted as lost, want 4", lost)
	}
	must.Have(s.admin.DeleteTopic(t.Context(), s.in))
	r.await("the topic to go", func(s *daemon.Status) bool { return len(s.MissingTopics) > 0 })
	s.create(s.in, 1, nil)
	if r.exitCode() != 1 {
		t.Error("the daemon did not fail")
	}
	r.logs("made anew")
	refuses(t, r.arguments, "made anew", "sketchd rebuild")
}
