package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/demo"
)

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Classify photos of clothes through an embedded broker",
		Long:  "Demo classifies photos of clothes through an embedded broker. Of the settings it takes only embedded_broker, listen, http.* and log.*.",
		Args:  cobra.NoArgs,
	}
	once, asJSON := cmd.Flags().Bool("once", false, "print a summary and exit"), addJSONFlag(cmd)
	addSettingFlags(cmd, "embedded_broker", "listen")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		given, log, err := loadConfig(cmd, "SKETCHD_EMBEDDED_BROKER=127.0.0.1:0", "SKETCHD_LISTEN=127.0.0.1:0", "SKETCHD_LOG_LEVEL=warn")
		if err != nil {
			return err
		}
		// Other settings may be those of a real deployment, whose topics and sites the demo must not reach.
		c := config.Default()
		c.EmbeddedBroker, c.Listen, c.HTTP = given.EmbeddedBroker, given.Listen, given.HTTP
		c.Inputs, c.Output = []string{demo.Input}, demo.Output
		if c.DataDir, err = os.MkdirTemp("", "sketchd-demo"); err != nil {
			return err
		}
		defer os.RemoveAll(c.DataDir)
		d, err := daemon.New(c, log)
		if err != nil {
			return err
		}
		cmd.PrintErrf("%s\n\nBroker  %s (topics %s and %s)\nStatus  %s\n\n", demo.Credit, d.BrokerAddress(), demo.Input, demo.Output, d.URL())
		ctx, stop := context.WithCancel(cmd.Context())
		stopped := make(chan error)
		go func() {
			err := d.Run(ctx)
			stop()
			stopped <- err
		}()
		player, err := demo.NewPlayer(ctx, d.BrokerAddress(), c.DataDir, log)
		if err == nil {
			err = playDemo(ctx, cmd, player, *once || *asJSON, *asJSON)
		}
		if ctx.Err() != nil {
			err = nil
		}
		stop()
		return errors.Join(err, <-stopped, d.Close())
	}
	return cmd
}

func playDemo(ctx context.Context, cmd *cobra.Command, player *demo.Player, once, asJSON bool) error {
	out := cmd.OutOrStdout()
	if asJSON {
		out = cmd.ErrOrStderr()
	}
	var result demo.Result
	for _, labels := range player.Lessons() {
		if err := player.Teach(ctx, labels); err != nil {
			return err
		}
		answers, err := player.Ask(ctx, player.TestSize())
		if err != nil {
			return err
		}
		result = player.Score(answers)
		fmt.Fprintf(out, "%5d labels: accuracy %s on %d held-out photos, %s escalated\n", labels, percent(result.Accuracy), result.Records, percent(result.Escalated))
	}
	if asJSON {
		return printJSON(cmd, result)
	}
	if once {
		return nil
	}
	fmt.Fprintf(out, "\nOne photo a second follows. Press Ctrl-C to stop.\n\n%-11s %-11s %10s  %-6s  %s\n", "photo of", "answer", "confidence", "stage", "live accuracy")
	var recent []demo.Answer
	for ticker := time.Tick(time.Second); ; {
		answers, err := player.Ask(ctx, 1)
		if err != nil {
			return err
		}
		a := answers[0]
		recent = append(recent[max(len(recent)-99, 0):], a)
		fmt.Fprintf(out, "%-11s %-11s %10.2f  %-6s  %s\n", a.Truth, a.Label, a.Confidence, a.Stage, percent(player.Score(recent).Accuracy))
		select {
		case <-ctx.Done():
			return nil
		case <-ticker:
		}
	}
}
