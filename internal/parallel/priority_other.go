//go:build !linux

package parallel

// Only on Linux does a thread have a priority of its own.
func (t *Task) runLowered(work func()) { work() }

func givesWay() bool { return false }
