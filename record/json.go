package record

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf8"
)

// parser flattens one JSON object into a Record without allocating. Beyond JSON it takes a byte-order
// mark, and NaN as null, since Python writes missing numbers that way.
type parser struct {
	*Record
	in         []byte
	at         int
	labelField string
	seen       members
}

func (r *Record) parseJSON(value []byte, labelField string) (members, error) {
	p := parser{Record: r, in: value, labelField: labelField}
	if r.body = value; r.Fields == nil { // growing would leave more garbage than there are fields
		const most = 32 // as names within strings count too
		r.Fields = make([]Field, 0, min(bytes.Count(value, []byte(`":`)), most))
	}
	if p.take("\ufeff"); p.peek() != '{' {
		return 0, errors.New("the value is not a JSON object, a PNG or JPEG image, or float32 with its content-type header")
	}
	if err := p.object(nil, 1); err != nil {
		return 0, err
	}
	if p.peek(); p.at < len(p.in) {
		return 0, p.expected("the end of the value")
	}
	return p.seen, nil
}

func (p *parser) expected(what string) error {
	return fmt.Errorf("broken JSON at byte %d: expected %s", p.at, what)
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.in); p.at++ {
		if c := p.in[p.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) take(literal string) bool {
	found := len(p.in)-p.at >= len(literal) && string(p.in[p.at:p.at+len(literal)]) == literal
	if found {
		p.at += len(literal)
	}
	return found
}

func (p *parser) skip(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

// join returns the path of a member.
func (p *parser) join(parent, key []byte) []byte {
	if parent == nil {
		return key
	}
	start := len(p.text)
	p.text = append(append(append(p.text, parent...), '.'), key...)
	return p.text[start:]
}

func (p *parser) object(path []byte, depth int) error {
	if p.at++; p.skip('}') {
		return nil
	}
	for {
		if p.peek() != '"' {
			return p.expected("a field name in double quotes")
		}
		start := p.at
		key, err := p.string()
		if err != nil {
			return err
		}
		if !p.skip(':') {
			return p.expected("a colon")
		}
		name, fields := p.join(path, key), len(p.Fields)
		p.peek()
		valueStart := p.at
		if err := p.value(name, depth); err != nil {
			return err
		}
		switch {
		case string(name) == p.labelField:
			p.labelStart, p.labelEnd, p.labelMembers = start, p.at, p.labelMembers+1
			if err := p.label(p.Fields[fields:], len(name)); err != nil {
				return err
			}
			p.keepFields(fields)
		case string(name) == "id":
			p.keepFields(fields)
			if p.ID = p.in[valueStart:p.at]; p.ID[0] != '"' && !json.Valid(p.ID) {
				p.ID = nil // it holds NaN
			}
		case string(name) == "retract" && isFlag(p.in[valueStart:p.at]):
			p.retracts = p.in[valueStart] == 't'
		case p.in[valueStart] != '{': // an object's members count for it, as the label may be one of them
			p.others++
		}
		if depth == 1 {
			p.seen, p.members = p.seen|memberOf(name), p.members+1
		}
		if p.skip('}') {
			return nil
		}
		if !p.skip(',') {
			return p.expected("a comma or a closing brace")
		}
	}
}

// isFlag takes false and null too, since a producer with a schema writes every member.
func isFlag(value []byte) bool {
	return string(value) == "true" || string(value) == "false" || string(value) == "null"
}

func (p *parser) label(fields []Field, nameLength int) error {
	switch {
	case len(fields) == 0:
		p.Label = ""
		return nil
	case len(fields) > 1 || fields[0].Kind > String || len(fields[0].Name) != nameLength:
		return errors.New("the label must be a string, a number or a boolean")
	}
	return p.setLabel(fields[0].Spelling())
}

// Spelling returns a string's text, or a number in the one form that all its spellings share.
func (f *Field) Spelling() []byte {
	if f.Kind == Number && bytes.ContainsAny(f.Bytes, ".eE") {
		return strconv.AppendFloat(nil, f.Number, 'f', -1, 64)
	}
	return f.Bytes
}

// add appends a field. It is filled in place, as copying one costs more than parsing it.
func (p *parser) add(name []byte, kind Kind) *Field {
	p.Fields = slices.Grow(p.Fields, 1)[:len(p.Fields)+1] // keepFields has left zeros there
	f := &p.Fields[len(p.Fields)-1]
	f.Name, f.Kind = name, kind
	return f
}

func (p *parser) value(name []byte, depth int) (err error) {
	switch {
	case depth > MaxDepth:
		return fmt.Errorf("the record nests deeper than %d levels", MaxDepth)
	case len(p.Fields) >= MaxFields:
		return fmt.Errorf("the record has more than %d fields", MaxFields)
	case len(name) > MaxNameBytes:
		return fmt.Errorf("a field's name has more than %d bytes", MaxNameBytes)
	case len(p.text) > 2*MaxBytes:
		return fmt.Errorf("the record's field names have more than %d bytes together", 2*MaxBytes)
	}
	c := p.peek()
	start := p.at
	switch {
	case c == '-' || c-'0' < 10:
		f := p.add(name, Number)
		f.Number, err = p.number()
		f.Bytes = p.in[start:p.at]
	case c == '"':
		p.add(name, String).Bytes, err = p.string()
	case c == '{':
		err = p.object(name, depth+1)
	case c == '[':
		err = p.array(name, depth+1)
	case p.take("true") || p.take("false"):
		p.add(name, String).Bytes = p.in[start:p.at]
	case !p.null():
		err = p.expected("a value")
	}
	return err
}

func (p *parser) null() bool { return p.take("null") || p.take("NaN") }

func (p *parser) number() (float64, error) {
	value, n := scanNumber(p.in[p.at:])
	if n == 0 || math.Abs(value) > math.MaxFloat64 {
		return 0, p.expected("a finite number")
	}
	p.at += n
	return value, nil
}

// array gives one field for an array of numbers or of strings, and one for each element of any other.
func (p *parser) array(name []byte, depth int) error {
	start, first := p.at, len(p.numbers)
	if p.vector(depth) {
		if len(p.numbers)-first > MaxVectorItems {
			return fmt.Errorf("field %q has more than %d numbers", name, MaxVectorItems)
		}
		if len(p.numbers) > first {
			p.add(name, Vector).Vector = p.numbers[first:]
		}
		return nil
	}
	p.at, p.numbers = start+1, p.numbers[:first]
	fields, strings, count := len(p.Fields), 0, 0
	for more := !p.skip(']'); more; count++ {
		if p.peek() == '"' {
			strings++
		}
		var digits [20]byte
		if err := p.value(p.join(name, strconv.AppendInt(digits[:0], int64(count), 10)), depth); err != nil {
			return err
		}
		if more = p.skip(','); !more && !p.skip(']') {
			return p.expected("a comma or a closing bracket")
		}
	}
	if strings > 0 && strings == len(p.Fields)-fields {
		start := len(p.text)
		for _, f := range p.Fields[fields:] {
			p.text = append(append(p.text, f.Bytes...), ' ')
		}
		p.keepFields(fields)
		p.add(name, Words).Bytes = p.text[start : len(p.text)-1]
	}
	return nil
}

// vector reads an array if it holds only numbers, nulls and such arrays. It stops once past the limit.
func (p *parser) vector(depth int) bool {
	first := len(p.numbers)
	if p.at++; depth > MaxDepth || p.skip(']') {
		return depth <= MaxDepth
	}
	for len(p.numbers)-first <= MaxVectorItems {
		switch c := p.peek(); {
		case startsNumber[c]:
			value, n := scanFloat32(p.in[p.at:])
			if n == 0 {
				return false
			}
			p.at, p.numbers = p.at+n, append(p.numbers, value)
		case p.null():
			p.numbers = append(p.numbers, float32(math.NaN()))
		case c != '[' || !p.vector(depth+1):
			return false
		}
		if !p.skip(',') {
			return p.skip(']') || len(p.numbers)-first > MaxVectorItems
		}
	}
	return true
}

// startsNumber is a table because a branch on the sign would be a coin toss.
var startsNumber = [256]bool{'-': true, '0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true}

// plain marks the bytes that stand for themselves in a JSON string.
var plain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// skipPlain passes over plain bytes, eight at a time, and may stop early near the end.
func skipPlain(in []byte, i int) int {
	for ; i+8 <= len(in); i += 8 {
		// The lowest byte that is under a space, a quote, a backslash or not ASCII gets its top bit set.
		word := binary.LittleEndian.Uint64(in[i:])
		others := (word - ' '*everyByte) | (word ^ '"'*everyByte - everyByte) | (word ^ '\\'*everyByte - everyByte) | word
		if others &= 0x80 * everyByte; others != 0 {
			return i + bits.TrailingZeros64(others)/8
		}
	}
	return i
}

func (p *parser) string() ([]byte, error) {
	in, start, escaped, ascii := p.in, p.at, false, true
	for i := skipPlain(in, start+1); i < len(in); i = skipPlain(in, i+1) {
		switch c := in[i]; {
		case plain[c]:
		case c == '"':
			text := in[start+1 : i]
			if !ascii && !utf8.Valid(text) {
				return nil, p.expected("a string in UTF-8")
			}
			if escaped {
				var err error
				// Half a surrogate pair, which a cut text may end in, gives an error too, but becomes U+FFFD.
				if text, err = jsontext.AppendUnquote(make([]byte, 0, len(text)), in[start:i+1]); err != nil && !json.Valid(in[start:i+1]) {
					return nil, p.expected("a string with valid escapes")
				}
			}
			p.at = i + 1
			return text, nil
		case c == '\\':
			escaped = true
			i++
		case c < ' ':
			return nil, p.expected("a string without control characters")
		default:
			ascii = false
		}
	}
	return nil, p.expected("a string with a closing quote")
}

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	for i := range len(s) {
		if !plain[s[i]] {
			quoted, _ := json.Marshal(s) // a string always marshals
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), s...), '"')
}
