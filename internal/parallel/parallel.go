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
	if n <= size {
		if n > 0 {
			work(0, n)
		}
		return
	}
	var next atomic.Int64
	var open sync.WaitGroup // of ranges, since a helper may get no core until all are done
	count, cores := (n+size-1)/size, Cores()
	open.Add(count)
	drain := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			work(i*size, min((i+1)*size, n))
			open.Done()
		}
	}
	if yielding.Load() && givesWay() {
		cores /= 2
	}
	for range min(cores, count) - 1 {
		go drain()
	}
	drain()
	open.Wait()
	work = nil // or else a late helper would keep its data alive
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
