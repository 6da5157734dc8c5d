package record

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
)

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// scanNumber reads the JSON number at the start of b. It returns a length of 0 if there is none.
func scanNumber(b []byte) (value float64, length int) {
	var mantissa uint64
	i, negative := 0, len(b) > 0 && b[0] == '-'
	if negative {
		i++
	}
	first := i
	for ; i < len(b) && b[i]-'0' < 10; i++ {
		mantissa = 10*mantissa + uint64(b[i]-'0')
	}
	whole, decimals := i-first, 0
	if whole == 0 || whole > 1 && b[first] == '0' {
		return 0, 0
	}
	if i < len(b) && b[i] == '.' {
		for i++; i < len(b) && b[i]-'0' < 10; i++ {
			mantissa = 10*mantissa + uint64(b[i]-'0')
			decimals++
		}
		if decimals == 0 {
			return 0, 0
		}
	}
	exponent := i < len(b) && b[i]|0x20 == 'e'
	if exponent {
		if i++; i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		for first = i; i < len(b) && b[i]-'0' < 10; {
			i++
		}
		if i == first {
			return 0, 0
		}
	}
	if exponent || whole+decimals >= len(powersOfTen) {
		value, _ = strconv.ParseFloat(string(b[:i]), 64) // past the range it gives ±Inf, which callers refuse
		return value, i
	}
	// Both operands are exact, so the quotient is rounded correctly.
	if value = float64(int64(mantissa)); decimals > 0 {
		value /= powersOfTen[decimals]
	}
	if negative {
		value = -value
	}
	return value, i
}

// IsJSONNumber reports whether text is a finite number as JSON writes it.
func IsJSONNumber(text []byte) bool {
	value, n := scanNumber(text)
	return n > 0 && n == len(text) && !math.IsInf(value, 0)
}

// ParseNumber reads a decimal number that came as a string.
func ParseNumber(text []byte) (value float64, ok bool) {
	value, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	return value, err == nil && !math.IsInf(value, 0) && !math.IsNaN(value) && !bytes.ContainsAny(text, "xX_")
}

// IsMissing reports whether text is one of the usual ways to write that there is no value.
func IsMissing(text []byte) bool {
	switch string(bytes.TrimSpace(text)) {
	case "", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "<NA>", `\N`:
		return true
	}
	return false
}

// IsMissingNumber is like IsMissing, with the spellings that could be categories but stand for no value among numbers.
func IsMissingNumber(text []byte) bool {
	switch string(bytes.ToLower(bytes.TrimSpace(text))) {
	case "none", "nil", "unknown", "missing", "n.a.", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!", "#ref!":
		return true
	}
	return IsMissing(text)
}

const everyByte = 0x0101010101010101

// scanFloat32 is scanNumber for the elements of vectors, which mostly come with 17 digits of which a float32 keeps 7.
// Unless the number is small, it passes over those after the sixteenth decimal.
func scanFloat32(b []byte) (value float32, length int) {
	const window, zeros = 32, '0' * everyByte
	if len(b) < window {
		return scanAnyFloat32(b)
	}
	minus := 0
	if b[0] == '-' {
		minus = 1
	}
	text := (*[window - 1]byte)(b[minus:])
	// Eight digits at a time: all from the first other byte on count as zeros.
	digits := func(at int, open uint64) (word, kept uint64) {
		word = binary.LittleEndian.Uint64(text[at:]) ^ zeros
		others := (word | (word + 0x76*everyByte)) & (0x80 * everyByte)
		kept = (others&-others>>7 - 1) & uint64(int64(open)>>63)
		return word & kept, kept
	}
	high, first := digits(2, 1<<63)
	low, second := digits(10, first)
	_, third := digits(18, second)
	length = 2 + int((first&everyByte+second&everyByte+third&everyByte)*everyByte>>56)
	if text[0]-'0' > 9 || text[1] != '.' || first == 0 || int64(third) < 0 || text[length]|0x20 == 'e' || high&(1<<40-1) == 0 && text[0] == '0' {
		return scanAnyFloat32(b)
	}
	mantissa := (uint64(text[0]-'0')*1e8+eightDigits(high))*1e8 + eightDigits(low)
	return math.Float32frombits(math.Float32bits(float32(float64(int64(mantissa))*1e-16)) | uint32(minus)<<31), length + minus
}

// scanAnyFloat32 clips a finite number to the range of a float32, and refuses another.
func scanAnyFloat32(b []byte) (value float32, length int) {
	exact, length := scanNumber(b)
	if size := math.Abs(exact); size > math.MaxFloat64 {
		return 0, 0
	} else if size > math.MaxFloat32 {
		exact = math.Copysign(math.MaxFloat32, exact)
	}
	return float32(exact), length
}

// eightDigits returns the number whose digits are the bytes of a word, lowest first.
func eightDigits(word uint64) uint64 {
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return (word*10000 + word>>32) & 0xffffffff
}
