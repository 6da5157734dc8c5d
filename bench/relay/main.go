// Command relay copies each record of a topic to TOPIC.out. Its latency is that of the broker and the clients alone.
//
//	relay HOST:PORT TOPIC
package main

import (
	"context"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/internal/must"
)

func main() {
	ctx, topic := context.Background(), os.Args[2]
	client := must.Have(kgo.NewClient(kgo.SeedBrokers(os.Args[1]), kgo.ConsumeTopics(topic), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression())))
	for {
		fetches := client.PollFetches(ctx)
		for r := range must.Have(fetches, fetches.Err()).RecordsAll() {
			client.Produce(ctx, &kgo.Record{Topic: topic + ".out", Key: r.Key, Value: r.Value}, nil)
		}
	}
}
