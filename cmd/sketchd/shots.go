package main

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/sketchd/sketchd/record"
)

// learnShots learns the training files with all but a random few labels of each class hidden.
// It holds them in memory, since standard input cannot be read twice.
func (e *evaluation) learnShots(ctx context.Context) error {
	var all []record.Message
	members := map[string][]int{}
	err := e.records(ctx, "reading", e.train, func(records []*record.Record) error {
		for _, r := range records {
			members[r.Label], all = append(members[r.Label], len(all)), append(all, r.Message)
		}
		return nil
	})
	if err != nil {
		return err
	}
	kept, random := map[int]bool{}, rand.New(rand.NewPCG(e.seed, 0))
	for _, label := range slices.Sorted(maps.Keys(members)) {
		for _, i := range random.Perm(len(members[label]))[:min(e.shots, len(members[label]))] {
			kept[members[label][i]] = true
		}
	}
	var batch record.Batch
	for first := 0; first < len(all) && ctx.Err() == nil; first += batchRecords {
		records := batch.Parse(all[first:min(first+batchRecords, len(all))], e.labelField)
		for i, r := range records {
			if !kept[first+i] {
				r.Label = ""
			}
		}
		e.learn(e.classifier, records)
	}
	return ctx.Err()
}
