package integration

import (
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
)

// need skips the test if a program is missing, except in CI.
func need(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(program, " is not installed")
		}
	}
}

// mentioned returns what matches in the files under deploy and in the other files.
func mentioned(t *testing.T, pattern string, others ...string) (found []string) {
	check(t, fs.WalkDir(os.DirFS(".."), "deploy", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			others = append(others, path)
		}
		return err
	}))
	for _, path := range others {
		found = append(found, regexp.MustCompile(pattern).FindAllString(string(must.Have(os.ReadFile("../"+path))), -1)...)
	}
	if len(found) < 10 {
		t.Fatalf("only %q match %s", found, pattern)
	}
	return found
}

func TestDeploymentsNameOnlyMetricsThatExist(t *testing.T) {
	s := newStream(t, shared, 1)
	r := s.replica("--spec", pointSpec(t)).start()
	s.send(append(labeledPoints(1, 50), `{"x":1}`)...)
	s.answers(1)
	s.send(labeledPoints(2, 50)...)
	r.await("live accuracy", func(status *daemon.Status) bool { return status.Live != nil })
	_, metrics := r.get("/metrics")
	for _, selector := range mentioned(t, `\b(sketchd|process)_\w+(\{(of|cursor|status)="\w+")?`, "docs/operations.md") {
		name, label, _ := strings.Cut(selector, "{")
		if !regexp.MustCompile(`(?m)^` + name + `(_bucket)?[ {].*` + label).MatchString(metrics) {
			t.Errorf("/metrics lacks %s", selector)
		}
	}
}

func TestDeploymentsNameOnlySettingsThatExist(t *testing.T) {
	known := map[string]bool{}
	for _, s := range config.Default().Settings() {
		known[s.Variable()] = true
	}
	for _, variable := range mentioned(t, `SKETCHD_\w+`, "Dockerfile", "docs/operations.md", "docs/security.md") {
		if !known[variable] {
			t.Errorf("%s names no setting", variable)
		}
	}
}

func TestAlertRules(t *testing.T) {
	need(t, "promtool")
	for _, arguments := range []string{"check config ../deploy/prometheus.yaml", "test rules ../deploy/alerts_test.yaml"} {
		if out, err := exec.Command("promtool", strings.Fields(arguments)...).CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
	}
}
