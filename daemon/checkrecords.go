package daemon

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/record"
)

// records reads the first records of the inputs, and says what the daemon would make of them.
func (k *checker) records(ctx context.Context, client *broker.Client, topics map[string]broker.Topic) {
	const subject = "records"
	records, err := k.sample(ctx, client, topics)
	if k.failed(subject, err) {
		return
	}
	if len(records) == 0 {
		k.note(Doubtful, subject, "the inputs hold none yet")
		return
	}
	var usable, unusable []*record.Record
	var candidates record.LabelCandidates
	labeled, classes := 0, map[string]bool{}
	for _, r := range records {
		if r.Err != nil {
			unusable = append(unusable, r)
		} else if usable = append(usable, r); r.Label != "" {
			labeled, classes[r.Label] = labeled+1, true
		}
	}
	if len(unusable) > 0 {
		outcome := map[bool]string{false: Doubtful, true: Failed}[len(usable) == 0]
		k.note(outcome, subject, "%d of the first %d cannot be used, such as %s: %v", len(unusable), len(records), unusable[0].Source, unusable[0].Err)
	}
	switch candidates.Observe(usable); {
	case len(usable) == 0:
		return
	case labeled == 0:
		k.note(Doubtful, "labels", "%s", candidates.Advice(k.config.Classifier.LabelField))
	case labeled >= 100 && 10*len(classes) > 9*labeled:
		k.note(Doubtful, "labels", "%d labels have %d values: check that label.field does not name an identifier", labeled, len(classes))
	default:
		k.note(Fine, "labels", "%d of the first %d records have one; classes: %d", labeled, len(records), len(classes))
	}
	if k.fields(usable); k.config.Classifier.Spec != nil {
		k.fit(usable)
	}
}

func (k *checker) fields(sample []*record.Record) {
	spec, err := k.config.Classifier.Spec, error(nil)
	if spec == nil {
		spec, err = features.Infer(sample, k.config.Classifier.Features)
	}
	if k.failed("fields", err) {
		return
	}
	var fields []string
	for _, f := range spec.Summary().Fields {
		fields = append(fields, fmt.Sprintf("%s (%s)", f.Name, strings.TrimSpace(string(f.Type)+" "+f.Shape)))
	}
	for _, f := range spec.LeftOut {
		fields = append(fields, fmt.Sprintf("%s (left out: %s)", f.Name, f.Reason))
	}
	k.note(Fine, "fields", "%s", strings.Join(fields, ", "))
}

// fit tries the records under the spec that the settings give.
func (k *checker) fit(sample []*record.Record) {
	const subject = "spec"
	classifier, err := cascade.New(k.config.Classifier)
	if k.failed(subject, err) {
		return
	}
	sample = slices.DeleteFunc(slices.Clone(sample), (*record.Record).IsVerdict)
	if misfits := classifier.Check(sample); len(misfits) > 0 {
		outcome := map[bool]string{false: Doubtful, true: Failed}[len(misfits) == len(sample)]
		k.note(outcome, subject, "%d of %d records do not fit it, such as %s: %v", len(misfits), len(sample), misfits[0].Source, misfits[0].Err)
	} else {
		k.note(Fine, subject, "%d records fit it", len(sample))
	}
}

// sample shares about as many records as warm-up takes among the partitions.
func (k *checker) sample(ctx context.Context, client *broker.Client, topics map[string]broker.Topic) (records []*record.Record, err error) {
	registry, err := newRegistry(k.config.Registry)
	bytes := 0
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		for id := range topics[name].Leaders {
			if err != nil || bytes > cascade.WarmUpBytes {
				return records, err
			}
			wanted := len(records) + 1 + cascade.WarmUpRecords/len(topics)/len(topics[name].Leaders)
			var decodeErr error
			_, err = client.ReadToEnd(ctx, broker.Partition{Topic: name, ID: int32(id)}, 0, func(f *broker.Fetched) bool {
				if registry != nil {
					decodeErr = registry.Decode(ctx, &f.Message)
				}
				if r := record.Parse(f.Clone(), k.config.Classifier.LabelField); !r.IsSkipped() && !r.IsDeletion() {
					records, bytes = append(records, r), bytes+len(f.Value)
				}
				return decodeErr == nil && len(records) < wanted && bytes <= cascade.WarmUpBytes
			})
			if decodeErr != nil {
				return nil, decodeErr
			}
		}
	}
	return records, err
}
