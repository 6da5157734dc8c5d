package integration

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/sketch"
)

func TestLateLabelsThroughKillsAndAPause(t *testing.T) {
	const count, delay, portion = 30_000, 10_000, 2_500
	s, spec, rng := newStream(t, shared, 12), pointSpec(t), rand.New(rand.NewPCG(5, 5))
	labeled, queries, truth := points(1, count)
	var labels []string
	for i := range count {
		id := fmt.Sprint("r1-", i)
		labels = append(labels, fmt.Sprintf(`{"id":%q,"label":%q}`, id, truth[id]))
	}
	for some := range slices.Chunk(labels, portion) {
		rng.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
	}
	settings := []string{"--spec", spec, "--set", "checkpoint.interval=100ms"}
	a, b := s.replica(settings...).start(), s.replica(settings...).start()
	producer := s.newClient(kgo.ProducerLinger(5 * time.Millisecond))
	for at := 0; at < count+delay; at += portion {
		s.produce(producer, records(queries[min(at, count):min(at+portion, count)])...)
		if at >= delay { // the first hundred come twice, as after a retry
			s.produce(producer, records(slices.Concat(labels[at-delay:][:portion], labels[at-delay:][:100]))...)
		}
		if time.Sleep(time.Duration(rng.IntN(500)) * time.Millisecond); at == delay {
			b.signal(syscall.SIGSTOP)
			time.AfterFunc(7*time.Second, func() { b.signal(syscall.SIGCONT) })
		} else if rng.IntN(2) == 0 {
			a.kill()
			a.start()
		}
	}
	want := undisturbed(t, spec, labeled)
	sameModel(t, a.settled(count), want)
	sameModel(t, b.settled(count), want)
	s.answers(count)
}

func TestLabelsScoreCorrectAndRetract(t *testing.T) {
	s, spec := newStream(t, shared, 1), pointSpec(t)
	r := s.replica("--spec", spec).start()
	s.send(labeledPoints(1, 200)...)
	before := r.settled(200)
	s.send(`{"id":"q","x":4,"v":[4,0,0]}`)
	answer := s.answers(1)["q"].Label
	tested := r.settled(200).Live
	s.send(`{"id":"q","label":"surprise"}`)
	if live := r.settled(201).Live; answer != "d" || live.PerClass["surprise"].Records != 1 || tested != nil && live.Tested != tested.Tested+1 {
		t.Errorf("answer %s; then %+v", answer, live)
	}
	s.send(`{"id":"q","label":"surprise"}`, `{"id":"q","label":"d"}`, `{"id":"q","retract":true}`, `{"id":"nobody","label":"a"}`)
	after := r.await("the retraction", func(s *daemon.Status) bool { return s.Join.Retracted == 1 })
	if sameModel(t, after, before); after.References != before.References || len(s.read(s.out)) != 1 {
		t.Errorf("%d references, %d answers", after.References, len(s.read(s.out)))
	}
	_, metrics := r.get("/metrics")
	mentions(t, metrics, `sketchd_join_total{outcome="retracted"} 1`, `sketchd_live_recall{class="surprise"} 0`, `of="majority"`, `of="last_label"`, "sketchd_live_calibration_error")
}

func TestClassesAreRenamedOnAllReplicas(t *testing.T) {
	s := newStream(t, shared, 2)
	_, queries, _ := points(2, 100)
	s.send(labeledPoints(1, 400)...)
	a, b := s.replica().start(), s.replica().start()
	a.settled(400)
	run(t, nil, "class", "rename", "--data-dir", a.folder, "a", "b")
	refuses(t, []string{"class", "hide", "--data-dir", a.folder, "z"}, `no class "z"`)
	a.stop()
	run(t, nil, "class", "hide", "--data-dir", a.folder, "c")
	a.start()
	b.await("the aliases", func(s *daemon.Status) bool { return len(s.Aliases) == 2 })
	s.send(queries...)
	for _, p := range s.answers(100) {
		if p.Label != "b" && p.Label != "d" {
			t.Fatalf("%s", p.record.Value)
		}
	}
	run(t, nil, "class", "show", "--data-dir", b.folder, "c")
	a.await("the class to be back", func(s *daemon.Status) bool { return len(s.Aliases) == 1 })
}

func TestAFloodOfLabelsPausesLearningAndLosesNothing(t *testing.T) {
	s, spec := newStream(t, shared, 1), pointSpec(t)
	s.send(labeledPoints(1, 100)...)
	var flood []string
	for i := range sketch.MaxClasses + 100 {
		flood = append(flood, fmt.Sprintf(`{"x":%d,"label":"order-%d"}`, 100+i, i))
	}
	s.send(slices.Concat(flood, labeledPoints(2, 50), []string{`{"id":"q","x":0,"v":[0,0,0]}`})...)
	r := s.replica("--spec", spec).start()
	r.logs("learning is paused")
	status := r.await("the pause", func(s *daemon.Status) bool { return s.Paused != "" })
	if mentions(t, status.Paused, "label.field", "on_class_limit"); s.answers(1)["q"].Label != "a" || len(status.Classes) != sketch.MaxClasses {
		t.Errorf("%d classes, and the answer %+v", len(status.Classes), s.answers(1)["q"])
	}
	r.stop()
	r.arguments = r.with("--set", "label.on_class_limit=reject")
	r.start().settled(100 + sketch.MaxClasses - 4 + 50)
}

func TestARegistryThatIsDownDelaysRecords(t *testing.T) {
	var fixtures struct {
		Values map[string][]byte
		Paths  map[string]json.RawMessage
	}
	check(t, json.Unmarshal(must.Have(os.ReadFile("../internal/registry/testdata/fixtures.json")), &fixtures))
	var up atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, string(fixtures.Paths[r.URL.Path]))
	}))
	defer registry.Close()
	s := newStream(t, shared, 1)
	for _, value := range fixtures.Values {
		s.send(string(value))
	}
	broken := string(fixtures.Values["avro"][:9])
	s.send(`{"id":"q","amount":-40}`, `{"before":{"amount":1},"after":null,"op":"d","ts_ms":1}`, broken)
	r := s.replica("--set", "schema_registry.url="+registry.URL).start()
	r.logs("the schema registry is unavailable")
	up.Store(true)
	if p, letters := s.answers(2)["q"], s.deadLetters(1); p.Label != "fraud" || len(letters) != 1 || string(letters[0].Value) != broken {
		t.Errorf("%+v and %d dead letters", p, len(letters))
	}
	r.settled(4)
	r.stop()
	r.start().settled(4)
}
