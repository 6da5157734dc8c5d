package integration

import (
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
)

func TestAnswersFromTheFirstLabels(t *testing.T) {
	s := newStream(t, shared, 2)
	r := s.replica().start()
	s.send(`{"id":"early","x":1}`)
	if p := s.answers(1)["early"]; p.Status != "not_ready" || !strings.Contains(string(p.record.Value), `"label":null`) {
		t.Errorf("before any label: %s", p.record.Value)
	}
	for i := range 5 {
		s.send(fmt.Sprintf(`{"x":%d,"label":"low"}`, i), fmt.Sprintf(`{"x":%d,"label":3.0}`, 20+i))
	}
	if status := r.settled(10); status.Digest != nil || status.Classes["3"] != 5 {
		t.Errorf("in warm-up: %+v", status)
	}
	query := &kgo.Record{Key: []byte("k"), Value: []byte(`{"id":7,"x":"21.5"}`), Headers: []kgo.RecordHeader{
		{Key: "trace", Value: []byte("abc")}, {Key: "Content-Type", Value: []byte("application/json")},
	}}
	s.produce(s.client, query)
	p := s.answers(2)[7.0]
	if p.Label != "3" || p.Confidence < 0.5 || p.Top[0].Label != "3" || p.Stage == "" || p.Source.Offset != query.Offset || p.Source.Partition != query.Partition {
		t.Errorf("after ten labels: %s", p.record.Value)
	}
	javaPartition := kgo.StickyKeyPartitioner(nil).ForTopic(s.out).Partition(query, 2)
	if string(p.record.Key) != "k" || header(p.record, "trace") != "abc" || header(p.record, "Content-Type") != "" || int(p.record.Partition) != javaPartition {
		t.Errorf("key %q, headers %q, partition %d", p.record.Key, p.record.Headers, p.record.Partition)
	}

	// A prediction that is copied back holds a label, but must not be learned.
	s.produce(s.client, &kgo.Record{Value: p.record.Value, Headers: p.record.Headers})
	s.send(`{"x":-40,"label":"new"}`, `{"x":-41,"label":"new"}`)
	r.settled(12)
	s.send(`{"id":"late","x":-40.5}`)
	if p := s.answers(3)["late"]; p.Label != "new" {
		t.Errorf("a new class: %s", p.record.Value)
	}

	r.settled(12)
	r.stop()
	r.start().settled(12)
	s.send(`{"id":"again","x":2}`)
	if p := s.answers(4)["again"]; p.Label != "low" || len(s.read(s.out)) != 4 {
		t.Errorf("after a clean restart: %s among %d answers", p.record.Value, len(s.read(s.out)))
	}
}

func TestBacklogScoresAsEvalDoes(t *testing.T) {
	s := newStream(t, shared, 3)
	test, _, truth := points(2, 2000)
	trainFile, testFile := writeLines(t, labeledPoints(1, 8000)), writeLines(t, test)
	var result struct{ Accuracy float64 }
	run(t, &result, "eval", "--train", trainFile, "--test", testFile)
	run(t, nil, "send", "--brokers", loopback(shared.port), "--topic", s.in, trainFile)
	run(t, nil, "send", "--brokers", loopback(shared.port), "--topic", s.in, "--drop-labels", testFile)
	r := s.replica("--set", "checkpoint.interval=200ms").start()
	if got := accuracy(s.answers(2000), truth); math.Abs(got-result.Accuracy) > 0.01 || got < 0.93 {
		t.Errorf("accuracy %.4f through Kafka, %.4f in eval", got, result.Accuracy)
	}
	r.settled(8000)
	s.send(strings.Replace(test[0], `"x"`, `"newcomer":1,"x"`, 1))
	status := r.settled(8001)
	r.logs("field=newcomer")
	if status.UnknownFields["newcomer"] != 1 || status.Live == nil || len(status.Spec.Fields) != 3 {
		t.Errorf("status: %+v, %+v", status, status.Running)
	}
	_, metrics := r.get("/metrics")
	mentions(t, metrics, "sketchd_learned_total 8001", `sketchd_predictions_total{status="ok"} 2000`, "sketchd_live_accuracy{", "sketchd_lag_offsets{",
		"sketchd_answer_latency_seconds_count", "sketchd_escalated_total", "sketchd_checkpoint_duration_seconds_count", "sketchd_ready 1")
	run(t, nil, "health", "--data-dir", r.folder)
	mentions(t, run(t, nil, "inspect", r.folder), *status.Digest, "shop", "category", "live accuracy")
	r.stop()
	var stored daemon.Status
	if run(t, &stored, "inspect", r.folder); *stored.Digest != *status.Digest || stored.Labels != 8001 {
		t.Errorf("stored: %+v", stored)
	}
	refuses(t, []string{"health", "--data-dir", r.folder}, "no daemon")
}

func TestWaitsForItsInputAndNamesTheLikelyLabel(t *testing.T) {
	s := newStream(t, shared, 0)
	r := s.replica("--set", "label.field=answer").start()
	r.logs("input topics that do not exist yet")
	s.create(s.in, 1, nil)
	s.send(labeledPoints(1, 50)...)
	r.logs(`set label.field (likely: [\"label\"`)
	must.Have(s.admin.UpdatePartitions(t.Context(), 2, s.in))
	s.produce(s.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner())), &kgo.Record{Partition: 1, Value: []byte(`{"id":"new partition","x":1}`)})
	if p := s.answers(51)["new partition"]; p.Source.Partition != 1 {
		t.Errorf("%+v", p)
	}
}

func TestEmbeddedBrokerServesKcatAndKeepsItsTopics(t *testing.T) {
	need(t, "kcat")
	address := loopback(freePort())
	r := newReplica(t, "--embedded-broker", address, "--input", "in", "--output", "out").start()
	kcat := func(input []string, arguments ...string) string {
		cmd := exec.CommandContext(t.Context(), "kcat", append([]string{"-b", address}, arguments...)...)
		cmd.Stdin = strings.NewReader(strings.Join(input, "\n"))
		return string(must.Have(cmd.Output()))
	}
	r.settled(0)
	_, queries, _ := points(2, 3)
	kcat(slices.Concat(labeledPoints(1, 100), queries[:2]), "-P", "-t", "in")
	r.settled(100)
	r.kill()
	r.start().settled(100)
	kcat(queries[2:], "-P", "-t", "in")
	eventually(t, "the answers", func() bool { return strings.Contains(kcat(nil, "-C", "-e", "-t", "out"), `"id":"r2-2","status":"ok"`) })
	mentions(t, kcat(nil, "-C", "-e", "-t", "out"), `"id":"r2-0","status":"ok"`)
	if code, _ := r.get("/readyz"); code != http.StatusOK {
		t.Errorf("/readyz gives %d", code)
	}
}

func TestDemo(t *testing.T) {
	var result struct {
		Records  int
		Accuracy float64
	}
	if run(t, &result, "demo", "--once", "--set", "site.topic=sketches", "--set", "spec="+pointSpec(t)); result.Records != 600 || result.Accuracy < 0.85 {
		t.Errorf("%+v", result)
	}
}
