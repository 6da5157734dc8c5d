package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/record"
)

func newSend() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send --brokers HOST:PORT --topic TOPIC FILE...",
		Short: "Put the records of data files on a topic",
		Args:  cobra.MinimumNArgs(1),
	}
	topic := cmd.Flags().String("topic", "", "topic to write to; it is created if need be")
	dropLabels := cmd.Flags().Bool("drop-labels", false, "send the records as queries")
	asJSON := addJSONFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("topic"))
	addSettingFlags(cmd, "brokers")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		if err := errors.Join(c.CheckBrokers(), config.CheckTopic(*topic), checkFiles(paths, "")); err != nil {
			return err
		}
		s, err := newSender(cmd.Context(), c, log, *topic)
		if err != nil {
			return err
		}
		defer s.producer.Client.Close()
		files := fileReader{c.Classifier.LabelField}
		err = files.messages(cmd.Context(), "sending", paths, func(messages []record.Message) error {
			return s.send(cmd.Context(), messages, *dropLabels)
		})
		if err != nil {
			return fmt.Errorf("%w (%d records were sent before)", err, s.sent)
		}
		if *asJSON {
			return printJSON(cmd, map[string]any{"records": s.sent, "topic": *topic})
		}
		cmd.PrintErrf("sent %d records to %s\n", s.sent, *topic)
		return nil
	}
	return cmd
}

// A command that is not a daemon gives up on a broker after this long.
const brokerPatience = 30 * time.Second

type sender struct {
	producer   broker.Producer
	labelField string
	parser     record.Batch
	sent       int
	log        *slog.Logger
}

func newSender(ctx context.Context, c *config.Config, log *slog.Logger, topic string) (*sender, error) {
	client, err := broker.New(c.Brokers, c.Kafka)
	if err != nil {
		return nil, err
	}
	ctx, cancel := withPatience(ctx)
	defer cancel()
	warn := func(err error) { log.Warn("waiting for the broker", "brokers", c.Brokers, "error", err) }
	err = client.Retry(ctx, warn, func() error { return client.Create(ctx, topic, -1, nil) })
	return &sender{producer: broker.Producer{Client: client, Topic: topic, Warn: warn}, labelField: c.Classifier.LabelField, log: log}, err
}

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, brokerPatience, fmt.Errorf("gave up after %v", brokerPatience))
}

// send keys each message by its id. Those without go to the partitions in turn, a run at a time.
func (s *sender) send(ctx context.Context, messages []record.Message, dropLabels bool) error {
	const run = 256
	records := s.parser.Parse(messages, s.labelField)
	if dropLabels && s.sent == 0 {
		var candidates record.LabelCandidates
		if candidates.Observe(records); !candidates.Labeled() {
			s.log.Warn("there are no labels to drop: " + candidates.Advice(s.labelField))
		}
	}
	for i, r := range records {
		if dropLabels {
			messages[i] = r.WithoutLabel(s.labelField)
		}
		if r.HasID() {
			messages[i].Key = []byte(r.Identity())
		}
		messages[i].Source.Partition = int32((s.sent + i) / run % (1 << 30))
	}
	ctx, cancel := withPatience(ctx)
	defer cancel()
	if err := s.producer.Produce(ctx, messages); err != nil {
		return err
	}
	s.sent += len(messages)
	return nil
}
