package record

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func (r *Record) setLabel(text []byte) error {
	text = Canonical(text)
	switch {
	case len(text) > MaxLabelBytes:
		return fmt.Errorf("the label has %d bytes; the limit is %d", len(text), MaxLabelBytes)
	case !utf8.Valid(text):
		return errors.New("the label is not UTF-8")
	}
	r.Label = string(text)
	return nil
}

// Canonical returns the one spelling of a label or category: no outer space, accents composed,
// 3.0 as 3 and -0 as 0.
func Canonical(text []byte) []byte {
	if isPlainWord(text) {
		return text
	}
	text = bytes.TrimSpace(text)
	if whole, fraction, ok := bytes.Cut(text, []byte(".")); ok && len(fraction) > 0 && len(bytes.Trim(fraction, "0")) == 0 {
		if _, n := scanNumber(whole); n > 0 && n == len(whole) {
			text = whole
		}
	}
	if string(text) == "-0" {
		return text[1:]
	}
	return norm.NFC.Bytes(text)
}

// isPlainWord reports whether text is ASCII that cannot be a number and has no outer space, as most categories are.
func isPlainWord(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return len(text) > 0 && all < utf8.RuneSelf && text[0] >= 'A' && text[len(text)-1] > ' '
}
