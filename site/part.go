// Package site carries sketches between sites.
//
// A Part is one site's sums with a header that names, versions and perhaps signs them. A file holds the newest
// part of each of its sites, so merging is idempotent, commutative and associative, and a site can be taken out again.
package site

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/sketchd/sketchd/sketch"
)

// Header describes a site's sums.
type Header struct {
	Name string `json:"name"`
	// ID tells apart two sites that have one name.
	ID string `json:"id"`
	// A later part has a greater Epoch or, in the same epoch, a greater Version.
	Epoch   int64 `json:"epoch"`
	Version int64 `json:"version"`
	// Ancestors holds the start of each earlier digest of a file that was appended to.
	Ancestors []string `json:"ancestors,omitempty"`

	Spec   string `json:"spec"` // its fingerprint
	Labels int64  `json:"labels"`
	Digest string `json:"digest"` // the SHA-256 of the sums
	// Calibration lies outside the digest.
	Calibration sketch.Calibration `json:"calibration,omitzero"`

	Key       []byte `json:"key,omitempty"`
	Signature []byte `json:"signature,omitempty"`
}

// NewID returns a random id for a site.
func NewID() string { return rand.Text() }

var (
	namePattern   = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM._-]*$`)
	idPattern     = regexp.MustCompile(`^[A-Z2-7]{26}$`)
	digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// CheckName reports a name that a site cannot have.
func CheckName(name string) error {
	if !namePattern.MatchString(name) || utf8.RuneCountInString(name) > 200 {
		return fmt.Errorf("%q cannot name a site: use up to 200 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// Check reports a header that sketchd would not have written, or whose signature is wrong.
func (h *Header) Check() error {
	if err := CheckName(h.Name); err != nil {
		return err
	}
	if !idPattern.MatchString(h.ID) || !digestPattern.MatchString(h.Digest) || h.Labels < 0 || !h.Calibration.Valid() {
		return fmt.Errorf("the header of site %q is malformed", h.Name)
	}
	return h.checkSignature()
}

const ancestorLength = 16

// Succeed returns the header for the sums that follow from appending to h's.
func (h Header) Succeed() Header {
	h.Ancestors, h.Version = append(slices.Clip(h.Ancestors), h.Digest[:ancestorLength]), h.Version+1
	return h
}

// ErrConflict is the error for parts that claim one name but are not versions of each other.
var ErrConflict = errors.New("two different sketches have one name")

// Supersedes reports whether h is to replace a part with its name or id.
func (h *Header) Supersedes(old *Header) (bool, error) {
	newer, older := h, old
	if h.Epoch < old.Epoch || h.Epoch == old.Epoch && h.Version <= old.Version {
		newer, older = old, h
	}
	forked := len(newer.Ancestors) > 0 && !slices.Contains(newer.Ancestors, older.Digest[:ancestorLength])
	switch {
	case h.Digest == old.Digest:
		return newer == h && h.ID == old.ID, nil
	case h.ID != old.ID:
		return false, fmt.Errorf("%w, %q, with the ids %s and %s: give each site its own name, or leave one out by its id", ErrConflict, h.Name, old.ID, h.ID)
	case forked || h.Epoch == old.Epoch && h.Version == old.Version:
		return false, fmt.Errorf("%w, %q: they were extended apart from one another", ErrConflict, h.Name)
	}
	return newer == h, nil
}

// Part is a header and its sums, which are read only on demand.
type Part struct {
	Header
	open func() (io.ReadCloser, error)
}

// NewPart describes a sketch, which must not change while the part is in use.
func NewPart(h Header, spec string, s *sketch.Sketch) *Part {
	h.Spec, h.Labels, h.Digest, h.Key, h.Signature = spec, s.Count(), s.Digest(), nil, nil
	return &Part{h, func() (io.ReadCloser, error) {
		r, w := io.Pipe()
		go func() { w.CloseWithError(s.Encode(w)) }()
		return r, nil
	}}
}

// read checks the sums against the header and the range of the features, and copies their bytes to w.
func (p *Part) read(size int, w io.Writer) (*sketch.Sketch, error) {
	in, err := p.open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	hash, buffered := sha256.New(), bufio.NewReader(in)
	s, err := sketch.Decode(io.TeeReader(buffered, io.MultiWriter(hash, w)), size)
	if _, end := buffered.ReadByte(); err == nil && (!errors.Is(end, io.EOF) || hex.EncodeToString(hash.Sum(nil)) != p.Digest || s.Count() != p.Labels) {
		err = errors.New("its sums are damaged: they do not fit their checksum")
	}
	if err != nil {
		return nil, fmt.Errorf("site %q: %w", p.Name, err)
	}
	return s, nil
}

// Sketch returns the part's sums, of features of that size.
func (p *Part) Sketch(size int) (*sketch.Sketch, error) { return p.read(size, io.Discard) }
