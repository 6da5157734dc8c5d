package datafile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sketchd/sketchd/record"
)

// readTable gives each row of a CSV or TSV file as a JSON object.
func readTable(in io.Reader, sample []byte, options Options, out emit) error {
	layout, err := findLayout(sample, options.LabelField)
	if err != nil {
		return err
	}
	reader, seen := newRowReader(in, layout.separator, layout.lazy), 0
	for {
		row, err := reader.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if seen++; seen <= layout.skip || slices.Equal(row, layout.header) {
			continue
		}
		value, err := layout.object(row)
		if err != nil {
			return fmt.Errorf("line %d: %w", reader.line(), err)
		}
		if err := out(record.Message{Value: value}, reader.line()); err != nil {
			return err
		}
	}
}

func (l *layout) object(row []string) ([]byte, error) {
	if len(row) > len(l.columns) {
		return nil, fmt.Errorf("%d cells under a header of %d: put quotes around cells that hold %q", len(row), len(l.columns), l.separator)
	}
	object := append(make([]byte, 0, l.lastSize+l.lastSize/8), '{')
	for i, cell := range row {
		c := &l.columns[i]
		switch {
		case !utf8.ValidString(cell):
			return nil, errNotUTF8
		case c.name == "" || c.isMissing(cell):
			continue
		case len(object) > 1:
			object = append(object, ',')
		}
		object = append(record.AppendString(object, c.name), ':')
		number, err := c.number(cell)
		if err != nil {
			return nil, err
		}
		switch {
		case record.IsJSONNumber([]byte(number)):
			object = append(object, number...)
		case !c.verbatim && (strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")):
			object = append(object, strings.ToLower(cell)...)
		case !c.verbatim && numberList.MatchString(cell):
			object = append(object, cell...)
		default:
			object = record.AppendString(object, cell)
		}
	}
	l.lastSize = len(object)
	return append(object, '}'), nil
}

var (
	errNotUTF8 = errors.New("the text is not UTF-8: save the file as CSV UTF-8")
	numberList = regexp.MustCompile(`^\[\s*-?\d+(\.\d+)?([eE][-+]?\d+)?(\s*,\s*-?\d+(\.\d+)?([eE][-+]?\d+)?)*\s*\]$`)
)

func (c *column) isMissing(cell string) bool {
	return record.IsMissing([]byte(cell)) && (!c.verbatim || cell != "null" && (cell != "NA" || !c.codes))
}
