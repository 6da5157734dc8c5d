package board

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/record"
)

// A blob is chunk/KIND/ID/0, chunk/KIND/ID/1, … and then blob/KIND/ID, which describes them.
// So one that was only half written is never seen.
const (
	blobPrefix, chunkPrefix = "blob/", "chunk/"
	chunkBytes              = 512 << 10
)

// ErrUnreadable is the error for a blob that will never load.
var ErrUnreadable = errors.New("it is incomplete, damaged or too large")

// Blob describes compressed data on the board.
type Blob struct {
	Note   `json:"-"`
	From   int64           `json:"from"` // no chunk lies before this offset
	Chunks int             `json:"chunks"`
	SHA256 []byte          `json:"sha256"`
	About  json.RawMessage `json:"about"`
}

// Blobs returns those whose kinds start with the prefix, newest first.
func (b *Board) Blobs(prefix string) (blobs []Blob) {
	for _, note := range slices.Backward(b.Notes(blobPrefix + prefix)) {
		if blob := (Blob{Note: note}); json.Unmarshal(note.Value, &blob) == nil {
			blobs = append(blobs, blob)
		}
	}
	return blobs
}

// Publish writes a blob, and then deletes all of its kind that were begun before it. Of two that are written at
// once, at least one thus stays whole.
func (b *Board) Publish(ctx context.Context, kind string, about any, content func(io.Writer) error) error {
	if err := b.Sync(ctx); err != nil {
		return err
	}
	var tombstones []record.Message
	for _, note := range slices.Concat(b.Notes(blobPrefix+kind+"/"), b.Notes(chunkPrefix+kind+"/")) {
		tombstones = append(tombstones, record.Message{Key: []byte(note.Key)})
	}
	data, err := Compress(content)
	if err != nil {
		return broker.Permanent{Err: err}
	}
	name, sum := kind+"/"+rand.Text(), sha256.Sum256(data)
	blob := Blob{From: b.next, SHA256: sum[:]}
	for chunk := range slices.Chunk(data, chunkBytes) {
		if err := b.write(ctx, record.Message{Key: fmt.Append(nil, chunkPrefix, name, "/", blob.Chunks), Value: chunk}); err != nil {
			return err
		}
		blob.Chunks++
	}
	if blob.About, err = json.Marshal(about); err != nil {
		return err
	}
	description, _ := json.Marshal(blob) // About has just been marshalled
	if err := b.write(ctx, record.Message{Key: []byte(blobPrefix + name), Value: description}); err != nil {
		return err
	}
	for some := range slices.Chunk(tombstones, 1000) {
		if err := b.write(ctx, some...); err != nil {
			return err
		}
	}
	return b.Sync(ctx)
}

// Load returns a blob's data, if it has at most limit bytes.
func (b *Board) Load(ctx context.Context, blob Blob, limit int) ([]byte, error) {
	var data []byte
	name, chunks := strings.TrimPrefix(blob.Key, blobPrefix), 0
	_, err := b.client.ReadToEnd(ctx, broker.Partition{Topic: b.topic}, min(max(blob.From, 0), blob.Offset), func(f *broker.Fetched) bool {
		if string(f.Key) == fmt.Sprint(chunkPrefix, name, "/", chunks) {
			data, chunks = append(data, f.Value...), chunks+1
		}
		return f.Source.Offset < blob.Offset && chunks < blob.Chunks && len(data) <= limit
	})
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(data); slices.Equal(sum[:], blob.SHA256) {
		if data, err = Decompress(data, limit); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s on topic %s: %w", blob.Key, b.topic, ErrUnreadable)
}
