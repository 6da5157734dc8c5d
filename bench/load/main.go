// Command load sends the records of a JSON Lines file to a topic, over and over. Given a rate, it also reads the
// answers, and prints their latencies as JSON.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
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
		options = append(options, kgo.ProducerLinger(0), kgo.ConsumeTopics(*topic+".out"), kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(time.Now().UnixMilli())))
	}
	client := must.Have(kgo.NewClient(options...))
	defer client.Close()
	if *rate == 0 {
		send(client, labeled, queries, time.Now())
		return
	}
	start := time.Now()
	go send(client, labeled, queries, start)
	must.Have(0, json.NewEncoder(os.Stdout).Encode(receive(client, start)))
}

// send keys each paced record by the microsecond at which it is handed to the client. An answer has its query's key.
func send(client *kgo.Client, labeled, queries [][]byte, start time.Time) {
	var key []byte
	for i, due := 0, 0; i < *count; i++ {
		for *rate > 0 && i >= due {
			time.Sleep(5 * time.Millisecond) // as long as Kafka's own producer lingers
			now := time.Since(start)
			due, key = int(*rate*now.Seconds()), strconv.AppendInt(nil, now.Microseconds(), 10)
		}
		next := &kgo.Record{Key: key, Value: queries[i%len(queries)]}
		if isLabeled(i) {
			next.Value = labeled[i / *labelEvery % len(labeled)]
		}
		client.Produce(context.Background(), next, func(_ *kgo.Record, err error) {
			if err != nil {
				log.Fatal(err)
			}
		})
	}
	must.Have(0, client.Flush(context.Background()))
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
