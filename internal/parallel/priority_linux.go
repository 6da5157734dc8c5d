package parallel

import (
	"os"
	"runtime"
	"sync"
	"syscall"
)

// A thread this much nicer still gets a tenth of the time of a busy one.
const niceness = 10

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
	const zero = 20 // the system call returns this less the niceness
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, thread); err == nil {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, thread, zero-priority+niceness) // or else it runs as others do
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
