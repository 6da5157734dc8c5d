// Package datafile reads data files as the messages that a Kafka topic would hold, so that a file and a
// topic give the same records.
package datafile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/sketchd/sketchd/record"
)

// Options says how to read a file.
type Options struct {
	LabelField string
	// Progress, if set, is told of every byte that is read from disk.
	Progress io.Writer
}

// emit takes a file's next message and its line or index. It returns errStop when no more are wanted.
type emit func(m record.Message, position int) error

var errStop = errors.New("no more messages are wanted")

// Read yields the messages of a file or a folder of images; "-" is standard input. An error ends it.
func Read(path string, options Options) iter.Seq2[record.Message, error] {
	return func(yield func(record.Message, error) bool) {
		err := read(path, options, func(m record.Message, position int) error {
			if m.Source = (record.Source{Topic: path, Offset: int64(position)}); !yield(m, nil) {
				return errStop
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStop) {
			yield(record.Message{}, fmt.Errorf("%s: %w", path, err))
		}
	}
}

// Size returns the number of bytes that Read reports as progress, or -1 if it cannot be known.
func Size(path string) int64 {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return info.Size()
	}
	return -1
}

func read(path string, options Options, out emit) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readFolder(path, options, out)
	}
	return withContent(path, options.Progress, func(in *bufio.Reader) error {
		start, _ := in.Peek(8)
		switch {
		case isArray(start):
			return readArray(path, in, out)
		case record.IsImage(start):
			return readImage(in, filepath.Base(path), "", 0, out)
		case bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PAR1")):
			return errors.New("workbooks, archives and Parquet files are not read: save the data as CSV or JSON Lines")
		}
		return readText(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), path, options, out)
	})
}

func readText(in io.Reader, path string, options Options, out emit) error {
	text := bufio.NewReaderSize(in, sampleBytes)
	sample, err := peekSample(text)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch sample = bytes.TrimSpace(sample); {
	case len(sample) == 0:
		return nil
	case bytes.ContainsRune(sample, '\r') && !bytes.ContainsRune(sample, '\n'): // as Excel for Mac ends lines
		return readText(transform.NewReader(text, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		})), path, options, out)
	case sample[0] == '[':
		return readJSONArray(text, out)
	case sample[0] == '{' || strings.Contains(strings.ToLower(filepath.Base(path)), ".jsonl"):
		return readJSONLines(text, out)
	case strings.EqualFold(filepath.Ext(strings.TrimSuffix(path, ".gz")), ".json"):
		return errors.New("JSON must start with [ or {: remove any comment, title or code fence before it")
	}
	return readTable(text, sample, options, out)
}

// peekSample stops at the first line of JSON, so that records from a pipe do not wait for a sample that only tables need.
func peekSample(text *bufio.Reader) ([]byte, error) {
	for {
		_, err := text.Peek(text.Buffered() + 1)
		sample, _ := text.Peek(text.Buffered())
		start := bytes.TrimLeft(sample, " \t\r\n")
		if err != nil || len(sample) == sampleBytes || bytes.HasPrefix(start, []byte("{")) && bytes.ContainsRune(start, '\n') {
			return sample, err
		}
	}
}

// withContent calls use with the bytes of a file, which may be gzipped.
func withContent(path string, progress io.Writer, use func(*bufio.Reader) error) error {
	var raw io.Reader = os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return errors.Unwrap(err) // Read adds the path
		}
		defer file.Close()
		raw = file
	}
	if progress != nil {
		raw = io.TeeReader(raw, progress)
	}
	in := bufio.NewReaderSize(raw, 1<<16)
	if start, _ := in.Peek(2); string(start) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		in = bufio.NewReaderSize(unzipped, 1<<16)
	}
	return use(in)
}

func labelHeader(label string) []record.Header {
	if label == "" {
		return nil
	}
	return []record.Header{{Key: record.HeaderLabel, Value: []byte(label)}}
}

// rationed fails once a record has taken more than the limit, so that a broken file is not read into memory whole.
type rationed struct {
	io.Reader
	used int // since the last record
}

func (r *rationed) Read(p []byte) (int, error) {
	if r.used > record.MaxBytes {
		return 0, fmt.Errorf("a record is longer than the limit of %d bytes", record.MaxBytes)
	}
	n, err := r.Reader.Read(p[:min(len(p), 1<<20)])
	r.used += n
	return n, err
}
