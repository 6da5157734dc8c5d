// Package demo plays a user of sketchd: it sends photos of clothes through a broker, and scores the answers
// that come back.
package demo

import (
	"context"
	"embed"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/evaluate"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/record/datafile"
)

// The demo's topics, and the credit for its data.
const (
	Input  = "clothes"
	Output = "clothes.predictions"
	Credit = "Photos from Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando; MIT licence)."
)

//go:embed data
var data embed.FS

var classNames = []string{"t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"}

// Player sends the bundled photos.
type Player struct {
	train, test []record.Message
	producer    broker.Producer
	consumer    *broker.Consumer
	labels      int
	asked       int
}

// NewPlayer unpacks the photos into folder, and waits until the daemon has made its topics. Its connections
// end with ctx.
func NewPlayer(ctx context.Context, address, folder string, log *slog.Logger) (p *Player, err error) {
	p = new(Player)
	if err := os.CopyFS(folder, data); err != nil {
		return nil, err
	}
	for name, messages := range map[string]*[]record.Message{"train": &p.train, "test": &p.test} {
		for m, err := range datafile.Read(filepath.Join(folder, "data", name+"-images-idx3-ubyte.gz"), datafile.Options{}) {
			if err != nil {
				return nil, err
			}
			m.Headers[0].Value = []byte(classNames[m.Headers[0].Value[0]-'0'])
			*messages = append(*messages, m)
		}
	}
	client, err := broker.New([]string{address}, config.Default().Kafka)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, client.Close)
	p.producer = broker.Producer{Client: client, Topic: Input, Warn: func(err error) { log.Debug("waiting for the broker", "error", err) }}
	p.consumer = client.NewConsumer(ctx, log)
	cluster, err := client.Await(ctx, Input, Output)
	if err != nil {
		return nil, err
	}
	delete(cluster.Topics, Input)
	p.consumer.Track(cluster.Topics, nil)
	return p, nil
}

// Lessons returns the numbers of labeled photos after which the demo tests.
func (p *Player) Lessons() []int { return []int{30, 300, 1000, len(p.train)} }

// TestSize returns the number of held-out photos.
func (p *Player) TestSize() int { return len(p.test) }

// Teach sends labeled photos until it has sent so many in all.
func (p *Player) Teach(ctx context.Context, labels int) error {
	// The last thousand come a few at a time, so that the daemon tests each one for its live accuracy.
	const few, tested = 48, 1000
	for p.labels < labels {
		lesson := p.train[p.labels:min(max(len(p.train)-tested, p.labels+few), labels)]
		p.labels += len(lesson)
		if err := p.producer.Produce(ctx, lesson); err != nil {
			return err
		}
		if _, err := p.Ask(ctx, 1); err != nil {
			return err
		}
	}
	return nil
}

// Answer is a prediction from the output topic, and the truth.
type Answer struct {
	Truth      string
	Status     cascade.Status
	Label      string
	Confidence float64
	Stage      cascade.Stage
}

// Ask sends the next held-out photos without their labels, and waits for the answers.
func (p *Player) Ask(ctx context.Context, count int) ([]Answer, error) {
	var queries []record.Message
	open := map[string]string{}
	for range count {
		photo, id := p.test[p.asked%len(p.test)], "photo-"+strconv.Itoa(p.asked)
		queries = append(queries, record.Message{Key: []byte(id), Value: photo.Value, Headers: []record.Header{{Key: record.HeaderID, Value: []byte(id)}}})
		open[id], p.asked = string(photo.Headers[0].Value), p.asked+1
	}
	if err := p.producer.Produce(ctx, queries); err != nil {
		return nil, err
	}
	var answers []Answer
	for len(open) > 0 {
		fetched, err := p.consumer.Next(ctx)
		if err != nil {
			return nil, err
		}
		for _, f := range fetched {
			if truth, ours := open[string(f.Key)]; ours {
				delete(open, string(f.Key))
				answers = append(answers, Answer{Truth: truth})
				if err := json.Unmarshal(f.Value, &answers[len(answers)-1]); err != nil {
					return nil, err
				}
			}
		}
	}
	return answers, nil
}

// Result scores some answers.
type Result struct {
	Labels    int     `json:"labels"`
	Records   int64   `json:"records"`
	Accuracy  float64 `json:"accuracy"`
	Escalated float64 `json:"escalated"`
}

// Score returns the result of the answers.
func (p *Player) Score(answers []Answer) Result {
	var score evaluate.Score
	for _, a := range answers {
		score.Add(a.Truth, &cascade.Prediction{Status: a.Status, Label: a.Label, Stage: a.Stage})
	}
	r := score.Result()
	return Result{p.labels, r.Records, r.Accuracy, r.Escalated}
}
