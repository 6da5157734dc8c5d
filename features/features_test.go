package features

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

func parse(values ...string) []*record.Record { return record.FromJSON("label", values...) }

func generate(n int, value func(i int, rng *rand.Rand) string) []*record.Record {
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]string, n)
	for i := range values {
		values[i] = value(i, rng)
	}
	return parse(values...)
}

func featuresOf(m *Map, records []*record.Record) (rows Rows, inputs []Input) {
	inputs = make([]Input, len(records))
	for i, r := range records {
		must.Have(m.Encode(&inputs[i], r))
	}
	m.Apply(&rows, inputs)
	return rows, inputs
}

func similarity(a, b []int16) float64 {
	var ab, aa, bb float64
	for i := range a {
		ab, aa, bb = ab+float64(a[i])*float64(b[i]), aa+float64(a[i])*float64(a[i]), bb+float64(b[i])*float64(b[i])
	}
	return ab / math.Sqrt(aa*bb)
}

func TestFourierFeaturesEstimateTheGaussianKernel(t *testing.T) {
	const bandwidth = 1.7
	rng := rand.New(rand.NewPCG(5, 6))
	var points [][3]float64
	records := generate(30, func(int, *rand.Rand) string {
		points = append(points, [3]float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()})
		return fmt.Sprintf(`{"v":%s}`, must.Have(json.Marshal(points[len(points)-1])))
	})
	for _, size := range []int{256, 16384} {
		field := Field{Name: "v", Type: Vector, Center: make([]float64, 3), Scale: []float64{1, 1, 1}}
		rows, _ := featuresOf(must.Have(NewMap(&Spec{Version: Version, Fields: []Field{field}, Fourier: Fourier{Size: size, Bandwidths: []float64{bandwidth}}})), records)
		worst := 0.0
		for i := range points {
			for j := range i {
				distance := 0.0
				for k := range 3 {
					distance += math.Pow(2*math.Asinh(points[i][k]/2)-2*math.Asinh(points[j][k]/2), 2)
				}
				worst = max(worst, math.Abs(similarity(rows.Row(i), rows.Row(j))-math.Exp(-distance/2/bandwidth/bandwidth)))
			}
		}
		if worst > 4/math.Sqrt(float64(size)) {
			t.Errorf("m = %d: off by %.4f", size, worst)
		}
	}
}

func TestSoftenIsAsinh(t *testing.T) {
	for z := 1e-3; z < 1e300; z *= 1.01 {
		if want := min(2*Unit*math.Asinh(z/2), DenseLimit); math.Abs(float64(-soften(-z*Unit))-want) > 1.01 {
			t.Fatalf("soften(%v) = %d, want %v", z, soften(z*Unit), want)
		}
	}
}

func photo(rng *rand.Rand, width, height int) string {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range picture.Pix {
		picture.Pix[i] = byte(rng.IntN(90)+i*7%160) | byte(i%4/3*255)
	}
	var file bytes.Buffer
	must.Have(0, jpeg.Encode(&file, picture, nil))
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

func TestConvolutionMatchesItsDefinition(t *testing.T) {
	records := generate(3, func(_ int, rng *rand.Rand) string { return fmt.Sprintf(`{"image":%q}`, photo(rng, 19, 14)) })
	spec := must.Have(Infer(records, Options{Size: 1000}))
	rows, inputs := featuresOf(must.Have(NewMap(spec)), records)
	cnn, pixels := spec.Fields[0].CNN, inputs[0].Images[0]
	if cnn.Grid != 4 || spec.Fields[0].Shape != (Shape{19, 14, 3}) {
		t.Fatalf("grid %d, shape %v", cnn.Grid, spec.Fields[0].Shape)
	}
	// The 15×10 patches fall into 5×5 cells of 3×2, and a feature covers 2×2 cells.
	for i := range 2 * 16 * len(cnn.Filters) {
		cell, filter, sign := i/(2*len(cnn.Filters)), cnn.Filters[i%len(cnn.Filters)], float64(1-i/len(cnn.Filters)%2*2)
		mean := 0.0
		for p := range 24 {
			var response, sum, squares float64
			for k, weight := range filter {
				v := float64(pixels[(cell/4*2+p/6+k/15)*19*3+(cell%4*3+p%6)*3+k%15]) - 128
				response, sum, squares = response+float64(weight)/float64(cnn.Units[i%len(cnn.Filters)])*v, sum+v, squares+v*v
			}
			mean += max(sign*response/math.Sqrt(squares/75-sum*sum/75/75+contrastFloor)-0.5, 0) / 24
		}
		// Each response is rounded to a step, and the root to a whole number.
		step, got := 1/float64(responseScale*slices.Min(cnn.Units)), float64(rows.Row(0)[i])
		if root := func(mean float64) float64 { return min(512*math.Sqrt(max(mean, 0)), kernel.Amplitude) }; got < root(mean-step/4)-1 || got > root(mean+step/4)+1 {
			t.Fatalf("feature %d is %v, want %.1f", i, got, root(mean))
		}
	}
}

func mixed(i int, rng *rand.Rand) string {
	vector := make([]float32, 40)
	for k := range vector {
		vector[k] = float32(rng.IntN(2000)) / 8
	}
	return fmt.Sprintf(`{"amount":%v,"shop":"s%d","note":"Café 東京 😀 order %d is secretword late","v":%s,"image":%q}`,
		math.Exp(3*rng.NormFloat64()), rng.IntN(5), i, must.Have(json.Marshal(vector)), photo(rng, 12+i%2*9, 11))
}

var update = flag.Bool("update", false, "rewrite the golden inputs")

// The digest holds on every CPU and code path. If it changes, stored sketches no longer fit the code.
func TestGoldenDigest(t *testing.T) {
	if *update {
		records := generate(9, mixed)
		var lines [][]byte
		for _, r := range records {
			lines = append(lines, r.Value)
		}
		must.Have(0, os.WriteFile("testdata/records.jsonl", bytes.Join(lines, []byte("\n")), 0o600))
		must.Have(0, os.WriteFile("testdata/spec.json", must.Have(Infer(records, Options{Size: 700})).Encode(), 0o600))
	}
	m := must.Have(NewMap(must.Have(DecodeSpec(must.Have(os.ReadFile("testdata/spec.json"))))))
	records := parse(strings.Split(string(must.Have(os.ReadFile("testdata/records.jsonl"))), "\n")...)
	rows, inputs := featuresOf(m, records)
	hash := sha256.New()
	for i := range records {
		alone, _ := featuresOf(m, records[i:i+1])
		if !slices.Equal(alone.Row(0), rows.Row(i)) {
			t.Errorf("record %d has other features in a batch", i)
		}
		if decoded := must.Have(m.DecodeInput(inputs[i].Append(nil))); fmt.Sprint(decoded.Dense, decoded.Texts, decoded.Images) != fmt.Sprint(inputs[i].Dense, inputs[i].Texts, inputs[i].Images) {
			t.Errorf("input %d does not survive its encoding", i)
		}
		must.Have(0, binary.Write(hash, binary.LittleEndian, m.Key(nil, &inputs[i], rows.Row(i))))
		must.Have(0, binary.Write(hash, binary.LittleEndian, rows.Row(i)))
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)[:16]); got != "8b63db5f37c09802a30b9a1c2db7c909" || len(m.BlockSizes()) != 4 {
		t.Errorf("digest %s on the %s path, with blocks %v", got, kernel.Path(), m.BlockSizes())
	}
}

// Unicode's tables come with Go and x/text, and a new edition would change the features of the characters that it adds.
func TestGoldenDigestOfEveryCharacter(t *testing.T) {
	hash := sha256.New()
	var text []byte
	for r := range unicode.MaxRune + 1 {
		text = appendNormalised(text[:0], []byte(string(r)))
		hash.Write(append(text, byte(classOf(r))))
	}
	if got := fmt.Sprintf("%x", hash.Sum(nil)[:16]); got != "5ba28c87b5c64b191552cdd0db2af075" {
		t.Errorf("digest %s with Unicode %s", got, unicode.Version)
	}
}

func TestInferredTypes(t *testing.T) {
	records := generate(300, func(i int, rng *rand.Rand) string {
		return fmt.Sprintf(`{"row":%d,"uuid":"%08x-0000-4000-8000-%012x","at":"2026-01-02T10:%02d:00Z","sent_ms":%d,"order":"A-%d","price":"%.2f",`+
			`"age":%d,"zip":"%05d","post":%s,"ok":true,"city":"New York","note":"my card %d did not come","tags":["a"],"v":[1,2,3],"list":[%s1],"none":"NA","dec":%q}`,
			i, rng.Uint32(), i, i%60, 1767348000000+rng.IntN(1e7), 7*i, rng.Float64(), rng.IntN(80), rng.IntN(20)*1000, []string{`75001`, `"SW1A"`}[i%2], i, strings.Repeat("1,", i%3),
			base64.StdEncoding.EncodeToString([]byte{byte(i % 9), byte(rng.Int()), byte(rng.Int())}[i%2:]))
	})
	summary, got := must.Have(Infer(records, Options{Types: map[string]Type{"age": Category, "ok": Ignore, "later": Text}})).Summary(), ""
	for _, f := range summary.Fields {
		got += fmt.Sprintf("%s %s, ", f.Name, f.Type)
	}
	want := "age category, city category, later text, note text, post category, price number, tags text, v vector, zip category, " +
		"[{at a timestamp} {dec base64, as Debezium writes decimals without their schema: set decimal.handling.mode=double, or enable schemas} " +
		"{list an array without a fixed length} {none always missing} {ok set to ignore} {order an identifier} " +
		"{row a row number} {sent_ms a timestamp} {uuid a UUID or hash}]"
	if got += fmt.Sprint(summary.LeftOut); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNumbersWithGapsOrInOrder(t *testing.T) {
	records := generate(1200, func(i int, rng *rand.Rand) string {
		return fmt.Sprintf(`{"mass":%q,"price":%d,"seq2":%d}`, []string{"None", "-", fmt.Sprint(rng.Float64())}[min(i%10, 2)], 50*i+rng.IntN(50), 2*i)
	})
	spec := must.Have(Infer(records, Options{}))
	if len(spec.Fields) != 2 || spec.Fields[0].Type != Number || !spec.Fields[0].Gaps || spec.Fields[1].Name != "price" {
		t.Errorf("the fields are %+v", spec.Fields)
	}
	featuresOf(must.Have(NewMap(spec)), records)
}

func TestArraysOfPixels(t *testing.T) {
	array := func(a, b string) string {
		return `{"x":[0,` + strings.Repeat(a+","+b+",0,", 21)[:21*len(a+b+",,0,")-1] + `]}`
	}
	records := parse(array("255", "51"), array("1", "0.2"), array("3", "256"))
	m := must.Have(NewMap(must.Have(Infer(records[:1], Options{Kind: CNNOnly}))))
	if rows, _ := featuresOf(m, records[:2]); !slices.Equal(rows.Row(0), rows.Row(1)) {
		t.Error("pixels to 1 differ from pixels to 255")
	}
	if pixels, err := appendPixels(nil, &records[2].Fields[0], Shape{8, 8, 1}); err == nil || len(pixels) > 0 {
		t.Errorf("a bad pixel leaves %d values and the error %v", len(pixels), err)
	}
}

func TestKindsAndSizes(t *testing.T) {
	records := generate(20, mixed)
	for kind, fields := range map[Kind]int{Auto: 5, RFF: 4, CNNOnly: 1, NGrams: 3} {
		for _, size := range []int{MinSize, 777} {
			spec := must.Have(Infer(records, Options{Kind: kind, Size: size}))
			if rows, _ := featuresOf(must.Have(NewMap(spec)), records); len(spec.Fields) != fields || rows.Cols != size || bytes.Contains(spec.Encode(), []byte("secretword")) {
				t.Errorf("%s: %d fields and %d features", kind, len(spec.Fields), rows.Cols)
			}
		}
	}
}

func TestOneHugeValueAndAConstantField(t *testing.T) {
	spec := must.Have(Infer(generate(200, func(i int, rng *rand.Rand) string {
		x := []float64{5e19, -1.7e308, 1e-40, 10 + 2*rng.NormFloat64()}[min(i, 3)]
		return fmt.Sprintf(`{"x":%v,"still":0.4}`, x)
	}), Options{}))
	if x := spec.Fields[1]; math.Abs(x.Center[0]-10) > 0.5 || math.Abs(x.Scale[0]-2) > 1 {
		t.Errorf("x is %v ± %v, want about 10 ± 2", x.Center, x.Scale)
	}
	if rows, _ := featuresOf(must.Have(NewMap(spec)), parse(`{"x":10,"still":0.4}`, `{"x":10,"still":0.9}`)); similarity(rows.Row(0), rows.Row(1)) > 0.5 {
		t.Error("the constant field has no effect when it moves")
	}
}

func TestSpellingsOfOneRecord(t *testing.T) {
	m := must.Have(NewMap(must.Have(Infer(parse(`{"n":1,"c":"a","t":"some words in a row"}`, `{"n":4,"c":"b"}`), Options{}))))
	rows, _ := featuresOf(m, parse(`{"n":3.5,"c":7,"t":"Café ＡＢ"}`, `{"t":"cafe\u0301  ab","C":"7.0","extra":1,"n":" 3.5"}`, `{"c":"a"}`, `{"n":"NA","c":"a","t":""}`))
	if !slices.Equal(rows.Row(0), rows.Row(1)) || !slices.Equal(rows.Row(2), rows.Row(3)) || slices.Equal(rows.Row(0), rows.Row(2)) {
		t.Error("spelling changes the features")
	}
}

func FuzzSpecAndRecord(f *testing.F) {
	f.Add(must.Have(os.ReadFile("testdata/spec.json")), `{"amount":1e300,"note":"a b","v":[1]}`)
	f.Add([]byte(`{"version":1,"fields":[{"name":"x","type":"number","center":[0],"scale":[1e-320]}],"fourier":{"size":3,"bandwidths":[1e-9]}}`), `{"x":0}`)
	f.Fuzz(func(t *testing.T, encoded []byte, value string) {
		records := parse(value)
		spec, err := DecodeSpec(encoded)
		if err != nil {
			if spec, err = Infer(records, Options{Size: 128}); err != nil {
				return
			}
		}
		var rows Rows
		m, inputs := must.Have(NewMap(spec)), make([]Input, 1)
		_, _ = m.Encode(&inputs[0], records[0])
		m.Apply(&rows, inputs)
		if m.Key(nil, &inputs[0], rows.Row(0)); slices.Min(rows.Data) < -kernel.Amplitude || slices.Max(rows.Data) > kernel.Amplitude {
			t.Fatal("a feature is out of range")
		}
	})
}

func TestSpikyNumbersAreResolvedAndShown(t *testing.T) {
	sample := generate(1000, func(i int, rng *rand.Rand) string {
		return fmt.Sprintf(`{"gain":%d,"age":%d,"shop":"s%d"}`, i%10/9*rng.IntN(9000), 20+rng.IntN(50), i%3)
	})
	spec := must.Have(Infer(sample, Options{}))
	if spec.field("age").Spiky || !spec.field("gain").Spiky {
		t.Fatalf("%+v", spec.Fields)
	}
	m, pair := must.Have(NewMap(spec)), parse(`{"gain":3100,"age":41,"shop":"s1"}`, `{"gain":3400,"age":41,"shop":"s1"}`, `{"age":23,"shop":"s2"}`)
	rows, inputs := featuresOf(m, pair)
	fine := func(i int) []int16 { return rows.Row(i)[spec.Fourier.Solo:][:spec.Fourier.Fine] }
	if s := similarity(fine(0), fine(1)); s > 0.6 {
		t.Errorf("near values have the similarity %.2f", s)
	}
	if got := fmt.Sprint(m.Show(&inputs[0], pair[1]), m.Show(&inputs[2], pair[1])[2]); got != "[{age 41 <nil>} {gain 3100 <nil>} {shop s1 <nil>}] {shop (another) <nil>}" {
		t.Error(got)
	}
}

func TestGoldenDigestOfMirroredFiltersAndFlatPatches(t *testing.T) {
	shape, random := Shape{14, 14, 3}, stream(1)
	pixels := make([]byte, shape.Values())
	for i := range len(pixels) / 2 {
		pixels[i] = byte(random.next())
	}
	var mirrored []byte
	for i := range shape.Width * shape.Height {
		mirrored = append(mirrored, pixels[3*(i+shape.Width-1-2*(i%shape.Width)):][:3]...)
	}
	cnn := CNN{Size: 2 * 4 * 4 * 20, Grid: 4, Mirrored: 17}
	for j := range 20 {
		filter := make([]int16, 75)
		for range kernel.FilterSum / 2 {
			filter[random.below(30)]++
			filter[30+random.below(45)]--
		}
		cnn.Filters, cnn.Units = append(cnn.Filters, filter), append(cnn.Units, 20+j)
	}
	var rows Rows
	must.Have(NewMap(&Spec{Version: Version, Fields: []Field{{Name: "x", Type: Image, Shape: shape, CNN: cnn}}})).
		Apply(&rows, []Input{{Images: [][]byte{pixels}}, {Images: [][]byte{mirrored}}})
	largest := map[bool]int16{}
	for i, v := range rows.Row(0) {
		plain, difference := i%20 < 3, v-rows.Row(1)[i]
		largest[plain] = max(largest[plain], difference, -difference)
	}
	if largest[false] > 1 || largest[true] < 50 {
		t.Errorf("mirroring changes mirrored features by %d, and plain ones by %d", largest[false], largest[true])
	}
	if got := fmt.Sprintf("%.8x", sha256.Sum256(must.Have(binary.Append(nil, binary.LittleEndian, rows.Row(0))))); got != "31fba4d4d1a34c6b" {
		t.Errorf("digest %s on the %s path", got, kernel.Path())
	}
}

func TestShiftedRepeatsTheEdge(t *testing.T) {
	m, in := &Map{images: []*convolution{{shape: Shape{3, 2, 1}}}}, Input{Images: [][]byte{{1, 2, 3, 4, 5, 6}}}
	if got := fmt.Sprint(m.Shifted(in, 1, 0).Images, m.Shifted(in, 0, -1).Images, in.Images); got != "[[1 1 2 4 4 5]] [[4 5 6 4 5 6]] [[1 2 3 4 5 6]]" {
		t.Error(got)
	}
}

func TestGoldenDigestOfSmallFeatures(t *testing.T) {
	records := generate(50, func(i int, rng *rand.Rand) string { return fmt.Sprintf(`{"x":%d,"shop":"s%d"}`, rng.IntN(100), i%3) })
	if !must.Have(Infer(records, Options{})).Fourier.Small || must.Have(Infer(generate(3, mixed), Options{})).Fourier.Small {
		t.Error("features are to be small just where all are Fourier features")
	}
	fields := []Field{{Name: "x", Type: Number, Center: []float64{50}, Scale: []float64{30}}, {Name: "shop", Type: Category}}
	rows, _ := featuresOf(must.Have(NewMap(&Spec{Version: Version, Fields: fields, Fourier: Fourier{Size: 96, Bandwidths: []float64{1}, Small: true}})), records)
	got := fmt.Sprintf("%.8x", sha256.Sum256(must.Have(binary.Append(nil, binary.LittleEndian, rows.Data))))
	if got != "fdf60aeb70510e52" || slices.Max(rows.Data) != kernel.SmallAmplitude {
		t.Errorf("digest %s on the %s path, with features up to %d", got, kernel.Path(), slices.Max(rows.Data))
	}
}

func TestSpecWhenNoImageCanBeUsed(t *testing.T) {
	records := generate(100, func(i int, rng *rand.Rand) string {
		if i == 3 {
			return fmt.Sprintf(`{"photo":%q,"n":"oops"}`, photo(rng, 12, 12))
		}
		return fmt.Sprintf(`{"n":%v}`, rng.Float64())
	})
	if spec, err := Infer(records, Options{}); err != nil || len(spec.Fields) != 2 {
		t.Errorf("one bad record gives the error %v", err)
	}
}
