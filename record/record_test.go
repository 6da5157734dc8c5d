package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
	"weak"
)

func parse(value string, headers ...Header) *Record {
	return Parse(Message{Value: []byte(value), Headers: headers}, "label")
}

func show(r *Record) string {
	var parts []string
	for _, f := range r.Fields {
		parts = append(parts, fmt.Sprintf("%s=%v", f.Name, []any{f.Number, strconv.Quote(string(f.Bytes)), "<" + string(f.Bytes) + ">", f.Vector, "image"}[f.Kind]))
	}
	return strings.Join(parts, " ")
}

func TestFields(t *testing.T) {
	for value, want := range map[string]string{
		`{"id":"t","a":1.5,"b":{"c":"DE","id":2},"label":"x"}`:   `a=1.5 b.c="DE" b.id=2`,
		"\ufeff {\r\n\"a\" : -2e3 ,\t\"t\":true }\n":             `a=-2000 t="true"`,
		`{"a":null,"b":NaN,"c":[],"d":{}}`:                       ``,
		`{"v":[[1,2],[null,1e300]]}`:                             `v=[1 2 NaN 3.4028235e+38]`,
		`{"tags":["a","b c"],"items":[{"p":1},{"p":2},"x"]}`:     `tags=<a b c> items.0.p=1 items.1.p=2 items.2="x"`,
		`{"caf\u00e9":"\"\ud83d\ude00\n"}`:                       `café="\"😀\n"`,
		`{"a":0.1234567890123456789,"b":12345678901234567890.5}`: `a=0.12345678901234568 b=1.2345678901234567e+19`,
	} {
		if r := parse(value); r.Err != nil || show(r) != want {
			t.Errorf("%s gives %s, %v; want %s", value, show(r), r.Err, want)
		}
	}
}

func TestLabels(t *testing.T) {
	for value, want := range map[string]string{
		`3`: "3", `3.0`: "3", `"3"`: "3", `"3.0"`: "3", `0.3e1`: "3", `"1.10"`: "1.10", `9007199254740993`: "9007199254740993",
		`null`: "", `""`: "", `"  "`: "", `"null"`: "null", `false`: "false", `" e\u0301 "`: "é",
	} {
		if r := parse(`{"x":1,"label":` + value + `}`); r.Err != nil || r.Label != want {
			t.Errorf("%s gives %q, %v; want %q", value, r.Label, r.Err, want)
		}
	}
	if r := Parse(Message{Value: []byte(`{"y":{"kind":"a","n":1}}`)}, "y.kind"); r.Label != "a" || show(r) != "y.n=1" {
		t.Errorf("a nested label gives %q and %s", r.Label, show(r))
	}
}

func TestBareValues(t *testing.T) {
	r := parse("\x00\x00\x80\x3f\x00\x00\x00\xc0", Header{"Content-Type", []byte(ContentTypeFloat32)}, Header{"label", []byte("a")}, Header{"id", []byte(`"`)})
	if show(r) != "embedding=[1 -2]" || r.Label != "a" || string(r.ID) != `"\""` {
		t.Errorf("%s, label %q, id %s", show(r), r.Label, r.ID)
	}
	if query := r.WithoutLabel("label"); len(query.Headers) != 2 || len(r.Headers) != 3 {
		t.Errorf("the query has the headers %q", query.Headers)
	}
}

func TestRefusals(t *testing.T) {
	for value, want := range map[string]string{
		``: "empty", `[1]`: "not a JSON object", `{"a":1}x`: "byte 7", `{"a":01}`: "finite number", `{"a":-Infinity}`: "finite number",
		`{a:1}`: "double quotes", `{"a":1,}`: "double quotes", "{\"a\":\"\xff\"}": "UTF-8", `{"a":"\x"}`: "escapes", `{"label":{"a":1}}`: "label must be",
		`{"label":"` + strings.Repeat("x", 300) + `"}`:          "limit is 256",
		strings.Repeat(`{"a":`, 1000):                           "nests deeper",
		`{"a":[` + strings.Repeat("1,", MaxVectorItems) + `1]}`: "more than 65536 numbers",
		`{` + strings.Repeat(`"a":1,`, MaxFields) + `"a":1}`:    "more than 10000 fields",
	} {
		if err := parse(value).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", value, err, want)
		}
	}
}

// FuzzParse holds the parser against encoding/json.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"id":[1],"a":-1.25e2,"b":{"c":["x",{"d":null}]},"label":"y"}`, `{"label":1,"label":2}`, `{"v":[[1],[],2],"label":3.0 , "s":"\u00e9"}`, `{"a":[1,"x"]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		r := parse(string(value))
		if r.Bare || r.Err == nil && !bytes.Equal(r.body, value) || bytes.Contains(value, []byte("NaN")) || bytes.HasPrefix(value, []byte("\ufeff")) {
			return
		}
		var object map[string]any
		valid := json.Unmarshal(value, &object) == nil && object != nil && utf8.Valid(value)
		if r.Err == nil && !valid || r.Err != nil && valid && strings.Contains(r.Err.Error(), "JSON") {
			t.Fatalf("error %v, but valid is %v", r.Err, valid)
		}
		if r.Err != nil {
			return
		}
		for _, field := range r.Fields {
			if want, _ := strconv.ParseFloat(string(field.Bytes), 64); field.Kind == Number && math.Float64bits(want) != math.Float64bits(field.Number) {
				t.Fatalf("%s was read as %v", field.Bytes, field.Number)
			}
		}
		if query := parse(string(r.WithoutLabel("label").Value)); query.Err != nil || query.Label != "" || show(query) != show(r) {
			t.Fatalf("without its label it is %s", query.Value)
		}
	})
}

func TestEscapesAreReadAsEncodingJSONReadsThem(t *testing.T) {
	pieces, rng := []string{`\ud83d`, `\ude00`, `\u00e9`, `\u12`, `\n`, `\"`, `\\`, `\/`, `\q`, "é", "a"}, rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		quoted := `"x`
		for range rng.IntN(5) {
			quoted += pieces[rng.IntN(len(pieces))]
		}
		quoted += `"`
		var want string
		err, r := json.Unmarshal([]byte(quoted), &want), parse(`{"s":`+quoted+`}`)
		if (err == nil) != (r.Err == nil) || err == nil && string(r.Fields[0].Bytes) != want {
			t.Fatalf("%s gives %s, %v; want %q, %v", quoted, show(r), r.Err, want, err)
		}
	}
}

func TestEnvelopes(t *testing.T) {
	const row = `{"type":"struct","field":"after","fields":[{"field":"a","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},` +
		`{"field":"b","type":"struct","name":"io.debezium.data.VariableScaleDecimal"}]}`
	const values = `{"a":"78o=","b":{"scale":1,"value":"Dw=="},"label":"x"}`
	for value, want := range map[string]string{
		`{"schema":` + row + `,"payload":` + values + `}`: "x a=-41.5 b=1.5",
		`{"schema":{"type":"struct","fields":[` + row + `]},"payload":{"before":null,"after":` + values + `,"op":"u","source":{}}}`: "x a=-41.5 b=1.5",
		`{"before":{"a":1},"after":{"a":2,"label":"x"},"op":"u","ts_ms":5}`:                                                         "x a=2",
		`{"after":"{\"a\":2}","op":"c","source":{"db":"d"}}`:                                                                        " a=2",
		`{"schema":"v1","payload":{"a":1}}`:                                                                                         ` schema="v1" payload.a=1`,
		`{"op":"add","after":3,"source":"web"}`:                                                                                     ` op="add" after=3 source="web"`,
	} {
		if r := parse(value); r.Err != nil || r.Label+" "+show(r) != want {
			t.Errorf("%.60s gives %s %s, %v; want %s", value, r.Label, show(r), r.Err, want)
		}
	}
	if r := parse(`{"before":{"a":1},"after":null,"op":"d","ts_ms":5}`, Header{HeaderLabel, []byte("x")}); !r.IsDeletion() {
		t.Errorf("a deletion gives %v", r.Err)
	}
}

func TestVerdicts(t *testing.T) {
	for value, want := range map[string]bool{
		`{"id":1,"label":"a"}`: true, `{"id":"x","retract":true}`: true, `{"id":1,"label":"a","x":null}`: false,
		`{"id":1,"label":null}`: false, `{"id":null,"label":"a"}`: false, `{"id":1,"retract":false}`: false, `{"id":1,"label":"a","retract":true}`: false,
		`{"id":1,"label":"a","retract":false}`: true, `{"id":1,"label":"a","retract":null}`: true, `{"id":1,"label":"a","retract":"no"}`: false,
	} {
		if parse(value).IsVerdict() != want {
			t.Errorf("%s: want %v", value, want)
		}
	}
}

func FuzzScanFloat32(f *testing.F) {
	for _, seed := range []string{"-0.035354465246200562", "1.5", "0.00000123456789012345", "3.25e-05", "1.", "-", "9.9999999999999999999999999", "0.0", "1.2\xff3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		padded := []byte(text + strings.Repeat(",", 40))
		got, n := scanFloat32(padded)
		if want, length := scanAnyFloat32(padded); n != length || got != want && got != math.Nextafter32(want, got) {
			t.Errorf("%q gives %v and %d, want %v and %d", text, got, n, want, length)
		}
	})
}

func TestABatchLetsGoOfEarlierMessages(t *testing.T) {
	var batch Batch
	earlier := []byte(`{"a":1,"b":["x","y"],"c":2,"id":7,"label":"a long enough name"}`)
	alive := weak.Make(&earlier[0])
	batch.Parse([]Message{{Value: earlier}, {Value: earlier}}, "label")
	batch.Parse([]Message{{Value: []byte(`{"a":1}`)}}, "label")
	if runtime.GC(); alive.Value() != nil {
		t.Error("an earlier message is still held")
	}
	runtime.KeepAlive(&batch)
}
