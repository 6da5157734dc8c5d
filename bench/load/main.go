// Command load sends the records of a JSON Lines file to a topic, over and over. Given a rate, it also reads the
// answers, and prints their latencies as JSON.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/record/datafile"
)

var (
	broker     = flag.String("broker", "", "HOST:PORT")
	topic      = flag.String("topic", "", "topic to write to; the answers are read from TOPIC.out")
	file       = flag.String("file", "", "labeled records")
	count      = flag.Int("count", 0, "records to send")
	labelEvery = flag.Int("label-every", 0, "one record in so many keeps its label; with 0, none does")
	rate       = flag.Float64("rate", 0, "records a second; with 0, as many as the broker takes")
)

func isLabeled(i int) bool { return *labelEvery > 0 && i%*labelEvery == 0 }

func main() {
	flag.Parse()
	debug.SetGCPercent(1000) // its own collections would count as latency
	debug.SetMemoryLimit(1 << 30)
	var labeled, queries [][]byte
	for m, err := range datafile.Read(*file, datafile.Options{}) {
		r := record.Parse(must.Have(m, err), "label")
		if labeled, queries = append(labeled, r.Value), append(queries, r.WithoutLabel("label").Value); len(labeled) == *count {
			break
		}
	}
	options := []kgo.Opt{kgo.SeedBrokers(*broker), kgo.DefaultProduceTopic(*topic), kgo.ProducerBatchCompression(kgo.NoCompression())}
	if *rate > 0 {
		options = append(options, kgo.ConsumeTopics(*topic+".out"), kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(time.Now().UnixMilli())))
	}
	client := must.Have(kgo.NewClient(options...))
	defer client.Close()
	records := func(first, end int, key []byte) (all []*kgo.Record) {
		memory := make([]kgo.Record, end-first)
		for i := first; i < end; i++ {
			r := &memory[i-first]
			if r.Key, r.Value = key, queries[i%len(queries)]; isLabeled(i) {
				r.Value = labeled[i / *labelEvery % len(labeled)]
			}
			all = append(all, r)
		}
		return all
	}
	send := func(first, end int, key []byte) {
		must.Have(0, client.ProduceSync(context.Background(), records(first, end, key)...).FirstErr())
	}
	if *rate == 0 {
		const together = 20_000
		for first := 0; first < *count; first += together {
			send(first, min(first+together, *count), nil)
		}
		return
	}
	start := time.Now()
	go pace(start, send)
	must.Have(0, json.NewEncoder(os.Stdout).Encode(receive(client, start)))
}

// pace sends what is due as one batch, without waiting for the last. The key is the microsecond at which the batch is
// handed to the client. An answer has its query's key.
func pace(start time.Time, send func(first, end int, key []byte)) {
	for sent := 0; sent < *count; {
		time.Sleep(5 * time.Millisecond) // as long as Kafka's own producer lingers
		now := time.Since(start)
		due := min(int(*rate*now.Seconds()), *count)
		go send(sent, due, strconv.AppendInt(nil, now.Microseconds(), 10))
		sent = due
	}
}

// receive returns percentiles in milliseconds. It leaves out the first second, in which the clients connect.
func receive(client *kgo.Client, start time.Time) map[string]float64 {
	const mostKept = 1 << 21
	var latencies []float64
	open, keepEvery := *count, 1+*count/mostKept
	if *labelEvery > 0 {
		open -= (*count + *labelEvery - 1) / *labelEvery
	}
	for open > 0 {
		fetches := client.PollFetches(context.Background())
		now := must.Have(time.Since(start).Microseconds(), fetches.Err())
		for answer := range fetches.RecordsAll() {
			if sent := must.Have(strconv.ParseInt(string(answer.Key), 10, 64)); sent > 1e6 && open%keepEvery == 0 {
				latencies = append(latencies, float64(now-sent)/1e3)
			}
			open--
		}
	}
	slices.Sort(latencies)
	n := len(latencies)
	return map[string]float64{"p50": latencies[n/2], "p99": latencies[n*99/100], "max": latencies[n-1]}
}
