package datafile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sketchd/sketchd/record"
)

// sampleBytes is how much of a text file is read to work out its layout.
const sampleBytes = 1 << 18

// layout is how a table was saved.
type layout struct {
	lastSize  int // of a row as JSON
	separator rune
	lazy      bool
	skip      int // rows up to and with the header
	header    []string
	columns   []column
}

type column struct {
	name     string
	verbatim bool     // the label and the id are never rewritten
	codes    bool     // NA is a value like EU or APAC, and not a missing one
	notation notation // none if the column does not hold numbers
}

// rowReader gives rows with their cells trimmed, without empty rows and empty last cells.
type rowReader struct {
	csv *csv.Reader
	in  *rationed
}

// With lazy, quotes may stand anywhere, as in 5" screen. One that is never closed would then swallow rows unnoticed,
// so cells may not span lines.
func newRowReader(in io.Reader, separator rune, lazy bool) rowReader {
	limited := &rationed{Reader: in}
	r := csv.NewReader(limited)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace, r.LazyQuotes = separator, -1, separator != '\t', lazy
	return rowReader{r, limited}
}

func (r rowReader) next() (row []string, err error) {
	for len(row) == 0 {
		r.in.used = 0
		if row, err = r.csv.Read(); err != nil {
			return nil, err
		}
		for i, cell := range row {
			if row[i] = strings.TrimSpace(cell); r.csv.LazyQuotes && strings.Contains(row[i], "\n") {
				return nil, fmt.Errorf("line %d: a quote is not closed: put quotes around the cell, and double those within it", r.line())
			}
		}
		for len(row) > 0 && row[len(row)-1] == "" {
			row = row[:len(row)-1]
		}
	}
	return row, nil
}

// sampleRows returns the rows up to any error, and whether they need lazy quotes.
func sampleRows(sample []byte, separator rune, lazy bool) (rows [][]string, _ bool) {
	reader := newRowReader(bytes.NewReader(sample), separator, lazy)
	row, err := reader.next()
	for ; err == nil; row, err = reader.next() {
		rows = append(rows, row)
	}
	if cut := reader.csv.InputOffset() == int64(len(sample)) && len(sample) > sampleBytes/2; !lazy && !cut && !errors.Is(err, io.EOF) {
		return sampleRows(sample, separator, true)
	}
	return rows, lazy
}

func (r rowReader) line() int {
	line, _ := r.csv.FieldPos(0)
	return line
}

// findLayout takes the separator under which the sample is most like a table.
func findLayout(sample []byte, labelField string) (*layout, error) {
	var best layout
	var bestRows [][]string
	bestScore := -1.0
	for _, separator := range ",\t;|" {
		rows, lazy := sampleRows(sample, separator, false)
		if len(rows) == 0 {
			continue
		}
		at, score := findHeader(rows, labelField)
		if score > bestScore {
			best, bestRows, bestScore = layout{separator: separator, lazy: lazy, skip: at + 1, header: rows[at]}, rows[at+1:], score
		}
	}
	if len(sample) > sampleBytes/2 && len(bestRows) > 0 {
		bestRows = bestRows[:len(bestRows)-1] // it may be cut short
	}
	if err := best.nameColumns(labelField); err != nil {
		return nil, err
	}
	best.findNotations(bestRows)
	best.findCodes(bestRows)
	return &best, nil
}

// findHeader returns the first row that is as wide as most, and a score: the share of rows that fit under
// it, with a bonus for having several columns and for naming the label.
func findHeader(rows [][]string, labelField string) (at int, score float64) {
	widths := make([]int, len(rows))
	for i, row := range rows {
		widths[i] = len(row)
	}
	usual := slices.Sorted(slices.Values(widths))[len(widths)/2]
	at = slices.IndexFunc(widths, func(width int) bool { return width >= usual })
	for _, width := range widths[at:] {
		if width <= widths[at] && (width > 1 || widths[at] == 1) {
			score += 1 / float64(len(widths)-at)
		}
	}
	if widths[at] > 1 {
		score += 0.3 - 0.2/float64(widths[at])
	}
	if at > 0 { // under a wrong separator, the true header looks like a title
		score -= 0.1
	}
	if slices.ContainsFunc(rows[at], func(name string) bool { return strings.EqualFold(name, labelField) }) {
		score++
	}
	return at, score
}

func (l *layout) nameColumns(labelField string) error {
	if len(l.header) == 0 {
		return errors.New("no header row was found")
	}
	seen, decimals := map[string]bool{}, 0
	for _, name := range l.header {
		if !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
			return errNotUTF8
		}
		if notationsOf(name) != 0 && strings.ContainsAny(name, ".,") {
			decimals++
		}
		verbatim := false
		for _, special := range []string{labelField, "id"} {
			if name == special || strings.EqualFold(name, special) && !slices.Contains(l.header, special) {
				name, verbatim = special, true
			}
		}
		if seen[name] && name != "" && decimals == 0 {
			return fmt.Errorf("the header names %q twice: the first row must give each column its own name", name)
		}
		seen[name] = true
		l.columns = append(l.columns, column{name: name, verbatim: verbatim})
	}
	if decimals > 0 && !seen[labelField] && 2*decimals >= len(l.header) {
		return errors.New("the first row holds numbers: add a header row that names the columns")
	}
	return nil
}

// findNotations gives each column of numbers the notations that fit all of them. A column that fits both
// follows the other columns.
func (l *layout) findNotations(rows [][]string) {
	var certain notation
	for i := range l.columns {
		c, numbers, others := &l.columns[i], 0, 0
		c.notation = decimalPoint | decimalComma
		for _, row := range rows[:min(len(rows), 1000)] {
			if i >= len(row) || record.IsMissingNumber([]byte(row[i])) {
				continue
			}
			if n := notationsOf(row[i]); n != 0 {
				c.notation &= n
				numbers++
			} else {
				others++
			}
		}
		switch {
		case c.verbatim || others > numbers/10:
			c.notation = 0
		case c.notation == 0: // the marks are mixed, which number reports
			c.notation = decimalPoint
		case c.notation != decimalPoint|decimalComma:
			certain |= c.notation
		}
	}
	for i := range l.columns {
		if c := &l.columns[i]; c.notation == decimalPoint|decimalComma && certain != 0 {
			c.notation = certain
		}
	}
}

var code = regexp.MustCompile(`^[A-Z]{2,5}$`)

func (l *layout) findCodes(rows [][]string) {
	for i := range l.columns {
		l.columns[i].codes = l.columns[i].verbatim && slices.ContainsFunc(rows, func(row []string) bool {
			return i < len(row) && code.MatchString(row[i]) && !record.IsMissing([]byte(row[i]))
		})
	}
}
