package store

import (
	"errors"
	"maps"
	"slices"

	"go.etcd.io/bbolt"
)

// Apply makes the changes durable in one transaction. It may append to their values.
func (s *Store) Apply(changes Contents) error { return s.write(changes, false) }

// Replace is Apply to an emptied store, in the same transaction.
func (s *Store) Replace(contents Contents) error { return s.write(contents, true) }

func (s *Store) write(changes Contents, anew bool) error {
	return s.guard(func() error {
		return s.db.Update(func(tx *bbolt.Tx) error {
			defer release(tx)
			manifest := tx.Bucket(manifestBucket)
			sum := lastNumber(manifest.Get(sumKey))
			if anew {
				if err := empty(tx); err != nil {
					return err
				}
				sum = 0
			}
			for name, section := range changes {
				change, err := applySection(tx, name, section)
				if err != nil {
					return err
				}
				sum += change
			}
			return manifest.Put(sumKey, appendNumber(nil, sum))
		})
	})
}

// applySection returns the change in the sum of the checksums.
func applySection(tx *bbolt.Tx, name string, section map[string][]byte) (change uint64, err error) {
	bucket, err := tx.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return 0, err
	}
	if section == nil {
		err := bucket.ForEach(func(_, stored []byte) error {
			change -= lastNumber(stored)
			return nil
		})
		return change, errors.Join(err, tx.DeleteBucket([]byte(name)))
	}
	for _, key := range slices.Sorted(maps.Keys(section)) { // bbolt inserts in order far faster
		change -= lastNumber(bucket.Get([]byte(key)))
		if value := section[key]; value == nil {
			err = bucket.Delete([]byte(key))
		} else {
			sum := checksum(name, key, value)
			change, err = change+sum, bucket.Put([]byte(key), appendNumber(value, sum))
		}
		if err != nil {
			return 0, err
		}
	}
	return change, nil
}

func empty(tx *bbolt.Tx) error {
	var names []string
	err := tx.ForEach(func(name []byte, _ *bbolt.Bucket) error {
		names = append(names, string(name))
		return nil
	})
	for _, name := range names {
		if name != string(manifestBucket) {
			err = errors.Join(err, tx.DeleteBucket([]byte(name)))
		}
	}
	return err
}
