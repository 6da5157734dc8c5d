package cascade_test

import (
	"fmt"
	"log"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/record"
)

var tickets = record.FromJSON("label",
	`{"note":"my card has not arrived","amount":0,"label":"delivery"}`,
	`{"note":"still waiting for the card to arrive","amount":0,"label":"delivery"}`,
	`{"note":"I did not make this payment","amount":310,"label":"fraud"}`,
	`{"note":"someone made a payment with my card","amount":455,"label":"fraud"}`,
)

func Example() {
	classifier, err := cascade.New(cascade.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	for _, rejected := range classifier.Learn(tickets) {
		log.Print(rejected.Err)
	}
	queries := record.FromJSON("label", `{"note":"when does my card arrive?"}`, `{"note":"a payment that is not mine","amount":380}`, `{}`)
	for _, p := range classifier.Model().Predict(nil, queries) {
		fmt.Printf("%s %q\n", p.Status, p.Label)
	}
	// Output:
	// ok "delivery"
	// ok "fraud"
	// rejected ""
}

// The first changes of a classifier are its whole state. Later ones are applied on top, as package store does.
func ExampleRestore() {
	classifier, err := cascade.New(cascade.DefaultOptions())
	if err != nil {
		log.Fatal(err)
	}
	classifier.Learn(tickets)
	restored, _, err := cascade.Restore(cascade.DefaultOptions(), classifier.TakeChanges())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(restored.Classes())
	// Output: map[delivery:2 fraud:2]
}

// Words say nothing here, but a feature of one's own does: the parity of the text's length.
func Example_featureMap() {
	features.Register("parity", func(*features.Spec) features.MapFunc {
		return func(dst []int16, in *features.Input) { dst[len(in.Texts[0])%2] = features.Amplitude }
	})
	options := cascade.DefaultOptions()
	options.Features.Custom = []features.Custom{{Name: "parity", Size: 2}}
	classifier, err := cascade.New(options)
	if err != nil {
		log.Fatal(err)
	}
	for n := range 40 {
		classifier.Learn(record.FromJSON("label", fmt.Sprintf(`{"text":"a b c d%*s.","label":%d}`, n+1, "", n%2)))
	}
	for _, p := range classifier.Model().Predict(nil, record.FromJSON("label", `{"text":"even"}`, `{"text":"odd"}`)) {
		fmt.Println(p.Label)
	}
	// Output:
	// 1
	// 0
}

// prefixCoder spends eight bits on each byte of a text, except for the start that it shares with a reference.
type prefixCoder struct{}

func (prefixCoder) Code(x *features.Input) npclv.Code {
	return npclv.Code{Bits: 8 * float64(len(x.Texts[0])+1), Input: x}
}

func (prefixCoder) Join(joint []float64, x *npclv.Code, ys []*npclv.Code) (given float64) {
	given = x.Bits
	for i, y := range ys {
		a, b, bits := x.Input.Texts[0], y.Input.Texts[0], x.Bits
		for k := 0; k < min(len(a), len(b)) && a[k] == b[k]; k++ {
			bits -= 8
		}
		joint[i], given = y.Bits+bits, min(given, bits)
	}
	return given
}

func Example_compressor() {
	npclv.Register("prefix", func(*features.Map) npclv.Compressor { return prefixCoder{} })
	options := cascade.DefaultOptions()
	options.NPCLV.Compressor, options.NPCLV.K, options.Escalation, options.Combine = "prefix", 1, cascade.Always, cascade.Replace
	classifier, err := cascade.New(options)
	if err != nil {
		log.Fatal(err)
	}
	classifier.Learn(tickets)
	p := classifier.Model().Predict(nil, record.FromJSON("label", `{"note":"someone made a parcel that has not arrived"}`))[0]
	fmt.Println(p.Stage, p.Label)
	// Output: npclv fraud
}
