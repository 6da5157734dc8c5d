package integration

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
)

func tenClasses(seed uint64, count int) (lines []string) {
	for rng := rand.New(rand.NewPCG(seed, 0)); len(lines) < count; {
		class := len(lines) % 10
		lines = append(lines, fmt.Sprintf(`{"x":%.3f,"y":%.3f,"label":"c%d"}`, float64(class%5*3)+rng.NormFloat64(), float64(class/5*3)+rng.NormFloat64(), class))
	}
	return lines
}

func TestTenSitesOfOneClassEach(t *testing.T) {
	folder, all := t.TempDir(), tenClasses(1, 3000)
	path := func(name any) string { return filepath.Join(folder, fmt.Sprint(name)) }
	train, test, spec := writeLines(t, all), writeLines(t, tenClasses(2, 1000)), path("spec")
	run(t, nil, "spec", "-o", spec, "--set", "features.size=256", train)
	var whole, merged daemon.Status
	run(t, &whole, "sketch", "--spec", spec, "--site", "whole", "-o", path("whole"), train)
	var pool []string
	for class := range 10 {
		own := slices.DeleteFunc(slices.Clone(all), func(line string) bool { return !strings.Contains(line, fmt.Sprint(`"c`, class)) })
		if pool = append(pool, path(class)); class%2 == 0 {
			for half := range slices.Chunk(own, 150) {
				run(t, nil, "sketch", "--spec", spec, "--site", fmt.Sprint("s", class), "--append", "-o", path(class), writeLines(t, half))
			}
			continue
		}
		s := newStream(t, shared, 2)
		s.send(own...)
		r := s.replica("--spec", spec).start()
		if r.settled(300); class%4 == 1 {
			r.stop()
		}
		run(t, nil, "export", "--data-dir", r.folder, "--site", fmt.Sprint("s", class), "-o", path(class))
		r.kill()
	}
	for rng := rand.New(rand.NewPCG(1, 1)); len(pool) > 1; pool = append(pool[2:], path(fmt.Sprint("m", len(pool)))) {
		rng.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
		run(t, &merged, "merge", "-o", path(fmt.Sprint("m", len(pool))), pool[0], pool[1], path(rng.IntN(10)))
	}
	sameModel(t, &merged, &whole)
	labels := func(arguments ...string) []string {
		run(t, nil, append([]string{"eval", "--test", test, "--predictions", path("p"), "--set", "escalation.mode=off"}, arguments...)...)
		return regexp.MustCompile(`"ok","label":"c.`).FindAllString(string(must.Have(os.ReadFile(path("p")))), -1)
	}
	if got := labels("--sketch", pool[0]); len(got) != 1000 || !slices.Equal(got, labels("--spec", spec, "--train", train)) {
		t.Error("the merged sketch gives other labels than one site that saw everything")
	}
	var rest daemon.Status
	if run(t, &rest, "merge", "-o", path("rest"), "--without", "s3", pool[0]); len(rest.Classes) != 9 || len(rest.Sites) != 9 {
		t.Errorf("without s3: %v", rest.Classes)
	}
	run(t, nil, "sketch", "--spec", spec, "--site", "s0", "-o", path("impostor"), test)
	refuses(t, []string{"merge", "-o", path("x"), pool[0], path("impostor")}, `one name, "s0"`)
	run(t, nil, "sketch", "--spec", pointSpec(t), "--site", "odd", "-o", path("odd"), writeLines(t, labeledPoints(1, 10)))
	refuses(t, []string{"merge", "-o", path("x"), pool[0], path("odd")}, "another feature spec", `lacks the field "y"`)
}

func TestImportReachesEveryReplicaAndCanBeUndone(t *testing.T) {
	file, labeled := filepath.Join(t.TempDir(), "far.sketch"), labeledPoints(1, 600)
	_, queries, truth := points(2, 300)
	spec := pointSpec(t)
	run(t, nil, "sketch", "--spec", spec, "--site", "far", "-o", file, writeLines(t, labeled[:500]))
	for _, running := range []bool{true, false} {
		s := newStream(t, shared, 2)
		a := s.replica().start()
		if a.settled(0); !running {
			a.stop()
		}
		run(t, nil, "import", "--data-dir", a.folder, file, file)
		if !running {
			a.start()
		}
		b := s.replica().start()
		b.settled(500)
		s.send(queries...)
		if got := accuracy(s.answers(300), truth); got < 0.9 {
			t.Errorf("accuracy %.3f from the sketch alone", got)
		}
		s.send(labeled[500:]...)
		want := undisturbed(t, spec, labeled)
		sameModel(t, a.settled(600), want)
		b.kill()
		sameModel(t, b.start().settled(600), want)
		a.stop()
		a.arguments = a.with("--set", "site.exclude=far")
		sameModel(t, a.start().settled(100), undisturbed(t, spec, labeled[500:]))
	}
}

func TestOfflineCommandsYieldToTheGroup(t *testing.T) {
	s, own, other := newStream(t, shared, 1), filepath.Join(t.TempDir(), "own"), filepath.Join(t.TempDir(), "other")
	s.send(labeledPoints(1, 100)...)
	first := s.replica().start()
	first.settled(100)
	run(t, nil, "export", "--data-dir", first.folder, "-o", own)
	run(t, nil, "sketch", "--spec", pointSpec(t), "--site", "other", "-o", other, writeLines(t, labeledPoints(2, 10)))
	for _, file := range []string{own, other} {
		r := s.replica()
		run(t, nil, "import", "--data-dir", r.folder, file)
		sameModel(t, r.start().settled(100), first.settled(100))
	}
}

var outage = flag.Duration("outage", 3*time.Second, "how long TestLiveSites cuts the link")

func TestLiveSites(t *testing.T) {
	_, link := proxiedCluster(t)
	folder, keys := t.TempDir(), map[string]string{}
	for _, name := range []string{"north", "south", "stranger"} {
		keys[name] = strings.TrimSpace(run(t, nil, "keygen", "-o", filepath.Join(folder, name)))
	}
	join := func(name string, more ...string) (*stream, *replica) {
		s := newStream(t, shared, 2)
		arguments := append([]string{"--site", name, "--set", "features.size=256"}, more...)
		for _, setting := range []string{
			"topic=sketches", "brokers=" + loopback(link.port), "publish_interval=1s", "trusted_keys=" + keys["north"] + "," + keys["south"],
		} {
			arguments = append(arguments, "--set", "site."+setting)
		}
		if keys[name] != "" {
			arguments = append(arguments, "--set", "site.key_file="+filepath.Join(folder, name))
		}
		return s, s.replica(arguments...)
	}
	northStream, north := join("north")
	southStream, south := join("south")
	northStream.send(append(labeledPoints(1, 2199), `{"x":1,"shop":"a secret of the north","label":"a"}`)...)
	southStream.send(labeledPoints(2, 2300)...)
	north.start()
	south.start()
	sameModel(t, north.settled(4500), south.settled(4500))

	_, queries, truth := points(3, 300)
	listenerStream, listener := join("listener")
	listener.start().settled(4500)
	listenerStream.send(queries...)
	if got := accuracy(listenerStream.answers(300), truth); got < 0.9 {
		t.Errorf("a site without labels scores %.3f", got)
	}
	strangerStream, stranger := join("stranger")
	strangerStream.send(labeledPoints(4, 50)...)
	stranger.start()
	north.logs("site.trusted_keys does not list")
	stranger.stop()

	link.cut(true)
	for _, s := range []*stream{northStream, southStream} {
		s.send(slices.Concat(labeledPoints(5, 100), queries)...)
		s.answers(300)
	}
	time.Sleep(*outage)
	north.settled(4600)
	link.cut(false)
	healed := time.Now()
	sameModel(t, north.settled(4700), south.settled(4700))
	t.Logf("the sites agree %v after the link healed", time.Since(healed))

	north.kill()
	north.wipe()
	northStream.send(labeledPoints(6, 19)...)
	north.start().settled(4719)
	time.Sleep(2500 * time.Millisecond)
	south.settled(4700)
	northStream.send(labeledPoints(7, 1)...)
	sameModel(t, north.settled(4720), south.settled(4720))

	for _, name := range must.Have(filepath.Glob(south.folder + "/sites/*")) {
		if bytes.Contains(must.Have(os.ReadFile(name)), []byte("secret")) {
			t.Error("a value left its site")
		}
	}
}

// Each format's fixture must open in every later release.
func TestStoredFormatsStillOpen(t *testing.T) {
	var want daemon.Status
	check(t, json.Unmarshal(must.Have(os.ReadFile("testdata/v1/status.json")), &want))
	data, restored := t.TempDir(), filepath.Join(t.TempDir(), "new")
	check(t, os.CopyFS(data, os.DirFS("testdata/v1/data")))
	run(t, nil, "restore", "--data-dir", restored, "testdata/v1/backup.zip")
	for _, path := range []string{data, restored, "testdata/v1/all.sketch"} {
		var got daemon.Status
		run(t, &got, "inspect", path)
		sameModel(t, &got, &want)
	}
	var relearned daemon.Status
	run(t, &relearned, "sketch", "--spec", "testdata/v1/spec.json", "--site", "s", "-o", filepath.Join(data, "s"), "testdata/v1/records.jsonl")
	sameModel(t, &relearned, &want)
}

func TestNumPyExampleReadsASketch(t *testing.T) {
	if exec.Command("python3", "-c", "import numpy").Run() != nil && os.Getenv("CI") == "" {
		t.Skip("NumPy is not installed")
	}
	example := regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(must.Have(os.ReadFile("../docs/formats.md")))[1]
	out, err := exec.Command("python3", "-c", string(example), "testdata/v1/all.sketch").CombinedOutput()
	check(t, err)
	mentions(t, string(out), "far a 10 (64,)", "far (64, 64)", "near b 5 (64,)")
}
