package datafile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sketchd/sketchd/record"
)

func readJSONLines(in *bufio.Reader, out emit) error {
	if start, _ := in.Peek(2); string(start) == "{\n" || string(start) == "{\r" {
		return readIndented(in, out)
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 1<<16), record.MaxBytes)
	number := 0
	for lines.Scan() {
		number++
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := out(record.Message{Value: bytes.Clone(line)}, number); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d bytes", number+1, record.MaxBytes)
	}
	return lines.Err()
}

// readIndented reads objects of several lines each, as jq prints them.
func readIndented(in io.Reader, out emit) error {
	limited := &rationed{Reader: in}
	decoder := json.NewDecoder(limited)
	if err := readJSONValues(decoder, limited, out); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) { // More also stops at a closing brace or bracket
		return fmt.Errorf("after byte %d: %w", decoder.InputOffset(), err)
	}
	return nil
}

func readJSONArray(in io.Reader, out emit) error {
	limited := &rationed{Reader: in}
	decoder := json.NewDecoder(limited)
	if _, err := decoder.Token(); err != nil {
		return err
	}
	if err := readJSONValues(decoder, limited, out); err != nil {
		return err
	}
	_, closing := decoder.Token()
	if _, end := decoder.Token(); closing != nil || !errors.Is(end, io.EOF) {
		return errors.New("expected one JSON array of objects, or one object per line")
	}
	return nil
}

func readJSONValues(decoder *json.Decoder, in *rationed, out emit) error {
	for number := 1; decoder.More(); number++ {
		in.used = 0
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return fmt.Errorf("record %d: %w", number, err)
		}
		if err := out(record.Message{Value: value}, number); err != nil {
			return err
		}
	}
	return nil
}
