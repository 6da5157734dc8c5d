// Package store keeps the daemon's state in one bbolt file: values by key in named sections, changed all at
// once or not at all.
//
// bbolt has no checksums, so each value ends in one that also covers its section and key, and a manifest holds
// their sum. A changed, lost or added value is thus noticed when the file is opened.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

// FormatVersion is the version of the file and of all that is stored in it.
const FormatVersion = 1

// FileName is the file's name in the data directory.
const FileName = "sketchd.db"

const leastMapped = 1 << 30

// Contents is values by key in named sections. As changes, a nil value deletes its key, and a nil section is
// deleted whole.
type Contents = map[string]map[string][]byte

// The ways in which a data directory cannot be used.
var (
	ErrLocked  = errors.New("another sketchd is using it: stop that one, or give this one its own --data-dir")
	ErrDamaged = errors.New("it is damaged: move it away to start again from the group's snapshot and topics, or from a backup")
	ErrFull    = errors.New("its disk is full: free some space and start again; the last checkpoint is intact")
	ErrNewer   = errors.New("a newer sketchd wrote it: use that one")
)

var manifestBucket, versionKey, sumKey = []byte("manifest"), []byte("version"), []byte("sum")

// Store is an open data directory.
type Store struct {
	folder string
	db     *bbolt.DB
}

// Open locks a data directory, which it makes if need be, and returns what it holds.
func Open(folder string) (s *Store, contents Contents, err error) {
	s = &Store{folder: folder}
	path := filepath.Join(folder, FileName)
	err = s.guard(func() error {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if err := create(path); err != nil {
				return err
			}
		}
		contents, err = s.open(path, false)
		return err
	})
	return s, contents, s.closeOn(err)
}

// OpenReadOnly is Open for a data directory that exists, and that is not to be changed.
func OpenReadOnly(folder string) (s *Store, contents Contents, err error) {
	s = &Store{folder: folder}
	err = s.guard(func() error {
		contents, err = s.open(filepath.Join(folder, FileName), true)
		return err
	})
	return s, contents, s.closeOn(err)
}

// Contents returns what the store holds now.
func (s *Store) Contents() (contents Contents, err error) {
	err = s.guard(func() error {
		contents, err = s.view()
		return err
	})
	return contents, err
}

// create makes the file under another name, so that one under this name is always whole.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), FileName+".new")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	db, err := bbolt.Open(draft.Name(), 0o600, nil)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		manifest, err := tx.CreateBucket(manifestBucket)
		if err != nil {
			return err
		}
		return errors.Join(manifest.Put(versionKey, appendNumber(nil, FormatVersion)), manifest.Put(sumKey, appendNumber(nil, 0)))
	})
	if err = errors.Join(err, db.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link never replaces the file of a process that was faster. The lock then decides.
	if err := os.Link(draft.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(draft.Name(), path) // the file system has no links
}

func (s *Store) open(path string, readOnly bool) (contents Contents, err error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.Size() == 0 {
		return nil, fmt.Errorf("%w (the file is empty)", ErrDamaged)
	}
	// To map more of the file, bbolt would copy a whole checkpoint, and wait for any snapshot.
	options := &bbolt.Options{Timeout: time.Second, ReadOnly: readOnly, InitialMmapSize: leastMapped}
	if s.db, err = bbolt.Open(path, 0o600, options); err != nil {
		if errors.As(err, new(syscall.Errno)) || errors.Is(err, bolterrors.ErrTimeout) {
			return nil, err
		}
		return nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	s.db.AllocSize = 1 << 16 // what the file grows by beyond its need
	return s.view()
}

func (s *Store) view() (Contents, error) {
	contents := Contents{}
	return contents, s.db.View(func(tx *bbolt.Tx) error {
		return walk(tx, func(section, key, value []byte) error {
			add(contents, string(section), string(key), bytes.Clone(value))
			return nil
		})
	})
}

func add(contents Contents, section, key string, value []byte) {
	if contents[section] == nil {
		contents[section] = map[string][]byte{}
	}
	contents[section][key] = value
}

// walk checks and visits every value, in the order of the sections and the keys.
func walk(tx *bbolt.Tx, visit func(section, key, value []byte) error) error {
	manifest := tx.Bucket(manifestBucket)
	if manifest == nil {
		return fmt.Errorf("%w (it has no manifest)", ErrDamaged)
	}
	if version := lastNumber(manifest.Get(versionKey)); version > FormatVersion && version < 1000 {
		return fmt.Errorf("%w (format %d)", ErrNewer, version)
	} else if version != FormatVersion {
		return fmt.Errorf("%w (it has no format version)", ErrDamaged)
	}
	var sum uint64
	read := 0
	err := tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
		if bytes.Equal(name, manifestBucket) {
			return nil
		}
		return bucket.ForEach(func(key, stored []byte) error {
			value := stored[:max(len(stored)-8, 0)]
			if checksum(string(name), string(key), value) != lastNumber(stored) {
				return fmt.Errorf("%w (a checksum in %.40q is wrong)", ErrDamaged, name)
			}
			sum += lastNumber(stored)
			if read += len(stored); read > 2<<20 {
				read = 0
				defer release(tx)
			}
			return visit(name, key, value)
		})
	})
	if err == nil && sum != lastNumber(manifest.Get(sumKey)) {
		err = fmt.Errorf("%w (values are missing)", ErrDamaged)
	}
	return err
}

// release lets go of the file's pages that were read, which would otherwise count as the process's memory from now on.
func release(tx *bbolt.Tx) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(min(tx.Size(), leastMapped)), unix.MADV_DONTNEED) // or else they stay
}

// guard turns bbolt's panics and faults on a damaged file into errors, and names the cause of other errors.
func (s *Store) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover(); {
		case cause != nil:
			s.db, err = nil, fmt.Errorf("%w (%.200s)", ErrDamaged, fmt.Sprint(cause)) // its locks may still be held
		case errors.Is(err, bolterrors.ErrTimeout):
			err = ErrLocked
		case isFull(err):
			err = fmt.Errorf("%w (%w)", ErrFull, err)
		case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
			err = fmt.Errorf("it must be writable by this user: %w", err)
		}
		if err != nil {
			err = fmt.Errorf("data directory %s: %w", s.folder, err)
		}
	}()
	return use()
}

// isFull compares text, because bbolt does not wrap every error.
func isFull(err error) bool {
	return err != nil && slices.ContainsFunc([]error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}, func(full error) bool {
		return strings.Contains(err.Error(), full.Error())
	})
}

func (s *Store) closeOn(err error) error {
	if err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

// Close releases the directory.
func (s *Store) Close() error {
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

func checksum(section, key string, value []byte) uint64 {
	hash := xxhash.NewWithSeed(xxhash.Sum64String(section + "\x00" + key))
	_, _ = hash.Write(value) // it cannot fail
	return hash.Sum64()
}

func appendNumber(dst []byte, n uint64) []byte { return binary.LittleEndian.AppendUint64(dst, n) }

// lastNumber returns the number in the last eight bytes, or 0 if there are fewer.
func lastNumber(b []byte) uint64 {
	if len(b) < 8 {
		return 0
	}
	return binary.LittleEndian.Uint64(b[len(b)-8:])
}
