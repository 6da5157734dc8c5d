package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/record/datafile"
)

// A batch from a file ends at whichever of these comes first.
const batchRecords, batchBytes = 2048, 8 << 20

// fileReader reads data files in batches, ahead of their use, with a progress bar on a terminal.
type fileReader struct {
	labelField string
}

func (f *fileReader) messages(ctx context.Context, doing string, paths []string, use func([]record.Message) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	messages, failure := make(chan record.Message, batchRecords), make(chan error, 1)
	go func() {
		defer close(messages)
		failure <- f.readInto(ctx, doing, paths, messages)
	}()
	var batch []record.Message
	for {
		// A batch takes what is waiting, so records from a slow pipe are not held back.
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case first, open := <-messages:
			if !open {
				return <-failure
			}
			batch = append(batch[:0], first)
		}
		for size := len(batch[0].Value); len(messages) > 0 && len(batch) < batchRecords && size < batchBytes; {
			batch = append(batch, <-messages)
			size += len(batch[len(batch)-1].Value)
		}
		if err := use(batch); err != nil {
			return err
		}
	}
}

func (f *fileReader) readInto(ctx context.Context, doing string, paths []string, out chan<- record.Message) error {
	var total int64
	for _, path := range paths {
		if size := datafile.Size(path); size >= 0 && total >= 0 {
			total += size
		} else {
			total = -1
		}
	}
	bar := newProgressBar(doing, total, true)
	defer bar.Close()
	for _, path := range paths {
		for m, err := range datafile.Read(path, datafile.Options{LabelField: f.labelField, Progress: bar}) {
			if err != nil {
				return err
			}
			select {
			case out <- m:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

func newProgressBar(doing string, length int64, ofBytes bool) *progressbar.ProgressBar {
	return progressbar.NewOptions64(length, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(doing),
		progressbar.OptionSetVisibility(length != 0 && term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetSpinnerChangeInterval(0), // a spinner on a timer races with the updates
		progressbar.OptionShowBytes(ofBytes), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}

// records is messages, parsed and without deletions. The records are valid until use returns.
func (f *fileReader) records(ctx context.Context, doing string, paths []string, use func([]*record.Record) error) error {
	var batch record.Batch
	return f.messages(ctx, doing, paths, func(messages []record.Message) error {
		return use(slices.DeleteFunc(slices.Clone(batch.Parse(messages, f.labelField)), (*record.Record).IsDeletion))
	})
}

// checkFiles finds, before any work is done, a mistyped name and an output that would replace an input.
func checkFiles(paths []string, out string) error {
	existing, _ := os.Stat(out)
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil && path != "-" {
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		} else if os.SameFile(existing, info) {
			return fmt.Errorf("the output would replace the input %s", path)
		}
	}
	return nil
}
