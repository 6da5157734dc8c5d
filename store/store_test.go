package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill applies random changes, and returns what the store held after each.
func fill(t *testing.T, folder string, rng *rand.Rand) (history []Contents) {
	s, model, err := Open(folder)
	check(t, err)
	defer s.Close()
	for round := range 30 {
		name, next := fmt.Sprint("section", rng.IntN(3)), Contents{}
		changes := Contents{name: nil}
		maps.Copy(next, model)
		if delete(next, name); round%10 != 4 {
			changes[name], next[name] = map[string][]byte{}, map[string][]byte{}
			maps.Copy(next[name], model[name])
			for range 20 {
				key, value := fmt.Sprint(rng.IntN(60)), bytes.Repeat([]byte{byte(round)}, 1+rng.IntN(2000))
				if changes[name][key], next[name][key] = slices.Clip(value), value; rng.IntN(4) == 0 {
					changes[name][key] = nil
					delete(next[name], key)
				}
			}
		}
		check(t, s.Apply(changes))
		history, model = append(history, next), next
	}
	return history
}

func TestDamageIsNoticedOrHarmless(t *testing.T) {
	folder, rng := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	history := fill(t, folder, rng)
	if got, err := read(folder); err != nil || !reflect.DeepEqual(got, history[len(history)-1]) {
		t.Fatalf("it does not hold what was written: %v", err)
	}
	whole, err := os.ReadFile(filepath.Join(folder, FileName))
	check(t, err)
	noticed := 0
	for trial := range 300 {
		damaged, at, copied := bytes.Clone(whole), rng.IntN(len(whole)), t.TempDir()
		switch trial % 3 {
		case 0:
			damaged[at] ^= 1 << rng.IntN(8)
		case 1:
			clear(damaged[at&^4095:][:4096])
		default:
			damaged = damaged[:at]
		}
		check(t, os.WriteFile(filepath.Join(copied, FileName), damaged, 0o600))
		s, got, err := Open(copied)
		// bbolt falls back on the commit before when its newest header is broken.
		if errors.Is(err, ErrDamaged) {
			noticed++
		} else if err != nil || !slices.ContainsFunc(history[len(history)-2:], func(c Contents) bool { return reflect.DeepEqual(c, got) }) {
			t.Fatalf("trial %d at byte %d: wrong contents, or %v", trial, at, err)
		}
		check(t, s.Close())
	}
	if noticed < 60 {
		t.Errorf("only %d kinds of damage were noticed", noticed)
	}
}

func TestLockedAndNewer(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	s, _, err := Open(folder)
	check(t, err)
	if _, err := read(folder); !errors.Is(err, ErrLocked) {
		t.Errorf("while open: %v", err)
	}
	if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the directory is not private: %v", err)
	}
	check(t, s.db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket(manifestBucket).Put(versionKey, appendNumber(nil, FormatVersion+1))
	}))
	check(t, s.Close())
	if _, _, err := Open(folder); !errors.Is(err, ErrNewer) {
		t.Errorf("a later format: %v", err)
	}
}

func read(folder string) (Contents, error) {
	s, contents, err := OpenReadOnly(folder)
	return contents, errors.Join(err, s.Close())
}

func throughSnapshot(t *testing.T, s *Store) Contents {
	var snapshot bytes.Buffer
	check(t, s.WriteSnapshot(&snapshot))
	contents, err := Decode(snapshot.Bytes())
	check(t, err)
	return contents
}

func FuzzSnapshot(f *testing.F) {
	f.Add([]byte("\x01a\x01k\x01v\x01a\x01l\x00\x01b\x01k\x01\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		contents, err := Decode(snapshotFormat.Seal(body))
		if err != nil || len(body) > bbolt.MaxKeySize {
			return
		}
		s, _, err := Open(t.TempDir())
		check(t, err)
		defer s.Close()
		if check(t, s.Replace(contents)); !reflect.DeepEqual(throughSnapshot(t, s), contents) {
			t.Fatal("it does not survive its encoding")
		}
	})
}
