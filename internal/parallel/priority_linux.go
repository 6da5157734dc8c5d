package parallel

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A thread this much nicer still gets a tenth of the time of a busy one.
const niceness = 10

// Since Linux 6.12, a thread that wakes with a shorter slice than this takes the core at once.
const slice = 10 * time.Millisecond

// lowered holds the tasks that run at a low priority, by thread.
var lowered sync.Map

// runLowered does work on the goroutine's thread, which ends with it: only privilege could raise a priority again.
func (t *Task) runLowered(work func()) {
	runtime.LockOSThread()
	thread := syscall.Gettid()
	if thread == os.Getpid() { // the first thread cannot end, so it waits for another
		var other sync.WaitGroup
		other.Go(func() { t.runLowered(work) })
		other.Wait()
		runtime.UnlockOSThread()
		return
	}
	if usual, err := unix.SchedGetAttr(thread, 0); err == nil {
		batch := unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: usual.Nice + niceness, Runtime: uint64(slice)}
		_ = unix.SchedSetAttr(thread, &batch, 0) // or else it runs as others do
	}
	lowered.Store(thread, t)
	defer lowered.Delete(thread)
	work()
}

// givesWay reports whether the caller is a task that is to leave cores to others.
func givesWay() bool {
	t, found := lowered.Load(syscall.Gettid())
	return found && !t.(*Task).awaited.Load()
}
