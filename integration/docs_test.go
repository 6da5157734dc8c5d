package integration

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sketchd/sketchd/internal/must"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// These go on until they are stopped, and are up once they say so.
	endless = map[string]string{"sketchd run ": "msg=answering", "sketchd demo": "Press Ctrl-C"}
)

// commandsOf returns the lines of a page's shell blocks, or a whole block if it has a here-document.
func commandsOf(page string) (commands []string) {
	for _, match := range shellBlock.FindAllStringSubmatch(string(must.Have(os.ReadFile(page))), -1) {
		if block := strings.ReplaceAll(match[1], "\\\n", ""); strings.Contains(block, "<<") {
			commands = append(commands, block)
		} else {
			commands = append(commands, strings.Split(strings.TrimSpace(block), "\n")...)
		}
	}
	return commands
}

// follow runs a page's commands in a folder, with this test's addresses and topic, and returns what they print.
func follow(t *testing.T, page, folder string, s *stream) string {
	listen := loopback(freePort())
	local := strings.NewReplacer("localhost:9092", loopback(s.cluster.port), "localhost:9464", listen, "tickets", s.in)
	var printed bytes.Buffer
	for _, command := range commandsOf(page) {
		if strings.HasPrefix(command, "go test") { // which is what is running
			continue
		}
		shell := exec.Command("bash", "-e", "-o", "pipefail", "-c", local.Replace(command))
		shell.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "GOBIN="+folder)
		if shell.Dir = folder; strings.HasPrefix(command, "go ") {
			shell.Dir = ".."
		} else {
			shell.Env = append(shell.Env, "SKETCHD_LISTEN="+listen)
		}
		if !keepRunning(t, shell, command) {
			out, err := shell.CombinedOutput()
			if printed.Write(out); err != nil {
				t.Fatalf("%s\n%v: %s", command, err, out)
			}
		}
	}
	return printed.String()
}

// keepRunning starts an endless command, to be stopped with the test, and reports whether it was one.
func keepRunning(t *testing.T, shell *exec.Cmd, command string) bool {
	for name, up := range endless {
		if strings.Contains(command, name) {
			log := must.Have(os.CreateTemp(t.TempDir(), "log"))
			defer log.Close()
			shell.Stdout, shell.Stderr, shell.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
			check(t, shell.Start())
			t.Cleanup(func() {
				_ = syscall.Kill(-shell.Process.Pid, syscall.SIGINT) // as Ctrl-C does
				_ = shell.Wait()
			})
			eventually(t, command, func() bool { return bytes.Contains(must.Have(os.ReadFile(log.Name())), []byte(up)) })
			return true
		}
	}
	return false
}

func TestReadmeCommands(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the binary again")
	}
	folder := t.TempDir()
	for _, name := range []string{"train.csv", "test.csv"} {
		check(t, os.WriteFile(filepath.Join(folder, name), []byte("size,label\n1,small\n2,small\n8,large\n9,large\n"), 0o600))
	}
	mentions(t, follow(t, "../README.md", folder, newStream(t, shared, 1)), "can be read", "100.00%")
	for _, made := range []string{"sketchd", "report.html", "sketchd-data"} {
		must.Have(os.Stat(filepath.Join(folder, made)))
	}
}

func TestFirstTopicCommands(t *testing.T) {
	need(t, "kcat", "curl")
	printed := follow(t, "../docs/first-topic.md", t.TempDir(), newStream(t, shared, 0))
	mentions(t, printed, "note (text)", `{"id":"t-7","status":"ok","label":"delivery"`, `{"id":null,"status":"ok","label":"fraud"`)
}
