package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func load(t *testing.T, file string, environment []string, overrides ...string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "sketchd.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Sources{File: path, Environment: environment, Overrides: overrides})
}

func TestLaterSourcesWin(t *testing.T) {
	file := "\ufeffinput: [b, a]\r\noutput: file\r\ngroup: file\r\ndata_dir: state\r\nlabel.field: 007\r\nnpclv:\r\n  k: 5\r\nfields:\r\n  Shop.Zip: category\r\n"
	c, err := load(t, file, []string{"SKETCHD_OUTPUT=env", "SKETCHD_GROUP=env", "SKETCHD_SERVICE_HOST=x", "SKETCHD_PORT_80_TCP=x", "HOME=/"}, "group=flag")
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(c.Inputs, c.Output, c.Group, c.Classifier.LabelField, c.Classifier.NPCLV.K, c.Classifier.Features.Types, filepath.IsAbs(c.DataDir))
	if got != "[a b] env flag 007 5 map[Shop.Zip:category] true\n" {
		t.Error(got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ file, variable, override, want string }{
		{file: "label:\n  feild: y", want: `line 2: unknown setting "label.feild": did you mean label.field`},
		{file: "output: a\noutput: b", want: "set twice"},
		{file: "output=a", want: "key: value"},
		{variable: "SKETCHD_OUT=a", want: "SKETCHD_OUT names no setting"},
		{override: "sketch.readout=lda", want: "one of discriminant, mean"},
		{override: "features.size=3", want: "from 64 to 16384"},
		{override: "checkpoint.interval=10", want: "such as 10s"},
		{override: "fields.x=float", want: "one of number"},
		{override: "spec=absent.json", want: "absent.json"},
		{override: "npclv.k", want: "key=value"},
		{override: "input=out.dead", want: "its own output"},
		{override: "input=a/b", want: "not a topic name"},
		{override: "brokers=localhost", want: "HOST:PORT"},
		{override: "embedded_broker=:9092", want: "either"},
	} {
		loaded, err := load(t, c.file, []string{c.variable}, strings.Fields("brokers=h:1 input=in output=out "+c.override)...)
		if err == nil {
			err = loaded.CheckDaemon()
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
