package kernel

import (
	"slices"

	"github.com/sketchd/sketchd/internal/parallel"
)

// The assembly adds so many entries at a time, and looks so many tails ahead. Each vector is followed by zeros for a
// last group that is not full.
const tailGroup = 8

// sparseVectors holds the elements that are not 0.
type sparseVectors struct {
	entries []entry // of one vector after the other
	ends    []int32 // of each vector's entries, before its zeros
	tails   []tail  // during a flush, by the index of their first entries
}

type entry struct {
	index uint16
	value int16
}

// tail is the entries from one to its vector's end: its place in the low bits, and above them the number of groups.
type tail = uint32

const tailPlaceBits = 20

// meanWith returns the mean number of entries, once a vector with so many is added.
func (s *sparseVectors) meanWith(count int) int {
	return (len(s.entries) - (tailGroup-1)*len(s.ends) + count) / (len(s.ends) + 1)
}

func (s *sparseVectors) add(f []int16, nonzero []int32, sum []int64) (full bool) {
	const mostEntries = 1 << (tailPlaceBits - 1)
	first := len(s.entries)
	s.entries = slices.Grow(s.entries, len(nonzero)+tailGroup)[:first+len(nonzero)+tailGroup-1]
	added := s.entries[first:]
	for k, i := range nonzero {
		added[k], sum[i] = entry{uint16(i), f[i]}, sum[i]+int64(f[i])
	}
	clear(added[len(nonzero):])
	s.ends = append(s.ends, int32(first+len(nonzero)))
	return len(s.entries) >= mostEntries
}

// flush goes row by row, so that the scattered sums stay in the cache.
func (s *sparseVectors) flush(triangle []int64, n int) {
	if len(s.ends) == 0 {
		return
	}
	next := s.sortTails(n)
	parallel.Chunks(n, 64, func(lo, hi int) {
		sums := make([]int32, n)
		for i := lo; i < hi; i++ {
			for tails := range slices.Chunk(s.tails[next[i]:next[i+1]], GramRows) {
				active.addTails(sums, s.entries, tails)
				widen(TriangleRow(triangle, n, i), sums[i:])
				clear(sums[i:])
			}
		}
	})
	s.entries, s.ends = s.entries[:0], s.ends[:0]
}

// sortTails is a counting sort, after which row i has the tails from next[i] to next[i+1].
func (s *sparseVectors) sortTails(n int) (next []int32) {
	next = make([]int32, n+2)
	for _, e := range s.entries {
		next[int(e.index)+2]++
	}
	next[2] -= int32((tailGroup - 1) * len(s.ends)) // the zeros
	for i := range n {
		next[i+2] += next[i+1]
	}
	s.tails = Grow(s.tails, cap(s.entries)+tailGroup)
	at := int32(0)
	for _, end := range s.ends {
		for ; at < end; at++ {
			place := &next[int(s.entries[at].index)+1]
			s.tails[*place] = tail(at) | tail(end-at+tailGroup-1)/tailGroup<<tailPlaceBits
			*place++
		}
		at += tailGroup - 1
	}
	return next
}

// addTailsPortable adds the entries of each tail, times its first one's value.
func addTailsPortable(row []int32, entries []entry, tails []tail) {
	for _, t := range tails {
		rest := entries[t&(1<<tailPlaceBits-1):][:t>>tailPlaceBits*tailGroup]
		for _, e := range rest {
			row[e.index] += int32(rest[0].value) * int32(e.value)
		}
	}
}
