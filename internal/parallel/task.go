package parallel

import (
	"sync/atomic"
)

// Task is work beside the goroutine that started it. A nil one has none.
type Task struct {
	done    chan struct{}
	awaited atomic.Bool
}

var yielding atomic.Bool

// SetYielding says whether tasks give way to other work. Such a task runs at a low priority. Until it is waited
// for, Chunks gives it only half the cores; its helpers there have the usual priority.
func SetYielding(on bool) { yielding.Store(on) }

// Start does work once the earlier tasks are done.
func Start(work func(), earlier ...*Task) *Task {
	t := &Task{done: make(chan struct{})}
	go func() {
		defer close(t.done)
		for _, other := range earlier {
			if other != nil {
				<-other.done
			}
		}
		if yielding.Load() {
			t.runLowered(work)
		} else {
			work()
		}
	}()
	return t
}

// Wait returns when the work is done.
func (t *Task) Wait() {
	if t != nil {
		t.awaited.Store(true)
		<-t.done
	}
}

// Done is closed when the work is done.
func (t *Task) Done() <-chan struct{} { return t.done }
