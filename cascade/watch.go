package cascade

import (
	"sync"
)

// queryWatch compares the mean features of recent queries with those that were learned. It is safe for concurrent use.
type queryWatch struct {
	mutex  sync.Mutex
	sum    []int32
	count  int
	raised bool
	alarms int64
}

func (q *queryWatch) observe(m *Model, f []int16) {
	// The limit is on the squared distance between the means, over the mean squared distance of a record from its own.
	const window, fewestLabels, limit = 400, 400, 0.08
	if m.head.Total < fewestLabels {
		return
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.sum == nil {
		q.sum = make([]int32, len(f))
	}
	for i, v := range f {
		q.sum[i] += int32(v)
	}
	if q.count++; q.count < window {
		return
	}
	distance := m.head.SquaredDistance(q.sum, window) / m.variance
	if distance > limit && !q.raised {
		q.alarms++
	}
	q.raised, q.count = distance > limit || q.raised && distance > limit/2, 0
	clear(q.sum)
}

// noteCut returns 1 unless the queries have already raised the alarm for this change, and keeps them from doing so.
func (q *queryWatch) noteCut() (alarms int64) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if !q.raised {
		alarms = 1
	}
	q.raised = true
	return alarms
}

func (q *queryWatch) alarmCount() int64 {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.alarms
}
