package datafile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sketchd/sketchd/record"
)

// notation is a set of ways to write numbers.
type notation uint8

const (
	decimalPoint notation = 1 << iota // 1,234.5
	decimalComma                      // 1.234,5
)

var (
	unit        = regexp.MustCompile(`^([-−]?)[$€£¥] ?|[ \x{a0}]?[$€£¥%]$`)
	pointNumber = regexp.MustCompile(`^[-+−]?(\d*|[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+)(\.\d+)?([eE][-+]?\d+)?$`)
	commaNumber = regexp.MustCompile(`^[-+−]?(\d*|[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+)(,\d+)?([eE][-+]?\d+)?$`)
)

// notationsOf returns the notations in which cell is a number.
func notationsOf(cell string) (n notation) {
	if strings.ContainsAny(cell, "$€£¥%") {
		cell = unit.ReplaceAllString(cell, "$1")
	}
	if digit := strings.IndexAny(cell, "0123456789"); digit < 0 || strings.ContainsAny(cell[:digit], "eE") {
		return 0
	}
	if pointNumber.MatchString(cell) {
		n |= decimalPoint
	}
	if commaNumber.MatchString(cell) {
		n |= decimalComma
	}
	return n
}

// number returns cell in JSON's notation if it is a number in the column's, and "" if it is none.
func (c *column) number(cell string) (string, error) {
	switch {
	case c.verbatim:
		return "", nil
	case c.notation == 0 || c.notation&decimalPoint != 0 && record.IsJSONNumber([]byte(cell)) || strings.Trim(cell, "-0123456789") == "":
		return cell, nil
	}
	possible := notationsOf(cell)
	if possible == 0 {
		return "", nil
	}
	possible &= c.notation
	if possible == 0 || possible == decimalPoint|decimalComma && strings.Contains(cell, ",") {
		return "", fmt.Errorf("column %q: it is not clear which mark in %q is the decimal one: write all numbers with a decimal point and no thousands separator", c.name, cell)
	}
	decimal := '.'
	if possible == decimalComma {
		decimal = ','
	}
	number := strings.Map(func(r rune) rune {
		switch {
		case r == decimal:
			return '.'
		case r == '−':
			return '-'
		case strings.ContainsRune("0123456789eE-", r):
			return r
		}
		return -1
	}, cell)
	if whole, _, _ := strings.Cut(number, "."); whole == "" || whole == "-" {
		number = strings.Replace(number, ".", "0.", 1)
	}
	return number, nil
}
