package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
)

func (s *stream) stateTopic() string { return "sketchd-" + s.out + ".state" }

// expire removes all that the input holds, as retention would.
func (s *stream) expire() {
	must.Have(s.admin.DeleteRecords(s.t.Context(), must.Have(s.admin.ListEndOffsets(s.t.Context(), s.in)).Offsets()))
}

func (r *replica) wipe() { check(r.t, os.RemoveAll(r.folder)) }

var often = []string{"--set", "checkpoint.interval=200ms", "--set", "snapshot.interval=500ms", "--set", "features.size=256"}

func TestReplicasRaceForTheSpecAndAThirdFollowsCompaction(t *testing.T) {
	s := newStream(t, shared, 4)
	s.create(s.stateTopic(), 1, map[string]string{"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"})
	labeled, queries, _ := points(1, 6000)
	s.send(labeled[:5000]...)
	a, b := s.replica(often...), s.replica(often...)
	a.start()
	b.start()
	sameModel(t, a.settled(5000), b.settled(5000))
	sent := 5000
	eventually(t, "the state topic to be compacted", func() bool {
		s.send(labeled[sent])
		sent++
		time.Sleep(300 * time.Millisecond)
		shared.compact()
		client := s.newClient(kgo.ConsumeTopics(s.stateTopic()))
		defer client.Close()
		records := client.PollFetches(t.Context()).Records()
		return records[len(records)-1].Offset >= int64(len(records))
	})
	s.send(labeled[sent:]...)
	c := s.replica(often...).start()
	want := a.settled(6000)
	for _, r := range []*replica{b, c} {
		if got := r.settled(6000); got.Spec.Fingerprint != want.Spec.Fingerprint || got.Site != want.Site {
			t.Errorf("spec %s of site %s, want %s of %s", got.Spec.Fingerprint, got.Site, want.Spec.Fingerprint, want.Site)
		}
		sameModel(t, r.settled(6000), want)
	}
	c.logs("started from the group's snapshot")
	eventually(t, "all three to share the partitions", func() bool {
		group := must.Have(s.admin.DescribeGroups(t.Context(), want.Group))[want.Group]
		return group.State == "Stable" && len(group.Members) == 3
	})
	s.send(queries...)
	s.answers(6000)
	for _, r := range []*replica{a, b, c} {
		if _, metrics := r.get("/metrics"); strings.Contains(metrics, `sketchd_predictions_total{status="ok"} 0`) {
			t.Error("a replica answered nothing")
		}
	}
}

func TestLostDiskStartsFromTheLastWholeSnapshot(t *testing.T) {
	s := newStream(t, shared, 2)
	labeled := labeledPoints(1, 3100)
	r, sent := s.replica().start(), 0
	for _, count := range []int{100, 3000} { // in warm-up, and after it
		s.send(labeled[sent:count]...)
		before := r.settled(count)
		sent = count
		r.stop()
		s.expire()
		r.wipe()
		s.produce(s.client, &kgo.Record{Topic: s.stateTopic(), Key: []byte("chunk/snapshot/HALF/0"), Value: []byte("x")},
			&kgo.Record{Topic: s.stateTopic(), Key: []byte("blob/snapshot/BAD"), Value: fmt.Appendf(nil, `{"chunks":2,"about":{"offsets":%d}}`, count)})
		if after := r.start().settled(count); after.Site != before.Site || after.LostOffsets != 0 || after.References != before.References && count > 100 {
			t.Errorf("before %+v, after %+v", before, after)
		} else if count > 100 {
			sameModel(t, after, before)
		}
		r.logs("passing over a snapshot")
	}
}

func TestQueryTopicsAreReadByTheirOwnerAlone(t *testing.T) {
	s := newStream(t, shared, 1)
	questions := s.in + ".questions"
	s.create(questions, 2, nil)
	labeled, queries, truth := points(1, 500)
	s.send(labeled...)
	a, b := s.replica("--query-input", questions).start(), s.replica("--query-input", questions).start()
	a.settled(500)
	b.settled(500)
	s.produce(s.newClient(kgo.DefaultProduceTopic(questions)), records(append(queries, labeled[0]))...)
	if got := accuracy(s.answers(500), truth); got < 0.9 {
		t.Errorf("accuracy %.3f", got)
	}
	mentions(t, header(s.deadLetters(1)[0], "sketchd-error"), "query_input")
	eventually(t, "each replica to read one partition", func() bool {
		_, first := a.get("/metrics")
		_, second := b.get("/metrics")
		lags := `topic="` + questions
		return strings.Count(first, lags) == 2 && strings.Count(second, lags) == 2
	})
	a.settled(500)
}

func TestBackupRestoreAndRebuild(t *testing.T) {
	s := newStream(t, shared, 2)
	labeled, queries, _ := points(1, 3000)
	s.send(slices.Concat(labeled[:2500], queries[:10])...)
	r, other, backup := s.replica().start(), s.replica().start(), filepath.Join(t.TempDir(), "backup")
	other.settled(2500) // or it might first join after the rebuild
	before := r.settled(2500)
	run(t, nil, "backup", "--data-dir", r.folder, "-o", backup)
	refuses(t, []string{"restore", "--data-dir", r.folder, backup}, "another sketchd is using it")
	s.send(labeled[2500:]...)
	want := r.settled(3000)
	r.stop()
	refuses(t, []string{"restore", "--data-dir", r.folder, backup}, "--force")
	var restored daemon.Status
	run(t, &restored, "restore", "--data-dir", r.folder, "--force", backup)
	sameModel(t, &restored, before)
	sameModel(t, r.start().settled(3000), want)
	r.stop()

	spec := pointSpec(t)
	refuses(t, s.replica("--spec", spec).arguments, "another feature spec", "sketchd rebuild")
	refuses(t, s.replica("--set", "features.size=64").arguments, `features.size="0", not "64"`, "sketchd rebuild")
	rebuild := append([]string{"rebuild"}, r.with("--spec", spec)[1:]...)
	var rebuilt daemon.Status
	run(t, &rebuilt, rebuild...)
	want = undisturbed(t, spec, labeled)
	sameModel(t, &rebuilt, want)
	if other.exitCode() != 1 {
		t.Error("a replica of the old generation goes on")
	}
	sameModel(t, other.start().settled(3000), want)
	s.answers(10)

	var cut kadm.Offsets
	cut.AddOffset(s.in, 0, 5, -1)
	must.Have(s.admin.DeleteRecords(t.Context(), cut))
	refuses(t, rebuild, "--force")
	sameModel(t, other.settled(3000), want)
}

func TestOneReplicaTrainsTheLatentModelForAll(t *testing.T) {
	s, spec := newStream(t, shared, 2), pointSpec(t)
	labeled, queries, _ := points(1, 600)
	s.send(slices.Concat(labeled[:300], queries[300:])...)
	settings := []string{"--spec", spec, "--set", "npclv.compressor=nelbo", "--set", "latent.cpu_percent=200", "--set", "latent.layers=1"}
	a, b := s.replica(settings...).start(), s.replica(settings...).start()
	for _, r := range []*replica{a, b} {
		r.await("a latent-variable model", func(s *daemon.Status) bool { return s.Model.Latent })
	}
	a.stop()
	b.stop()
	a.arguments = a.with("--set", "latent.train=off")
	a.start().await("the stored model", func(s *daemon.Status) bool { return s.Model.Latent })
}
