package parallel

import (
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
