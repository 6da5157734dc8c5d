package site

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/sketch"
)

const size = 4

func specOf(field string) *features.Spec {
	return &features.Spec{Version: features.Version, TextSize: size, Fields: []features.Field{{Name: field, Type: features.Text}}}
}

// sums returns the first n vectors of a class.
func sums(class string, n int) *sketch.Sketch {
	s := sketch.New(size)
	for i := range n {
		s.Add(class, []int16{int16(i), 5, -int16(len(class)), 1000})
	}
	return s
}

func setOf(h Header, s *sketch.Sketch) *Set {
	return &Set{specOf("t"), []*Part{NewPart(h, specOf("t").Fingerprint(), s)}}
}

func encode(s *Set) []byte {
	var file bytes.Buffer
	must.Have(s.Write(&file))
	return file.Bytes()
}

func TestRepeatsStaleVersionsRelaysAndCyclesChangeNothing(t *testing.T) {
	var files [][]byte
	want, without := sketch.New(size), sketch.New(size)
	for i := range 6 {
		name, id := fmt.Sprint("site", i), NewID()
		for version := range 3 { // the last is of a later epoch, but has a lower version
			files = append(files, encode(setOf(Header{Name: name, ID: id, Epoch: int64(version / 2), Version: int64(version % 2)}, sums(name, 1+version))))
		}
		if want.Merge(sums(name, 3)); i != 2 {
			without.Merge(sums(name, 3))
		}
	}
	for seed := range uint64(20) {
		rng, pool := rand.New(rand.NewPCG(seed, 0)), append([][]byte(nil), files...)
		for len(pool) > 1 {
			rng.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
			merged := new(Set)
			for _, file := range [][]byte{pool[0], pool[1], files[rng.IntN(len(files))], pool[0]} {
				must.Have(0, merged.Merge(must.Have(Decode("f", file))))
			}
			pool = append(pool[2:], encode(merged))
		}
		all := must.Have(Decode("f", pool[0]))
		if must.Have(all.Sum()).Digest() != want.Digest() || all.Remove("site2") != 1 || must.Have(all.Sum()).Digest() != without.Digest() {
			t.Fatalf("seed %d gives another digest", seed)
		}
	}
}

func TestConflicts(t *testing.T) {
	first := setOf(Header{Name: "a", ID: NewID()}, sums("x", 1))
	next := setOf(first.Parts[0].Succeed(), sums("x", 2))
	fork := setOf(first.Parts[0].Succeed(), sums("x", 3))
	for name, c := range map[string]struct {
		other *Set
		want  error
	}{
		"its ancestor":        {first, nil},
		"the same sums again": {setOf(Header{Name: "a", ID: NewID()}, sums("x", 2)), nil},
		"another site":        {setOf(Header{Name: "a", ID: NewID()}, sums("y", 2)), ErrConflict},
		"a fork":              {fork, ErrConflict},
		"a longer fork":       {setOf(fork.Parts[0].Succeed(), sums("x", 4)), ErrConflict},
		"another spec":        {&Set{Spec: specOf("u")}, features.ErrOtherSpec},
	} {
		merged := must.Have(Decode("f", encode(next)))
		if err := merged.Merge(c.other); !errors.Is(err, c.want) || must.Have(merged.Sum()).Count() != 2 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// rewrite returns the file with one entry changed, and its CRC right.
func rewrite(file []byte, prefix string, change func([]byte) []byte) []byte {
	var out bytes.Buffer
	in, w := must.Have(zip.NewReader(bytes.NewReader(file), int64(len(file)))), zip.NewWriter(&out)
	for _, entry := range in.File {
		content := must.Have(fs.ReadFile(in, entry.Name))
		if strings.HasPrefix(entry.Name, prefix) {
			content = change(content)
		}
		must.Have(must.Have(w.Create(entry.Name)).Write(content))
	}
	must.Have(0, w.Close())
	return out.Bytes()
}

func TestSignaturesAndDamage(t *testing.T) {
	private, public, err := NewKey()
	set := setOf(Header{Name: "a", ID: NewID()}, sums("x", 9))
	if set.Parts[0].CheckTrust([]string{public}) == nil {
		t.Error("an unsigned part is trusted")
	}
	set.Parts[0].Sign(must.Have(ParseKey(must.Have(private, err))))
	file := encode(set)
	if p := must.Have(Decode("f", file)).Parts[0]; p.CheckTrust([]string{public}) != nil || p.CheckTrust([]string{"other"}) == nil {
		t.Error("trust does not follow the key")
	}
	replace := func(old, next string) func([]byte) []byte {
		return func(b []byte) []byte { return bytes.Replace(b, []byte(old), []byte(next), 1) }
	}
	for want, damaged := range map[string][]byte{
		"signature":       rewrite(file, "manifest", replace(`"epoch":0`, `"epoch":9`)),
		"format 2":        rewrite(file, "manifest", replace(`"version":1`, `"version":2`)),
		"the file's spec": rewrite(file, "spec", replace(`"t"`, `"u"`)),
		"checksum":        rewrite(file, "sums", replace("x", "y")),
		"damaged":         rewrite(file, "sums", func(b []byte) []byte { return append(b, make([]byte, 1<<20)...) }),
		"outside 1 to":    rewrite(file, "sums", replace("x\x09", "x\x00")),
		"cut short":       file[:len(file)-30],
	} {
		s, err := Decode("f", damaged)
		if err == nil {
			_, err = s.Sum()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzFile(f *testing.F) {
	file := encode(setOf(Header{Name: "a", ID: strings.Repeat("A", 26)}, sums("x", 3)))
	f.Add(file)
	rewrite(file, manifestEntry, func(manifest []byte) []byte {
		f.Add(manifest)
		return manifest
	})
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, candidate := range [][]byte{data, rewrite(file, manifestEntry, func([]byte) []byte { return data })} {
			if s, err := Decode("f", candidate); err == nil {
				if total, err := s.Sum(); err == nil && total.Count() > 0 && total.Digest() != sums("x", 3).Digest() {
					t.Fatal("other sums pass")
				}
			}
		}
	})
}
