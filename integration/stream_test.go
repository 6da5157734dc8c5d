package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

// stream is an input topic, its outputs, and a client of their cluster.
type stream struct {
	t       *testing.T
	cluster *cluster
	in, out string
	client  *kgo.Client
	admin   *kadm.Client
	readers map[string]*reader
}

var streams atomic.Int32

func newStream(t *testing.T, c *cluster, partitions int32) *stream {
	s := &stream{t: t, cluster: c, in: fmt.Sprint("in", streams.Add(1)), readers: map[string]*reader{}}
	s.out, s.client = s.in+".out", s.newClient()
	if s.admin = kadm.NewClient(s.client); partitions > 0 {
		s.create(s.in, partitions, nil)
	}
	return s
}

func (s *stream) newClient(options ...kgo.Opt) *kgo.Client {
	client := must.Have(kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(loopback(s.cluster.port)), kgo.DefaultProduceTopic(s.in), kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.UnknownTopicRetries(100), kgo.ProducerLinger(0),
	}, options...)...))
	s.t.Cleanup(client.Close)
	return client
}

func (s *stream) create(topic string, partitions int32, settings map[string]string) {
	s.t.Helper()
	pointers := map[string]*string{}
	for name, value := range settings {
		pointers[name] = &value
	}
	_, err := s.admin.CreateTopic(s.t.Context(), partitions, 1, pointers, topic)
	check(s.t, err)
}

func records(values []string) (records []*kgo.Record) {
	for _, value := range values {
		records = append(records, kgo.StringRecord(value))
	}
	return records
}

func (s *stream) produce(client *kgo.Client, records ...*kgo.Record) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	check(s.t, client.ProduceSync(ctx, records...).FirstErr())
}

func (s *stream) send(values ...string) {
	s.t.Helper()
	s.produce(s.client, records(values)...)
}

type reader struct {
	client  *kgo.Client
	records []*kgo.Record
}

// read returns all that a topic has given so far.
func (s *stream) read(topic string) []*kgo.Record {
	if s.readers[topic] == nil {
		s.readers[topic] = &reader{client: s.newClient(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond))}
	}
	r := s.readers[topic]
	ctx, cancel := context.WithTimeout(s.t.Context(), 20*time.Millisecond)
	defer cancel()
	r.records = append(r.records, r.client.PollFetches(ctx).Records()...)
	return r.records
}

type prediction struct {
	ID                          any
	Status, Label, Stage, Error string
	Confidence                  float64
	Top                         []struct {
		Label string
		P     float64
	}
	Source record.Source
	record *kgo.Record
}

// answers waits for predictions of so many different queries, and returns the last for each id.
func (s *stream) answers(count int) map[any]prediction {
	s.t.Helper()
	byID, sources, seen := map[any]prediction{}, map[record.Source]bool{}, 0
	eventually(s.t, fmt.Sprint(count, " answers"), func() bool {
		for _, r := range s.read(s.out)[seen:] {
			p := prediction{record: r}
			check(s.t, json.Unmarshal(r.Value, &p))
			byID[p.ID], sources[p.Source], seen = p, true, seen+1
		}
		return len(sources) >= count
	})
	if len(sources) != count {
		s.t.Fatalf("%d queries were answered, want %d", len(sources), count)
	}
	return byID
}

func (s *stream) deadLetters(count int) []*kgo.Record {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(count, " dead letters"), func() bool { return len(s.read(s.out+".dead")) >= count })
	return s.read(s.out + ".dead")
}

func header(r *kgo.Record, name string) string {
	for _, h := range r.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}

// points returns records of four overlapping classes, labeled and as queries, and their labels by id.
func points(seed uint64, count int) (labeled, queries []string, truth map[any]string) {
	rng := rand.New(rand.NewPCG(seed, 0))
	truth = map[any]string{}
	for i := range count {
		class, id := rng.IntN(4), fmt.Sprintf("r%d-%d", seed, i)
		truth[id] = string(rune('a' + class))
		fields := fmt.Sprintf(`"id":%q,"x":%.3f,"v":[%.3f,%.3f,%.3f],"shop":"s%d"`, id,
			float64(class%2*4)+rng.NormFloat64(), float64(class/2*4)+rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64(), rng.IntN(3))
		labeled, queries = append(labeled, fmt.Sprintf(`{%s,"label":%q}`, fields, truth[id])), append(queries, "{"+fields+"}")
	}
	return labeled, queries, truth
}

func labeledPoints(seed uint64, count int) []string {
	labeled, _, _ := points(seed, count)
	return labeled
}

func accuracy(answers map[any]prediction, truth map[any]string) (share float64) {
	for id, label := range truth {
		if answers[id].Label == label {
			share += 1 / float64(len(truth))
		}
	}
	return share
}

func writeLines(t *testing.T, lines []string) string {
	path := filepath.Join(t.TempDir(), "records.jsonl")
	check(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return path
}

// pointSpec returns the path of a small spec for points.
func pointSpec(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "spec.json")
	run(t, nil, "spec", "-o", path, "--set", "features.size=256", writeLines(t, labeledPoints(0, 500)))
	return path
}
