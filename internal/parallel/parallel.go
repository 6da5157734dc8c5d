// Package parallel spreads independent pieces of work over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var spare atomic.Int64

// Cores returns the number of goroutines that work is spread over.
func Cores() int { return max(runtime.GOMAXPROCS(0)-int(spare.Load()), 1) }

// KeepSpare lets more goroutines run at once than there are cores. Go makes one that wakes wait 10 ms for a busy one,
// where the operating system lets it in at once.
func KeepSpare(n int) {
	runtime.GOMAXPROCS(Cores() + n)
	spare.Store(int64(n))
}

// Chunks calls work on consecutive ranges of at most size that cover [0, n), and returns when all are done.
// The ranges do not depend on the number of cores, and a single one runs on the caller's goroutine.
func Chunks(n, size int, work func(lo, hi int)) {
	var next atomic.Int64
	drain := func() {
		for {
			lo := int(next.Add(int64(size))) - size
			if lo >= n {
				return
			}
			work(lo, min(lo+size, n))
		}
	}
	var helpers sync.WaitGroup
	cores := Cores()
	if n > size && yielding.Load() && givesWay() {
		cores /= 2
	}
	for range min(cores, (n+size-1)/size) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}

// Each calls work for every index in [0, n).
func Each(n int, work func(i int)) {
	Chunks(n, 1, func(i, _ int) { work(i) })
}

// Pipe is Chunks, and then calls next on each range in order and one at a time, beside the work on later ones.
func Pipe(n, size int, work, next func(lo, hi int)) {
	var mutex sync.Mutex
	// Whoever finishes the range whose turn it is goes on with all that are ready.
	ready, turn := make([]bool, n/size+2), 0
	Chunks(n, size, func(lo, hi int) {
		work(lo, hi)
		mutex.Lock()
		defer mutex.Unlock()
		if ready[lo/size] = true; turn != lo/size {
			return
		}
		for ; ready[turn]; turn++ {
			first := turn * size
			mutex.Unlock()
			next(first, min(first+size, n))
			mutex.Lock()
		}
	})
}
