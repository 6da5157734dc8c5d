package features

import (
	"fmt"

	"github.com/sketchd/sketchd/internal/kernel"
)

// Amplitude is the largest size of a feature.
const Amplitude = kernel.Amplitude

// Custom names a registered feature map, and the number of features that it adds to the built-in ones.
type Custom struct {
	Name string `json:"name"`
	Size int    `json:"size"`
}

// MapFunc writes the features of an input into dst, which holds zeros. They are clipped to ±Amplitude. It is called
// from several goroutines, and must give the same integers on every machine whose sketches are to merge.
type MapFunc func(dst []int16, in *Input)

var registered = map[string]func(*Spec) MapFunc{}

// Register makes a feature map available under a name, for Options.Custom. Call it from an init function.
// The name is all that a spec records, so a map whose features change needs a new one.
func Register(name string, compile func(*Spec) MapFunc) { registered[name] = compile }

type custom struct {
	features int
	write    MapFunc
}

func newCustom(spec *Spec, c Custom) (block, error) {
	if registered[c.Name] == nil {
		return nil, fmt.Errorf("the feature spec needs the feature map %q, which this program lacks", c.Name)
	}
	return custom{c.Size, registered[c.Name](spec)}, nil
}

func (b custom) size() int { return b.features }

func (b custom) apply(dst Rows, inputs []Input, _ *scratch) {
	for i := range inputs {
		row := dst.Row(i)
		b.write(row, &inputs[i])
		for j, v := range row {
			row[j] = min(max(v, -Amplitude), Amplitude)
		}
	}
}

func (custom) keyLength() int { return 0 }

func (custom) key([]int16, *Input, []int16) {}
