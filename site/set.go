package site

import (
	"cmp"
	"io"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/sketch"
)

// Set is at most one part of each site, all under one spec. Its zero value is empty.
type Set struct {
	Spec  *features.Spec
	Parts []*Part // by name
}

// sameSite reports whether the name or the id is shared, so that a set can hold only one of the two.
func (h *Header) sameSite(other *Header) bool { return h.Name == other.Name || h.ID == other.ID }

// Find returns the part with the name or the id of h, or nil.
func (s *Set) Find(h *Header) *Part {
	for _, p := range s.Parts {
		if p.sameSite(h) {
			return p
		}
	}
	return nil
}

func (s *Set) add(p *Part) error {
	for _, old := range s.Parts {
		if old.sameSite(&p.Header) {
			if newer, err := p.Supersedes(&old.Header); !newer {
				return err
			}
		}
	}
	s.Parts = append(slices.DeleteFunc(s.Parts, func(old *Part) bool { return old.sameSite(&p.Header) }), p)
	slices.SortFunc(s.Parts, func(a, b *Part) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// Merge takes the other set's parts, where they are new or newer.
func (s *Set) Merge(other *Set) error {
	if s.Spec == nil {
		s.Spec = other.Spec
	}
	if err := s.Spec.CheckSame(other.Spec); err != nil {
		return err
	}
	for _, p := range other.Parts {
		if err := s.add(p); err != nil {
			return err
		}
	}
	return nil
}

// Remove takes out the sites with those names or ids, and returns how many there were.
func (s *Set) Remove(namesOrIDs ...string) int {
	before := len(s.Parts)
	s.Parts = slices.DeleteFunc(s.Parts, func(p *Part) bool { return p.IsAmong(namesOrIDs) })
	return before - len(s.Parts)
}

// IsAmong reports whether the site's name or id is listed.
func (h *Header) IsAmong(namesOrIDs []string) bool {
	return slices.Contains(namesOrIDs, h.Name) || slices.Contains(namesOrIDs, h.ID)
}

// Headers returns the parts' headers.
func (s *Set) Headers() []Header {
	headers := []Header{}
	for _, p := range s.Parts {
		headers = append(headers, p.Header)
	}
	return headers
}

// Calibrations returns those of the parts.
func (s *Set) Calibrations() (calibrations []sketch.Calibration) {
	for _, p := range s.Parts {
		calibrations = append(calibrations, p.Calibration)
	}
	return calibrations
}

// Sum checks the parts and adds them, one at a time.
func (s *Set) Sum() (*sketch.Sketch, error) {
	return s.sum(func(*Part) (io.Writer, error) { return io.Discard, nil })
}

func (s *Set) sum(copyTo func(*Part) (io.Writer, error)) (*sketch.Sketch, error) {
	total := sketch.New(s.Spec.Size())
	for _, p := range s.Parts {
		w, err := copyTo(p)
		if err != nil {
			return nil, err
		}
		one, err := p.read(total.Size(), w)
		if err == nil {
			err = total.CheckRoom(one)
		}
		if err != nil {
			return nil, err
		}
		total.Merge(one)
	}
	return total, nil
}
