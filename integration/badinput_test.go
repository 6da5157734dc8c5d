package integration

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/store"
)

func TestBadRecordsGoToTheDeadLetterTopic(t *testing.T) {
	s, spec := newStream(t, shared, 1), pointSpec(t)
	s.create(s.out+".dead", 1, map[string]string{"max.message.bytes": "100000"})
	r := s.replica("--spec", spec).start()
	labeled, queries, truth := points(1, 1000)
	s.send(labeled...)
	before := r.settled(1000)
	bad := [][2]string{
		{`{"x":1,"label":"a"`, "broken JSON at byte 18"},
		{`{"x":1e999,"label":"a"}`, "a finite number"},
		{`{"x":Infinity}`, "broken JSON"},
		{`{"v":[1,2],"label":"a"}`, `field "v": expected 3 numbers, got 2`},
		{`{"id":"short","v":[1,2]}`, "expected 3 numbers"},
		{`{"x":"many","label":"a"}`, "expected a number"},
		{`{"x":NaN,"label":"a"}`, "no usable field"},
		{`{"x":1,"label":["a"]}`, "the label must be"},
		{"\x00\xff", "not a JSON object"},
		{`{"x":` + strings.Repeat("[", 50_000), "nests deeper"},
	}
	for _, b := range bad {
		s.send(b[0])
	}
	s.produce(s.client, &kgo.Record{Key: []byte("tombstone")})
	letters := s.deadLetters(len(bad))
	for _, letter := range letters {
		b := bad[must.Have(strconv.Atoi(header(letter, "sketchd-offset")))-1000]
		if mentions(t, header(letter, "sketchd-error"), b[1]); string(letter.Value) != b[0] || header(letter, "sketchd-topic") != s.in {
			t.Errorf("the dead letter of %.50q is %.50q with %q", b[0], letter.Value, letter.Headers)
		}
	}
	s.send(`{"too large for its dead letter":"` + strings.Repeat("x", 200_000))
	mentions(t, header(s.deadLetters(len(bad) + 1)[len(bad)], "sketchd-omitted"), "too large")
	sameModel(t, r.settled(1000), before)

	s.send(`{"x":1e300,"v":[-1e300,NaN,1e-40],"label":"a"}`, `{"id":"huge","x":-1e300}`)
	s.send(queries...)
	answers := s.answers(1000 + 1 + 7)
	if got := accuracy(answers, truth); got < 0.93 || answers["huge"].Status != "ok" || answers["short"].Status != "rejected" || answers["short"].Error == "" {
		t.Errorf("accuracy %.3f, %+v, %+v", got, answers["huge"], answers["short"])
	}
	if extra := len(s.read(s.out+".dead")) - len(bad) - 1; extra != 0 {
		t.Errorf("%d dead letters too many", extra)
	}
}

// stripes returns a PNG with a line across or down at that place.
func stripes(side, at int, across bool) []byte {
	picture := image.NewGray(image.Rect(0, 0, side, side))
	for i := range picture.Pix {
		if place := map[bool]int{true: i / side, false: i % side}[across]; place*16/side == at {
			picture.Pix[i] = 255
		}
	}
	var file bytes.Buffer
	must.Have(0, png.Encode(&file, picture))
	return file.Bytes()
}

func TestImagesBareAndInJSONWithCorruptAndHugeOnes(t *testing.T) {
	s := newStream(t, shared, 1)
	r := s.replica("--set", "features.size=512").start()
	bare := func(value []byte, name, text string) *kgo.Record {
		return &kgo.Record{Value: value, Headers: []kgo.RecordHeader{{Key: name, Value: []byte(text)}}}
	}
	for at := 2; at < 14; at++ {
		s.produce(s.client, bare(stripes(16, at, true), "label", "across"), bare(stripes(16, at, false), "label", "down"))
	}
	var huge bytes.Buffer
	check(t, png.Encode(&huge, image.NewGray(image.Rect(0, 0, 5000, 5000))))
	s.produce(s.client, bare(stripes(16, 3, true)[:60], "label", "down"), bare(huge.Bytes(), "label", "down"), bare(stripes(160, 5, true), "id", "large"))
	s.send(fmt.Sprintf(`{"id":"json","image":%q}`, base64.StdEncoding.EncodeToString(stripes(16, 7, false))))
	if answers := s.answers(2); answers["large"].Label != "across" || answers["json"].Label != "down" {
		t.Errorf("%+v", answers)
	}
	letters := s.deadLetters(2)
	mentions(t, header(letters[0], "sketchd-error"), "corrupt image")
	mentions(t, header(letters[1], "sketchd-error"), "5000×5000")
	r.settled(24)
}

func TestDataDirectoryThatCannotBeUsed(t *testing.T) {
	s, spec := newStream(t, shared, 1), pointSpec(t)
	labeled := labeledPoints(1, 6000)
	s.send(labeled[:100]...)
	r := s.replica("--spec", spec, "--set", "checkpoint.interval=50ms").start()
	r.settled(100)
	refuses(t, r.with("--listen", ""), "another sketchd is using it")
	r.stop()

	refuses(t, r.with("--set", "label.field=kind"), `label.field="label", not "kind"`, "sketchd rebuild")
	refuses(t, []string{"run", "--data-dir", r.folder, "--brokers", loopback(shared.port), "--input", "other", "--output", s.out}, "learned from topic "+s.in)
	refuses(t, []string{"run", "--data-dir", r.folder, "--embedded-broker", "127.0.0.1:0", "--listen=", "--input", s.in, "--output", s.out}, "learned from cluster")
	otherSpec := filepath.Join(t.TempDir(), "spec.json")
	run(t, nil, "spec", "-o", otherSpec, writeLines(t, labeled[:50]))
	refuses(t, r.with("--spec", otherSpec), "another feature spec")

	// A limit on the size of files stands in for a full disk.
	path := filepath.Join(r.folder, store.FileName)
	s.send(labeled[100:]...)
	limit := fmt.Sprintf(`ulimit -f %d; exec "$0" "$@"`, must.Have(os.Stat(path)).Size()/1024)
	if r.launch(exec.Command("bash", slices.Concat([]string{"-c", limit, binary}, r.arguments)...)).exitCode() != 1 {
		t.Error("the daemon did not fail")
	}
	r.logs("its disk is full: free some space")
	sameModel(t, r.start().settled(6000), undisturbed(t, spec, labeled))
	r.stop()

	whole := must.Have(os.ReadFile(path))
	for _, damaged := range [][]byte{nil, whole[:len(whole)/8], bytes.ReplaceAll(whole, []byte("shop"), []byte("ship")), append(whole[:8192:8192], make([]byte, len(whole)-8192)...)} {
		check(t, os.WriteFile(path, damaged, 0o600))
		refuses(t, r.arguments, "it is damaged", "move it away")
		refuses(t, []string{"inspect", r.folder}, "it is damaged")
	}
}
