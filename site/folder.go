package site

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/atomicfile"
	"github.com/sketchd/sketchd/sketch"
)

// Folder keeps the newest part of each other site in a file of its own.
type Folder struct {
	Set
	path     string
	excluded []Header
}

const extension = ".sketch"

// OpenFolder reads the headers in a folder, which need not exist. It passes over the excluded names and ids.
func OpenFolder(path string, excluded []string) (*Folder, error) {
	f := &Folder{path: path}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), extension) {
			continue
		}
		one, err := Open(filepath.Join(path, entry.Name()))
		if err != nil {
			return nil, err
		}
		if headers := one.Headers(); one.Remove(excluded...) > 0 {
			f.excluded = append(f.excluded, headers...)
		}
		if err := f.Merge(one); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Path returns the file of a site's part.
func (f *Folder) Path(id string) string { return filepath.Join(f.path, id+extension) }

// Wants reports whether a part would replace the site's present one, or be its first.
func (f *Folder) Wants(h *Header) (bool, error) {
	trial := Set{Parts: append([]*Part(nil), f.Parts...)}
	candidate := &Part{Header: *h}
	err := trial.add(candidate)
	return trial.Find(h) == candidate, err
}

// Put stores a part that the folder wants, if accept takes its sums in place of the site's earlier ones, which are
// nil for a new site.
func (f *Folder) Put(spec *features.Spec, p *Part, accept func(old, next *sketch.Sketch) error) error {
	var old *sketch.Sketch
	var err error
	if previous := f.Find(&p.Header); previous != nil {
		old, err = previous.Sketch(spec.Size())
	}
	if err = errors.Join(err, os.MkdirAll(f.path, 0o700)); err != nil {
		return err
	}
	for _, h := range f.excluded { // a site that has come back under a new id
		if h.Name == p.Name {
			if err := os.Rename(f.Path(h.ID), f.Path(h.ID)+".replaced"); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	err = atomicfile.Write(f.Path(p.ID), func(w io.Writer) error {
		next, err := (&Set{spec, []*Part{p}}).Write(w)
		if err != nil {
			return err
		}
		return accept(old, next)
	})
	if err != nil {
		return err
	}
	stored, err := Open(f.Path(p.ID))
	if err != nil {
		return err
	}
	return f.Merge(stored)
}
