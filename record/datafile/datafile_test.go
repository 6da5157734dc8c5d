package datafile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sketchd/sketchd/record"
)

// readAll writes the files, and returns the messages of the first.
func readAll(t *testing.T, namesAndContents ...string) (messages []record.Message, err error) {
	folder := t.TempDir()
	for pair := range slices.Chunk(namesAndContents, 2) {
		path := filepath.Join(folder, pair[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	first, _, _ := strings.Cut(namesAndContents[0], "/")
	for m, err := range Read(filepath.Join(folder, first), Options{LabelField: "label"}) {
		if err != nil {
			return messages, err
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// show gives each record's label and values.
func show(messages []record.Message) string {
	var records []string
	for _, m := range messages {
		r := record.Parse(m, "label")
		text := r.Label + ":"
		for _, f := range r.Fields {
			value := any(string(f.Bytes))
			switch f.Kind {
			case record.Number:
				value = f.Number
			case record.Vector:
				value = f.Vector
			case record.Image:
				picture, _ := f.DecodeImage()
				value = fmt.Sprint(picture.Bounds().Max, picture.At(1, 0))
			default:
			}
			text += fmt.Sprintf(" %s=%v", f.Name, value)
		}
		records = append(records, text)
	}
	return strings.Join(records, "; ")
}

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, content)
	w.Close()
	return out.String()
}

func TestTextFilesAsPeopleSaveThem(t *testing.T) {
	const clean, want = "size,town,label\n1234.5,Köln,a\n,\"Bonn, Süd\",b\n-0.5,Ulm,a\n", "a: size=1234.5 town=Köln; b: town=Bonn, Süd; a: size=-0.5 town=Ulm"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	objects := []string{`{"size":1234.5,"town":"Köln","label":"a"}`, `{"town":"Bonn, Süd","label":"b"}`, `{"size":-0.5,"town":"Ulm","label":"a"}`}
	for name, content := range map[string]string{
		"clean":          clean,
		"gzip":           gzipped(clean),
		"UTF-16":         utf16,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(clean, "\n", "\r"),
		"tabs":           "size\ttown\tlabel\n1234.5\tKöln\ta\nNA\tBonn, Süd\tb\n-.5\tUlm\ta",
		"decimal commas": "size;town;Label\n1.234,5;Köln;a\n?;Bonn, Süd;b\n-0,5;Ulm;a\n",
		"currency":       "size,town,label\n\"$1,234.50\",Köln,a\nNA,\"Bonn, Süd\",b\n-$0.50,Ulm,a\n",
		"title":          "Sales, 2026\n\n" + clean + ",,\n\n",
		"pandas index":   ",size,town,label\n0,\"1,234.5\",Köln,a\n1,,\"Bonn, Süd\",b\n2,-0.5,Ulm,a\n",
		"spaces":         "size, town, LABEL,\n1234.5 , Köln, a,\n, \"Bonn, Süd\", b,\n-0.5, Ulm, a,\n",
		"JSON Lines":     "\ufeff" + strings.Join(objects, "\r\n\r\n"),
		"JSON array":     "[" + strings.Join(objects, ",\n") + "]",
		"indented JSON":  strings.ReplaceAll(strings.Join(objects, "\n"), "{", "{\n  "),
	} {
		if messages, err := readAll(t, "data", content); err != nil || show(messages) != want {
			t.Errorf("%s: %s, %v", name, show(messages), err)
		}
	}
}

func TestQuotesAndMissingLabels(t *testing.T) {
	for content, want := range map[string]string{
		"a;b;c\n1,5;2,5;3,5\n1,5;2,5;4,5\n": ": a=1.5 b=2.5 c=3.5; : a=1.5 b=2.5 c=4.5",
		"a,label\n5%,-0.0\n6.5 %,0\n":       "0: a=5; 0: a=6.5",
		"a,label\n5\" screen,x\nb,NA\n":     `x: a=5" screen; : a=b`,
		"a,label\n\"1\n2\",EU\nb,NA\n":      "EU: a=1\n2; NA: a=b",
	} {
		if messages, err := readAll(t, "data", content); err != nil || show(messages) != want {
			t.Errorf("%q gives %q, %v", content, show(messages), err)
		}
	}
}

func TestALinkedClassFolder(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	if err := errors.Join(os.WriteFile(filepath.Join(elsewhere, "1.png"), nil, 0o600), os.Symlink(elsewhere, filepath.Join(root, "cat"))); err != nil {
		t.Fatal(err)
	}
	for m, err := range Read(root, Options{}) {
		if err != nil || string(m.Headers[0].Value) != "cat" {
			t.Errorf("got %v, %v", m, err)
		}
	}
}

func npyFile(elementType, order, shape, data string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", elementType, order, shape)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + data
}

const idxImages = "\x00\x00\x08\x03\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x00\x02" + "\x01\x02\x03\x04"

func TestArraysAndFolders(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 3))); err != nil {
		t.Fatal(err)
	}
	for want, files := range map[string][]string{
		"7: image=(2,1) {2}; 9: image=(2,1) {4}": {"a-images-idx3-ubyte.gz", gzipped(idxImages), "a-labels-idx1-ubyte", "\x00\x00\x08\x01\x00\x00\x00\x02\x07\x09"},
		"é: embedding=[1 3]; b: embedding=[-2 4]": {
			"X_train.npy", npyFile("<i2", "True", "2, 2", "\x01\x00\xfe\xff\x03\x00\x04\x00"), "y_train.npy", npyFile("<U1", "False", "2,", "\xe9\x00\x00\x00b\x00\x00\x00"),
		},
		": embedding=[1.5]":         {"a.npy", npyFile(">f8", "False", "1, 1", "\x3f\xf8\x00\x00\x00\x00\x00\x00")},
		": image=(2,1) {4 5 6 255}": {"a.npy", npyFile("|u1", "False", "1, 1, 2, 3", "\x01\x02\x03\x04\x05\x06")},
		"cat: image=(2,3) {0}":      {"pets/cat/old/1.PNG", picture.String(), "pets/cat/._1.png", "", "pets/notes.txt", ""},
	} {
		if messages, err := readAll(t, files...); err != nil || show(messages) != want {
			t.Errorf("got %s, %v; want %s", show(messages), err, want)
		}
	}
}

func TestAmbiguousAndBrokenFiles(t *testing.T) {
	for content, want := range map[string]string{
		"a;label\n1,234;x\n2,500;y\n":                             `line 2: column "a": it is not clear which mark in "1,234"`,
		"a,label\n1,x\n2,y\n3,4,z\n":                              "line 4: 3 cells under a header of 2",
		"a,label\n1,x\n2,\"y\n3,z\n4,z\n":                         "line 3: a quote is not closed",
		"a,label\n1,x\n" + strings.Repeat("2", 2*record.MaxBytes): "a record is longer",
		`["` + strings.Repeat("2", 2*record.MaxBytes):             "a record is longer",
		"a,a,label\n1,2,x\n":                                      `names "a" twice`,
		"5.1,3.5,setosa\n4.9,3.0,setosa\n":                        "add a header row",
		"a,label\nK\xf6ln,x\n":                                    "not UTF-8",
		idxImages[:len(idxImages)-1]:                              "ends before its 2 rows",
		npyFile("|O", "False", "2,", ""):                          "are not read",
		npyFile("<f4", "False", "1, 99999, 99999", ""):            "a row must have",
		gzipped(strings.Repeat("{\"a\":1}\n", 100))[:30]:          "unexpected EOF",
		"{" + strings.Repeat(" ", record.MaxBytes) + "}\n{}":      "longer than the limit",
	} {
		if _, err := readAll(t, "data", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", content, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a;b;label\n1,5;x;y\n", idxImages, npyFile("<f4", "True", "1, 2", "12345678"), `[{"a":1}]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		messages, _ := readAll(t, "data", content)
		for _, m := range messages {
			if len(m.Value) == 0 {
				t.Fatal("an empty message")
			}
		}
	})
}

func TestAStrayBraceIsAnError(t *testing.T) {
	for _, content := range []string{"{\n \"x\": 1\n}\n}\n{\n \"x\": 2\n}\n", `[{"x":1}]}{"x":2}`} {
		if messages, err := readAll(t, "a.json", content); err == nil {
			t.Errorf("%q gives %s and no error", content, show(messages))
		}
	}
}

func TestTextBeforeJSONIsNamed(t *testing.T) {
	for _, before := range []string{"// export\n", "```json\n"} {
		if _, err := readAll(t, "a.json", before+`[{"x":1}]`); err == nil || !strings.Contains(err.Error(), "must start with") {
			t.Errorf("%q gives %v", before, err)
		}
	}
}

func TestJSONLinesFlowFromAnOpenPipe(t *testing.T) {
	in, out := io.Pipe()
	defer time.AfterFunc(10*time.Second, func() { out.CloseWithError(errors.New("the record was held back")) }).Stop()
	go fmt.Fprintln(out, `{"x":1}`)
	err := readText(in, "-", Options{}, func(record.Message, int) error { return errStop })
	if !errors.Is(err, errStop) {
		t.Error(err)
	}
}
