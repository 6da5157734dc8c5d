package record

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// LabelCandidates looks for the field that holds the labels, for when none arrive. Its zero value is ready.
type LabelCandidates struct {
	records int
	labeled bool
	values  map[string]map[string]bool
}

const candidateRecords, candidateFields, candidateValues = 1000, 1000, 200

// Observe looks at the first records that it is given.
func (c *LabelCandidates) Observe(records []*Record) {
	if c.values == nil {
		c.values = map[string]map[string]bool{}
	}
	for _, r := range records {
		if c.labeled = c.labeled || r.Label != ""; c.labeled {
			return
		}
		if c.records++; c.records > candidateRecords {
			continue
		}
		for _, f := range r.Fields {
			if c.values[string(f.Name)] == nil && len(c.values) < candidateFields {
				c.values[string(f.Name)] = map[string]bool{}
			}
			if values := c.values[string(f.Name)]; values != nil && len(values) < candidateValues && f.Kind <= String && len(f.Bytes) <= MaxLabelBytes {
				values[string(f.Bytes)] = true
			}
		}
	}
}

// Labeled reports whether any record had a label.
func (c *LabelCandidates) Labeled() bool { return c.labeled }

// Records returns the number of records before the first label.
func (c *LabelCandidates) Records() int { return c.records }

var labelName = regexp.MustCompile(`(?i)label|class|target|categor|outcome|intent|^y$|^is_|type|species`)

// Advice says that no labels came, and which fields have names or few values as labels do.
func (c *LabelCandidates) Advice(labelField string) string {
	rank := func(name string) int {
		if labelName.MatchString(name) {
			return 0
		}
		return len(c.values[name])
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.values)), func(name string) bool {
		n := len(c.values[name])
		return rank(name) > 0 && (n < 2 || n == candidateValues || 2*n > c.records) || n == 0
	})
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	advice := fmt.Sprintf("none of %d records has a label in the field %q or in a label header; if labels lie elsewhere, set label.field", c.records, labelField)
	if len(names) > 0 {
		advice += fmt.Sprintf(" (likely: %q)", names[:min(len(names), 5)])
	}
	return advice
}
