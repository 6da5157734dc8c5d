package site

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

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
