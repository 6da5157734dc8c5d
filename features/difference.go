package features

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// ErrOtherSpec is the error for sums that were made under different specs.
var ErrOtherSpec = errors.New("it has another feature spec")

// CheckSame names the first way in which the other spec differs.
func (s *Spec) CheckSame(other *Spec) error {
	if ours, theirs := s.Fingerprint(), other.Fingerprint(); ours != theirs {
		return fmt.Errorf("%w, %s and not %s: %s", ErrOtherSpec, theirs, ours, s.difference(other))
	}
	return nil
}

func (s *Spec) field(name string) *Field {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return &s.Fields[i]
	}
	return nil
}

func (s *Spec) difference(other *Spec) string {
	for _, f := range slices.Concat(s.Fields, other.Fields) {
		switch ours, theirs := s.field(f.Name), other.field(f.Name); {
		case ours == nil:
			return fmt.Sprintf("it has the further field %q", f.Name)
		case theirs == nil:
			return fmt.Sprintf("it lacks the field %q", f.Name)
		case ours.Type != theirs.Type || ours.shape() != theirs.shape():
			return fmt.Sprintf("its field %q is %s%s, not %s%s", f.Name, theirs.Type, theirs.shape(), ours.Type, ours.shape())
		}
	}
	switch {
	case s.Size() != other.Size():
		return fmt.Sprintf("it has %d features, not %d", other.Size(), s.Size())
	case s.Seed != other.Seed:
		return fmt.Sprintf("its seed is %d, not %d", other.Seed, s.Seed)
	}
	for _, f := range s.Fields {
		if !reflect.DeepEqual(&f, other.field(f.Name)) {
			return fmt.Sprintf("the scale or the filters of field %q come from another sample; give all sites one --spec", f.Name)
		}
	}
	return "its bandwidths or left-out fields come from another sample; give all sites one --spec"
}
