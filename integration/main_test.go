package integration

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sketchd/sketchd/internal/must"
)

var (
	binary string
	shared *cluster
)

func TestMain(m *testing.M) {
	if err := setUpAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func setUpAndRun(m *testing.M) error {
	folder, err := os.MkdirTemp("", "sketchd-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "sketchd")
	if out, err := exec.Command("go", append(buildArguments, "-o", binary, "../cmd/sketchd")...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	// Java's second compiler costs more than it saves on brokers that live for minutes, and the race detector
	// would sleep for a second after each command.
	if err := errors.Join(os.Setenv("JDK_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1"), os.Setenv("GORACE", "atexit_sleep_ms=0")); err != nil {
		return err
	}
	shared = newCluster(filepath.Join(folder, "broker"))
	if err := shared.start(); err != nil {
		return err
	}
	defer shared.stop()
	if m.Run() != 0 {
		return fmt.Errorf("tests failed")
	}
	return nil
}

var buildArguments = []string{"build"}

var givenPorts sync.Map

// freePort never gives one twice, since an earlier one may not be bound yet.
func freePort() int {
	listener := must.Have(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	if _, given := givenPorts.LoadOrStore(port, true); given {
		return freePort()
	}
	return port
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patience is far longer than anything should take: these tests do not judge speed.
const patience = 90 * time.Second

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
