package broker

import (
	"slices"
	"testing"
)

func TestSparesComeBackClearedAndOnlyOnce(t *testing.T) {
	s := spares[byte]{budget: spareBytes.budget}
	first := s.get(fetchBytes)
	first[999] = 1
	s.put(first)
	if small := s.get(10); &small[0] == &first[0] {
		t.Error("a small request took a large slice")
	}
	again, other := s.get(fetchBytes+100), s.get(fetchBytes)
	if &again[0] != &first[0] || slices.Max(again) != 0 {
		t.Error("the slice did not come back cleared")
	}
	if &other[0] == &first[0] {
		t.Error("the slice was lent twice")
	}
}

func TestSparesKeepToTheirBudget(t *testing.T) {
	s := spares[int64]{budget: spareBudget}
	for _, n := range []int{1, 100_000, 200_000, 300_000, spareBudget, 5, 400_000, 400_000} {
		s.put(make([]int64, n))
		held := 0
		for _, spare := range s.free {
			held += 8 * cap(spare.slice)
		}
		if held > spareBudget || held == 0 || 8*n <= spareBudget && held < 8*n {
			t.Errorf("after %d elements, %d bytes are held", n, held)
		}
	}
}

func TestSparesLetGoOfWhatTheLoadNoLongerNeeds(t *testing.T) {
	s := spares[byte]{budget: spareBudget}
	s.put(s.get(spareBudget / 2))
	for range 200 {
		s.put(s.get(100))
	}
	if len(s.free) != 1 || cap(s.free[0].slice) > 200 {
		t.Errorf("%d slices are held, the oldest of %d bytes", len(s.free), cap(s.free[0].slice))
	}
}
