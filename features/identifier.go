package features

import (
	"bytes"
	"encoding/base64"
	"math"
	"regexp"
	"slices"

	"github.com/sketchd/sketchd/record"
)

var (
	uuidValue      = regexp.MustCompile(`^(?i:[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,})$`)
	timestampValue = regexp.MustCompile(`^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d\d?:\d\d.{0,24})?$`)
	serialValue    = regexp.MustCompile(`^[\w-]*\d[\w-]*$`)
	identifierName = regexp.MustCompile(`(?i:(^|[-_. ])(u?uid|id|key|index|idx|row|seq|sequence|offset|no|nr|num|number))$|[a-z]I[dD]$|^Unnamed: 0$`)
	timeName       = regexp.MustCompile(`(?i:time|date|epoch|created|updated|(^|[-_. ])(ts|at|ms)$)`)
)

// identifies returns how the column only identifies its record, or "" if it may say something about it.
func (c *column) identifies(t Type) string {
	matches := func(pattern *regexp.Regexp) bool {
		return c.share(func(v *record.Field) bool { return pattern.Match(v.Bytes) }) > 0.9
	}
	// Retries repeat a few records.
	unique := len(c.values) >= 10 && 10*c.distinct() >= 9*len(c.values)
	switch {
	case t == Number:
		return c.identifiesByNumber(unique)
	case t != Category && t != Text:
		return ""
	case c.isBinary():
		return "base64, as Debezium writes decimals without their schema: set decimal.handling.mode=double, or enable schemas"
	case matches(timestampValue):
		return "a timestamp"
	case matches(uuidValue) && (unique || len(c.values) < 10 && c.distinct() == len(c.values)):
		return "a UUID or hash"
	case unique && matches(serialValue) && (len(c.values) >= 100 || identifierName.MatchString(c.name)):
		return "an identifier"
	}
	return ""
}

func (c *column) identifiesByNumber(unique bool) string {
	var numbers []float64
	rising, whole := 0, true
	for _, v := range c.values {
		if number, ok := numberOf(v); ok {
			if len(numbers) > 0 && number > numbers[len(numbers)-1] {
				rising++
			}
			numbers, whole = append(numbers, number), whole && number == math.Trunc(number)
		}
	}
	ascending := len(numbers) >= 20 && 10*rising >= 9*len(numbers)
	low, high := slices.Min(numbers), slices.Max(numbers)
	for unit := 1.0; unit <= 1e9; unit *= 1000 { // seconds to nanoseconds, from 2001 to 2100
		if low > 1e9*unit && high < 4.1e9*unit && (ascending || timeName.MatchString(c.name)) {
			return "a timestamp"
		}
	}
	dense := len(numbers) >= 20 && high-low < 1.1*float64(len(numbers))
	// A counter with holes, and not a price by which the file was sorted.
	counter := ascending && len(numbers) >= 1000 && high-low < 10*float64(len(numbers))
	if unique && whole && (identifierName.MatchString(c.name) || dense || counter) {
		return "a row number"
	}
	return ""
}

// isBinary reports whether the values are a few bytes in base64. Words and codes can be valid base64 too, but they
// have no padding, and few of them mix digits with both cases.
func (c *column) isBinary() bool {
	valid := c.share(func(v *record.Field) bool {
		_, err := base64.StdEncoding.Strict().DecodeString(string(v.Bytes))
		return err == nil && v.Kind == record.String && len(v.Bytes) <= 24
	})
	if valid <= 0.98 {
		return false
	}
	padded := c.share(func(v *record.Field) bool { return bytes.HasSuffix(v.Bytes, []byte("=")) })
	jumbled := c.share(func(v *record.Field) bool { return jumble.Match(v.Bytes) })
	return padded > 0.05 || jumbled > 0.4 && c.distinct() >= 20
}

var jumble = regexp.MustCompile(`^[A-F/].*[a-z].*[A-Z0-9+/]|^[A-F/].*[A-Z0-9+/].*[a-z]`)
