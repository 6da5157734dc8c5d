package parallel

import (
	"runtime"
	"slices"
	"testing"
)

func TestTasksFollowTheEarlierOnes(t *testing.T) {
	defer SetYielding(false)
	var order []int
	var last *Task
	for i := range 100 {
		SetYielding(i%3 > 0)
		last = Start(func() { order = append(order, i) }, nil, last)
	}
	if last.Wait(); len(order) != 100 || !slices.IsSorted(order) {
		t.Errorf("they ran in the order %v", order)
	}
}

func TestPipeHandsOnEachRangeOnceAndInOrder(t *testing.T) {
	for n := range 200 {
		worked, seen := make([]bool, n), 0
		Pipe(n, 1+n%7, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				runtime.Gosched()
				worked[i] = true
			}
		}, func(lo, hi int) {
			if lo != seen || slices.Contains(worked[lo:hi], false) {
				t.Errorf("of %d, got %d to %d after %d", n, lo, hi, seen)
			}
			seen = hi
		})
		if seen != n {
			t.Fatalf("got %d of %d", seen, n)
		}
	}
}
