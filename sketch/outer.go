package sketch

import (
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

// outerSum is the upper triangle of Σffᵀ. A pass over it takes milliseconds, so passes run beside the caller, in the
// order in which they were asked for.
type outerSum struct {
	triangle []int64
	last     *parallel.Task

	// One buffer fills while the other is added to the triangle.
	filling, spare *kernel.GramBuffer
	flushed        *parallel.Task
}

func newOuterSum(size int) outerSum {
	buffer := kernel.NewGramBuffer(size)
	return outerSum{triangle: make([]int64, size*(size+1)/2), filling: buffer, spare: buffer.Twin()}
}

// touch writes to a triangle that nothing has used. A new page that is read first faults twice, and interrupts the other cores.
func (o *outerSum) touch() {
	if o.last == nil {
		o.last = parallel.Start(func() {
			parallel.Chunks(len(o.triangle), 1<<15, func(lo, hi int) { clear(o.triangle[lo:hi]) })
		})
	}
}

func (o *outerSum) add(f []int16, classSum []int64) {
	o.touch()
	if full := o.filling.Add(f, classSum); full {
		o.flush()
	}
}

// flush returns the task after which the triangle covers all vectors so far.
func (o *outerSum) flush() *parallel.Task {
	if buffer := o.filling; !buffer.IsEmpty() {
		o.flushed.Wait()
		o.flushed = parallel.Start(func() { buffer.Flush(o.triangle) }, o.last)
		o.filling, o.spare, o.last = o.spare, buffer, o.flushed
	}
	return o.last
}

// now waits for the triangle of the vectors so far.
func (o *outerSum) now() []int64 {
	o.touch()
	o.flush().Wait()
	return o.triangle
}

// read starts work on the triangle of the vectors so far.
func (o *outerSum) read(work func(triangle []int64)) *parallel.Task {
	o.last = parallel.Start(func() { work(o.triangle) }, o.flush())
	return o.last
}

func (o *outerSum) merge(other *outerSum, sign int64) {
	o.touch()
	o.last = parallel.Start(func() { addTo(o.triangle, other.triangle, sign) }, o.last, other.flush())
	other.last = o.last
}
