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

// AppendGrams appends a hash for each word of the texts, each pair of neighbouring words, and each four
// characters of a word with a space on either side.
func AppendGrams(dst []uint32, texts [][]byte) []uint32 {
	for field, text := range texts {
		t := tokeniser{grams: dst, salt: mix(uint64(field) + 1)}
		for len(text) > 0 {
			r, n := utf8.DecodeRune(text)
			class := classOf(r)
			if class != letter {
				t.endWord()
			}
			if class != space {
				t.addRune(r)
			}
			if text = text[n:]; class == symbol {
				t.endWord()
			}
		}
		if t.endWord(); t.previous != 0 {
			t.emit(t.previous * 31)
		}
		dst = t.grams
	}
	return dst
}

type tokeniser struct {
	grams          []uint32
	salt           uint64
	word, previous uint64
	window         uint64 // the last four characters, 16 bits each
	length         int
}

func (t *tokeniser) emit(hash uint64) { t.grams = append(t.grams, uint32(mix(hash+t.salt))) }

func (t *tokeniser) addRune(r rune) {
	if t.length == 0 {
		t.word, t.window = 0xcbf29ce484222325, ' '
	}
	t.word = (t.word ^ uint64(r)) * 0x100000001b3
	if '0' <= r && r <= '9' {
		r = '0' // the word keeps a number's value, and its 4-grams the shape
	}
	t.slide(r)
}

func (t *tokeniser) slide(r rune) {
	t.window = t.window<<16 | uint64(uint16(r))
	if t.length++; t.length >= 3 {
		t.emit(t.window)
	}
}

func (t *tokeniser) endWord() {
	if t.length > 0 {
		t.slide(' ')
		t.emit(t.word)
		t.emit(t.previous*31 + mix(t.word))
		t.previous, t.length = t.word, 0
	}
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
		row := dst.Row(i)
		for _, j := range s.grams {
			if count := float64(s.counts[j]); count != 0 {
				size := int16(float64(kernel.Amplitude*math.Sqrt(math.Abs(count)/float64(total))) + 0.5)
				row[j], s.counts[j] = size*int16(s.counts[j]>>31|1), 0
			}
		}
	}
}

func (b hashedText) keyLength() int { return min(b.features, 256) }

func (b hashedText) key(dst []int16, _ *Input, features []int16) {
	fold(dst, features, float32(math.Sqrt(float64(len(features)/len(dst))))/2, keyLimit)
}
