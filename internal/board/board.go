// Package board keeps small notes and large blobs on a compacted topic of one partition.
package board

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/record"
)

// Note is the latest value of a key.
type Note struct {
	Key    string
	Offset int64
	Value  []byte
}

// Board is a topic, and what was on it at the last Sync. One goroutine must own it.
type Board struct {
	client *broker.Client
	topic  string
	id     string // the topic's, once it is known to exist
	exists bool
	next   int64
	notes  map[string]Note // chunks have no values here
}

// New returns a board that has read nothing.
func New(client *broker.Client, topic string) *Board { return &Board{client: client, topic: topic} }

// Small segments let compaction drop old blobs soon.
var topicSettings = map[string]string{
	"cleanup.policy": "compact", "segment.bytes": "33554432", "segment.ms": "3600000", "min.cleanable.dirty.ratio": "0.2",
}

// Sync reads the topic to its end, and makes it if need be.
func (b *Board) Sync(ctx context.Context) (err error) {
	if !b.exists {
		if err := b.prepare(ctx); err != nil {
			return err
		}
	}
	b.next, err = b.client.ReadToEnd(ctx, broker.Partition{Topic: b.topic}, b.next, func(f *broker.Fetched) bool {
		key := string(f.Key)
		if delete(b.notes, key); f.Value == nil {
			return true
		}
		if strings.HasPrefix(key, chunkPrefix) {
			f.Value = nil
		}
		b.notes[key] = Note{key, f.Source.Offset, bytes.Clone(f.Value)}
		return true
	})
	if b.exists = err == nil; errors.Is(err, broker.ErrLogReplaced) {
		b.notes = nil
	}
	return err
}

func (b *Board) prepare(ctx context.Context) error {
	if err := b.client.Create(ctx, b.topic, 1, topicSettings); err != nil {
		return err
	}
	cluster, err := b.client.Describe(ctx, b.topic)
	if err != nil {
		return err
	}
	if id := cluster.Topics[b.topic].ID; id != b.id || b.notes == nil {
		b.id, b.next, b.notes = id, 0, map[string]Note{}
	}
	return nil
}

// Notes returns those whose keys start with the prefix, oldest first.
func (b *Board) Notes(prefix string) (notes []Note) {
	for key, note := range b.notes {
		if strings.HasPrefix(key, prefix) {
			notes = append(notes, note)
		}
	}
	slices.SortFunc(notes, func(a, b Note) int { return cmp.Compare(a.Offset, b.Offset) })
	return notes
}

// Propose adds a note under a key that starts so and that no other write will have. Compaction thus never
// removes it, and the oldest of several proposals stays the oldest. It then syncs.
func (b *Board) Propose(ctx context.Context, prefix string, value []byte) error {
	if err := b.write(ctx, record.Message{Key: []byte(prefix + "/" + rand.Text()), Value: value}); err != nil {
		return err
	}
	return b.Sync(ctx)
}

// write tries once: a second try could repeat a key.
func (b *Board) write(ctx context.Context, messages ...record.Message) error {
	if err := b.client.Append(ctx, broker.Partition{Topic: b.topic}, messages); err != nil {
		return fmt.Errorf("topic %s: %w", b.topic, err)
	}
	return nil
}
