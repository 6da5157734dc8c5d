package site

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/sketch"
)

// FormatVersion is the version of the sketch file.
const FormatVersion = 1

// A sketch file is a ZIP archive of these, and of sums/ID for each part.
const (
	manifestEntry, specEntry = "manifest.json", "spec.json"
	formatName               = "sketchd sketch"
	maxJSONBytes             = 32 << 20
)

type manifest struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Parts   []Header `json:"parts"`
}

// Set is at most one part of each site, all under one spec. Its zero value is empty.
type Set struct {
	Spec  *features.Spec
	Parts []*Part // by name
}

// IsFile reports whether a file that starts so may be a sketch file.
func IsFile(start []byte) bool { return bytes.HasPrefix(start, []byte("PK\x03\x04")) }

// Open reads the headers in a sketch file. The sums are read when they are used.
func Open(path string) (*Set, error) {
	return openWith(path, func() (*zip.Reader, io.Closer, error) {
		if _, err := os.Stat(path); err != nil {
			return nil, nil, errors.Unwrap(err)
		}
		archive, err := zip.OpenReader(path)
		if err != nil {
			return nil, nil, err
		}
		return &archive.Reader, archive, nil
	})
}

// Decode is Open for a file in memory.
func Decode(name string, file []byte) (*Set, error) {
	return openWith(name, func() (*zip.Reader, io.Closer, error) {
		archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
		return archive, io.NopCloser(nil), err
	})
}

// opener opens an archive anew, so that merging a thousand files needs no thousand descriptors.
type opener func() (*zip.Reader, io.Closer, error)

func (o opener) entry(name string) (io.ReadCloser, error) {
	archive, file, err := o()
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("it is not a sketch file, or it is cut short")
	} else if err != nil {
		return nil, err
	}
	in, err := archive.Open(name)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("it is not a whole sketch file: %w", err), file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{in, file}, nil
}

func (o opener) json(name string) ([]byte, error) {
	in, err := o.entry(name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	content, err := io.ReadAll(io.LimitReader(in, maxJSONBytes))
	if err != nil || len(content) == maxJSONBytes {
		return nil, fmt.Errorf("its %s is damaged or too large", name)
	}
	return content, nil
}

func openWith(name string, o opener) (*Set, error) {
	s, err := o.readHeaders(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

func (o opener) readHeaders(name string) (*Set, error) {
	content, err := o.json(manifestEntry)
	if err != nil {
		return nil, err
	}
	var m manifest
	if json.Unmarshal(content, &m) != nil || m.Format != formatName {
		return nil, errors.New("it is not a sketch file")
	}
	if m.Version != FormatVersion {
		return nil, fmt.Errorf("it has format %d, and this sketchd reads format %d", m.Version, FormatVersion)
	}
	s := new(Set)
	if content, err = o.json(specEntry); err != nil {
		return nil, err
	}
	if s.Spec, err = features.DecodeSpec(content); err != nil {
		return nil, err
	}
	fingerprint := s.Spec.Fingerprint()
	for _, h := range m.Parts {
		if err := h.Check(); err != nil {
			return nil, err
		}
		if h.Spec != fingerprint {
			return nil, fmt.Errorf("site %q was not sketched under the file's spec", h.Name)
		}
		open := func() (io.ReadCloser, error) {
			in, err := o.entry("sums/" + h.ID)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return in, nil
		}
		if err := s.add(&Part{h, open}); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Find returns the part with the name or the id of h, or nil.
func (s *Set) Find(h *Header) *Part {
	for _, p := range s.Parts {
		if p.Name == h.Name || p.ID == h.ID {
			return p
		}
	}
	return nil
}

func (s *Set) add(p *Part) error {
	for _, old := range s.Parts {
		if old.Name == p.Name || old.ID == p.ID {
			if newer, err := p.Supersedes(&old.Header); !newer {
				return err
			}
		}
	}
	s.Parts = append(slices.DeleteFunc(s.Parts, func(old *Part) bool { return old.Name == p.Name || old.ID == p.ID }), p)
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

// Write writes the set as a sketch file, checking each part as it goes, and returns their sum.
func (s *Set) Write(w io.Writer) (*sketch.Sketch, error) {
	archive := zip.NewWriter(w)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	}
	encoded, err := json.Marshal(manifest{formatName, FormatVersion, s.Headers()})
	for i, content := range [][]byte{encoded, s.Spec.Encode()} {
		if err == nil {
			w, err = create([]string{manifestEntry, specEntry}[i])
		}
		if err == nil {
			_, err = w.Write(content)
		}
	}
	if err != nil {
		return nil, err
	}
	total, err := s.sum(func(p *Part) (io.Writer, error) { return create("sums/" + p.ID) })
	return total, errors.Join(err, archive.Close())
}
