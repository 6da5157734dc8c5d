package features

import (
	"math"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sketchd/sketchd/internal/kernel"
)

// MaxTextBytes is how much of a text field is read.
const MaxTextBytes = 8192

// appendNormalised appends the start of text, in lower case and in Unicode's form NFKC.
func appendNormalised(dst, text []byte) []byte {
	text = norm.NFKC.Bytes(text[:min(len(text), 4*MaxTextBytes)])
	for len(text) > 0 && len(dst) <= MaxTextBytes-utf8.UTFMax {
		if c := text[0]; c < utf8.RuneSelf {
			dst, text = append(dst, ascii[c].lower), text[1:]
			continue
		}
		r, n := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, unicode.ToLower(r)), text[n:]
	}
	return dst
}

type runeClass uint8

const (
	space  runeClass = iota
	letter           // joins its neighbours in a word
	symbol           // is a word by itself, as in scripts that are written without spaces
)

func classOf(r rune) runeClass {
	switch {
	case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
		return letter
	case r <= ' ':
		return space
	case r < utf8.RuneSelf || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
		return symbol
	case unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number):
		return letter
	case unicode.IsSpace(r):
		return space
	}
	return symbol
}

// ascii holds what the commonest characters need, which is faster than asking.
var ascii = func() (table [utf8.RuneSelf]struct {
	lower byte
	class runeClass
}) {
	for c := range table {
		table[c].lower, table[c].class = byte(unicode.ToLower(rune(c))), classOf(rune(c))
	}
	return table
}()

// AppendGrams appends a hash for each word of the texts, each pair of neighbouring words, and each four
// characters of a word with a space on either side.
func AppendGrams(dst []uint32, texts [][]byte) []uint32 {
	for field, text := range texts {
		dst = appendGramsOf(dst, text, mix(uint64(field)+1))
	}
	return dst
}

func appendGramsOf(dst []uint32, text []byte, salt uint64) []uint32 {
	var previous uint64
	emit := func(hash uint64) { dst = append(dst, uint32(mix(hash+salt))) }
	for at := 0; at < len(text); {
		// The window holds the last four characters, 16 bits each.
		word, window, length := uint64(0xcbf29ce484222325), uint64(' '), 0
		for class := letter; class == letter && at < len(text); {
			r, n := rune(text[at]), 1
			if r < utf8.RuneSelf {
				class = ascii[r].class
			} else {
				r, n = utf8.DecodeRune(text[at:])
				class = classOf(r)
			}
			if class == symbol && length > 0 {
				break
			}
			if at += n; class == space {
				break
			}
			if word = (word ^ uint64(r)) * 0x100000001b3; uint32(r-'0') < 10 {
				r = '0' // the word keeps a number's value, and its 4-grams the shape
			}
			if window, length = window<<16|uint64(uint16(r)), length+1; length >= 3 {
				emit(window)
			}
		}
		if length >= 2 {
			emit(window<<16 | ' ')
		}
		if length >= 1 {
			emit(word)
			emit(previous*31 + mix(word))
			previous = word
		}
	}
	if previous != 0 {
		emit(previous * 31)
	}
	return dst
}

// hashedText adds each gram to one feature with a random sign, takes square roots, and scales to unit length.
type hashedText struct{ features int }

func (b hashedText) size() int { return b.features }

func (b hashedText) apply(dst Rows, inputs []Input, s *scratch) {
	s.counts = kernel.Grow(s.counts, b.features)
	clear(s.counts)
	for i := range inputs {
		s.grams = AppendGrams(s.grams[:0], inputs[i].Texts)
		var total int32
		for k, gram := range s.grams {
			j := uint32(uint64(gram) * uint64(b.features) >> 32)
			before := s.counts[j]
			after := before + int32(gram&1)*2 - 1
			s.grams[k], s.counts[j], total = j, after, total+max(after, -after)-max(before, -before)
		}
		size := func(count int32) int16 {
			return int16(float64(kernel.Amplitude*math.Sqrt(float64(count)/float64(max(total, 1)))) + 0.5)
		}
		row, counts, usual := dst.Row(i), s.counts, [...]int16{0, size(1), size(2), size(3)}
		for _, j := range s.grams {
			sign, count := int16(counts[j]>>31|1), max(counts[j], -counts[j])
			if counts[j] = 0; count < int32(len(usual)) {
				row[j] += sign * usual[count]
			} else {
				row[j] = sign * size(count)
			}
		}
	}
}

func (b hashedText) keyLength() int { return min(b.features, 256) }

func (b hashedText) key(dst []int16, _ *Input, features []int16) {
	fold(dst, features, float32(math.Sqrt(float64(len(features)/len(dst))))/2, keyLimit)
}
