// Package sketch keeps exact sums of feature vectors, and reads classifiers out of them.
//
// A Sketch holds each class's count and sum Σf, and one second moment Σffᵀ over all classes. The sums are
// integers, so they do not depend on order or batching, and sketches add exactly. The method is that of
// Schellekens and Jacques, "Compressive Classification (Machine Learning without learning)", 2018.
package sketch

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

// Sketch is the sums over labeled feature vectors of one length. It is not safe for concurrent use,
// even for reading.
type Sketch struct {
	size    int
	count   int64
	classes map[string]*class
	moment  outerSum
}

type class struct {
	count int64
	sum   []int64
}

// New returns an empty sketch of vectors of length size.
func New(size int) *Sketch {
	return &Sketch{size: size, classes: map[string]*class{}, moment: newOuterSum(size)}
}

// Size returns the length of the vectors.
func (s *Sketch) Size() int { return s.size }

// Count returns the number of vectors.
func (s *Sketch) Count() int64 { return s.count }

// NumClasses returns the number of classes.
func (s *Sketch) NumClasses() int { return len(s.classes) }

// Has reports whether the class has any vector.
func (s *Sketch) Has(label string) bool { return s.classes[label] != nil }

// Counts returns the number of vectors in each class.
func (s *Sketch) Counts() map[string]int64 {
	counts := make(map[string]int64, len(s.classes))
	for label, c := range s.classes {
		counts[label] = c.count
	}
	return counts
}

func (s *Sketch) labels() []string { return slices.Sorted(maps.Keys(s.classes)) }

func (s *Sketch) class(label string) *class {
	c := s.classes[label]
	if c == nil {
		c = &class{sum: make([]int64, s.size)}
		s.classes[label] = c
		clear(c.sum) // as outerSum.touch does
	}
	return c
}

// Add adds a vector, whose elements lie within ±kernel.Amplitude, to a class.
func (s *Sketch) Add(label string, f []int16) {
	c := s.class(label)
	s.count++
	c.count++
	s.moment.add(f, c.sum)
}

// Remove takes out a vector that was added to a class.
func (s *Sketch) Remove(label string, f []int16) {
	c := s.class(label)
	s.moment.last.Wait()
	for i, v := range f {
		if c.sum[i] -= int64(v); v != 0 {
			row := kernel.TriangleRow(s.moment.triangle, s.size, i)
			for j, w := range f[i:] {
				row[j] -= int64(v) * int64(w)
			}
		}
	}
	s.count--
	if c.count--; c.count == 0 {
		delete(s.classes, label)
	}
}

// Merge adds the vectors of another sketch of the same size.
func (s *Sketch) Merge(other *Sketch) { s.add(other, 1) }

// Subtract takes out the vectors of a sketch that was merged.
func (s *Sketch) Subtract(other *Sketch) { s.add(other, -1) }

// Clone returns a copy.
func (s *Sketch) Clone() *Sketch {
	clone := New(s.size)
	clone.Merge(s)
	return clone
}

func (s *Sketch) add(other *Sketch, sign int64) {
	if s.size != other.size {
		panic("sketch: sizes differ")
	}
	s.count += sign * other.count
	for label, theirs := range other.classes {
		ours := s.class(label)
		addTo(ours.sum, theirs.sum, sign)
		if ours.count += sign * theirs.count; ours.count == 0 {
			delete(s.classes, label)
		}
	}
	s.moment.merge(&other.moment, sign)
}

// NumClassesWith returns the number of classes in s or in the other, which may be nil.
func (s *Sketch) NumClassesWith(other *Sketch) int {
	classes := len(s.classes)
	if other != nil {
		for label := range other.classes {
			if !s.Has(label) {
				classes++
			}
		}
	}
	return classes
}

// CheckRoom reports a sketch whose merging would pass the limits.
func (s *Sketch) CheckRoom(other *Sketch) error {
	if s.NumClassesWith(other) > MaxClasses || s.count+other.count > MaxCount {
		return fmt.Errorf("together the sketches would have more than %d classes or %d records", MaxClasses, int64(MaxCount))
	}
	return nil
}

func addTo(dst, src []int64, sign int64) {
	for i, v := range src {
		dst[i] += sign * v
	}
}
