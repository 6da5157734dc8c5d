package cascade

import "github.com/sketchd/sketchd/internal/parallel"

// job is a model in the making.
type job struct {
	*parallel.Task
	model *Model
}

func startJob(build func() *Model) *job {
	j := new(job)
	j.Task = parallel.Start(func() { j.model = build() })
	return j
}

func (j *job) ended(wait bool) bool {
	if wait {
		j.Wait()
	}
	select {
	case <-j.Done():
		return true
	default:
		return false
	}
}
