// Command lengths prints code lengths as JSON, for the experiments of paper.py.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"log"
	"os"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/internal/parallel"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/npclv/latent"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/record/datafile"
)

var (
	modelFile  = flag.String("model", "", "file from sketchd train")
	trainFile  = flag.String("train", "", "file of references")
	testFile   = flag.String("test", "", "file of queries")
	shots      = flag.Int("shots", 0, "references a class; with 0, the queries are really coded, and decoded again")
	queries    = flag.Int("queries", 1000, "number of queries")
	compressor = flag.String("compressor", npclv.NELBO, "as npclv.compressor")
	aggregate  = flag.String("aggregate", string(npclv.Average), "as npclv.aggregate")
)

type set struct {
	Labels []string  `json:"labels"`
	Bits   []float64 `json:"bits"`
	inputs []features.Input
	codes  []*npclv.Code
}

// load reads the first records, up to so many in all and so many a class.
func load(path string, m *features.Map, c npclv.Compressor, most, perClass int) (s set) {
	counts := map[string]int{}
	for message, err := range datafile.Read(path, datafile.Options{LabelField: "label"}) {
		r := record.Parse(must.Have(message, err), "label")
		if counts[r.Label]++; counts[r.Label] <= perClass && len(s.Labels) < most {
			var in features.Input
			must.Have(m.Encode(&in, r))
			code := c.Code(&in)
			s.Labels, s.Bits, s.inputs, s.codes = append(s.Labels, r.Label), append(s.Bits, code.Bits), append(s.inputs, in), append(s.codes, &code)
		}
	}
	return s
}

func main() {
	flag.Parse()
	spec, model, err := cascade.DecodeLatent(must.Have(os.ReadFile(*modelFile)))
	m := must.Have(features.NewMap(must.Have(spec, err)))
	c := npclv.NewCompressor(npclv.Options{Compressor: *compressor, Aggregate: npclv.Aggregate(*aggregate)}, m, nil, model)
	test := load(*testFile, m, c, *queries, *queries)
	result := map[string]any{"queries": test, "values": model.Values()}
	if *shots == 0 {
		result["nelbo"], result["bbans"], result["bitswap"] = stat.Mean(test.Bits, nil), roundTrip(model, latent.BBANS, test), roundTrip(model, latent.BitSwap, test)
	} else {
		references, joint := load(*trainFile, m, c, 1<<30, *shots), make([][]float64, len(test.codes))
		parallel.Each(len(joint), func(i int) {
			joint[i] = make([]float64, len(references.codes))
			c.Join(joint[i], test.codes[i], references.codes)
		})
		result["references"], result["joint"] = references, joint
	}
	must.Have(0, json.NewEncoder(os.Stdout).Encode(result))
}

// roundTrip codes the images onto one stack, and fails unless they and the borrowed bits come back.
func roundTrip(model *latent.Model, scheme latent.Scheme, images set) map[string]float64 {
	stack, net := latent.NewStack(), 0.0
	for _, in := range images.inputs {
		net += model.Push(stack, scheme, in.Images[0]) / float64(len(images.inputs))
	}
	initial := stack.InitialBits()
	for _, in := range slices.Backward(images.inputs) {
		if !bytes.Equal(model.Pop(stack, scheme), in.Images[0]) {
			log.Fatal("an image did not come back")
		}
	}
	if !stack.Unspent() {
		log.Fatal("the borrowed bits did not come back")
	}
	return map[string]float64{"net": net, "initial": initial}
}
