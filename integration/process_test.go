package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/must"
)

// try runs a command to its end.
func try(t *testing.T, arguments ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	var out, log bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, arguments...)
	cmd.Stdout, cmd.Stderr = &out, &log
	err = cmd.Run()
	return out.String(), log.String(), err
}

// run runs a command that must succeed, and reads its JSON into result unless that is nil.
func run(t *testing.T, result any, arguments ...string) string {
	t.Helper()
	if result != nil {
		arguments = append(arguments, "--json")
	}
	stdout, stderr, err := try(t, arguments...)
	if err != nil {
		t.Fatalf("%q: %v\n%s", arguments, err, stderr)
	}
	if result != nil {
		check(t, json.Unmarshal([]byte(stdout), result))
	}
	return stdout
}

// refuses runs a command that must fail and say each of the phrases.
func refuses(t *testing.T, arguments []string, phrases ...string) {
	t.Helper()
	_, stderr, err := try(t, arguments...)
	if err == nil || strings.Contains(stderr, "goroutine ") {
		t.Fatalf("%q: %v\n%s", arguments, err, stderr)
	}
	mentions(t, stderr, phrases...)
}

func mentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%.3000s", phrase, text)
		}
	}
}

// replica is a daemon that can be stopped and started on one data directory.
type replica struct {
	t         *testing.T
	folder    string
	address   string
	arguments []string
	logPath   string
	process   *exec.Cmd
	exited    chan struct{}
}

// replica prepares a daemon for the stream.
func (s *stream) replica(more ...string) *replica {
	return newReplica(s.t, append([]string{"--brokers", loopback(s.cluster.port), "--input", s.in, "--output", s.out}, more...)...)
}

func newReplica(t *testing.T, arguments ...string) *replica {
	r := &replica{t: t, folder: must.Have(os.MkdirTemp("", "data")), address: loopback(freePort()), logPath: t.TempDir() + "/log"}
	r.arguments = append([]string{"run", "--data-dir", r.folder, "--listen", r.address, "--set", "kafka.session_timeout=6s"}, arguments...)
	t.Cleanup(func() {
		if r.process != nil {
			r.kill()
			if log := r.log(); t.Failed() || strings.Contains(log, "DATA RACE") {
				t.Errorf("the daemon's log ends:\n%s", log[max(len(log)-6000, 0):])
			}
		}
		os.RemoveAll(r.folder)
	})
	return r
}

func (r *replica) with(more ...string) []string { return slices.Concat(r.arguments, more) }

func (r *replica) start() *replica { return r.launch(exec.Command(binary, r.arguments...)) }

func (r *replica) launch(process *exec.Cmd) *replica {
	log := must.Have(os.OpenFile(r.logPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer log.Close()
	exited := make(chan struct{})
	r.process, r.exited, process.Stderr = process, exited, log
	check(r.t, process.Start())
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	return r
}

func (r *replica) log() string { return string(must.Have(os.ReadFile(r.logPath))) }

func (r *replica) logs(phrase string) {
	r.t.Helper()
	eventually(r.t, "the log to say "+phrase, func() bool { return strings.Contains(r.log(), phrase) })
}

func (r *replica) signal(s syscall.Signal) { _ = r.process.Process.Signal(s) }

func (r *replica) kill() {
	r.signal(syscall.SIGKILL)
	<-r.exited
}

func (r *replica) alive() bool {
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

func (r *replica) exitCode() int {
	r.t.Helper()
	eventually(r.t, "the daemon to exit", func() bool { return !r.alive() })
	return r.process.ProcessState.ExitCode()
}

func (r *replica) stop() {
	r.t.Helper()
	if r.signal(syscall.SIGTERM); r.exitCode() != 0 {
		r.t.Fatalf("the daemon stopped with %v", r.process.ProcessState)
	}
}

func (r *replica) get(path string) (code int, body string) {
	return request(http.DefaultClient, "GET http://"+r.address+path, "")
}

// await returns the first status for which holds is true.
func (r *replica) await(what string, holds func(*daemon.Status) bool) (status *daemon.Status) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		if !r.alive() {
			r.t.Fatalf("the daemon exited before %s", what)
		}
		code, body := r.get("/v1/status")
		status = new(daemon.Status)
		return code == http.StatusOK && json.Unmarshal([]byte(body), status) == nil && holds(status)
	})
	return status
}

// settled waits until the daemon has learned so many labels, and has nothing left to do.
func (r *replica) settled(labels int) *daemon.Status {
	r.t.Helper()
	status := r.await(fmt.Sprint(labels, " labels"), func(s *daemon.Status) bool {
		return s.Ready && s.Labels >= int64(labels) && s.LearnLag+s.AnswerLag == 0
	})
	if status.Labels != int64(labels) {
		r.t.Fatalf("%d labels were learned, want %d", status.Labels, labels)
	}
	return status
}

func fitted(labels int64) func(*daemon.Status) bool {
	return func(s *daemon.Status) bool { return s.Model.Fitted == labels }
}
