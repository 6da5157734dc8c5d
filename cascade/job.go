package cascade

// job is a model in the making.
type job struct {
	done  chan struct{}
	model *Model
}

func startJob(build func() *Model) *job {
	j := &job{done: make(chan struct{})}
	go func() {
		defer close(j.done)
		j.model = build()
	}()
	return j
}

func (j *job) ended(wait bool) bool {
	if wait {
		<-j.done
	}
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}
