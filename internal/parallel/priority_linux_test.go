package parallel

import (
	"runtime"
	"syscall"
	"testing"

	"github.com/sketchd/sketchd/internal/must"
)

func priority() int {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return must.Have(syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid()))
}

func TestOnlyYieldingTasksRunAtALowPriority(t *testing.T) {
	usual := priority()
	defer SetYielding(false)
	for i := range 200 {
		got, want := 0, usual
		if SetYielding(i%2 == 0); i%2 == 0 {
			want = max(usual-niceness, 1)
		}
		if Start(func() { got = priority() }).Wait(); got != want || priority() != usual {
			t.Fatalf("task %d ran at %d, want %d; its caller went from %d to %d", i, got, want, usual, priority())
		}
	}
}
