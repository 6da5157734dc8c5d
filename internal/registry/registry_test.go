package registry

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

// serve returns the values of confluent-kafka's serializers, and a registry with their schemas.
func serve(t testing.TB, password string) (map[string][]byte, *Registry) {
	var fixtures struct {
		Values map[string][]byte
		Paths  map[string]json.RawMessage
	}
	content, err := os.ReadFile("testdata/fixtures.json")
	if err = errors.Join(err, json.Unmarshal(content, &fixtures)); err != nil {
		t.Fatal(err)
	}
	fixtures.Paths["/schemas/ids/100"] = []byte(`{"schema":"{\"type\":\"record\",\"name\":\"L\",\"fields\":[{\"name\":\"next\",\"type\":[\"null\",\"L\"]},` +
		`{\"name\":\"a\",\"type\":{\"type\":\"array\",\"items\":\"null\"}}]}"}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != "secret" {
			http.Error(w, `{"error_code":40101}`, http.StatusUnauthorized)
		} else if body := fixtures.Paths[r.URL.Path]; body == nil {
			http.Error(w, `{"error_code":40403}`, http.StatusNotFound)
		} else {
			fmt.Fprint(w, string(body))
		}
	}))
	t.Cleanup(server.Close)
	return fixtures.Values, New(server.URL+"/", "user", password, nil)
}

func TestEveryFormatGivesTheSameRecord(t *testing.T) {
	values, registry := serve(t, "secret")
	for _, format := range []string{"avro", "debezium", "json", "protobuf"} {
		m := record.Message{Value: values[format]}
		if err := registry.Decode(t.Context(), &m); err != nil {
			t.Fatal(err)
		}
		r := record.Parse(m, "label")
		got := r.Label
		for _, f := range r.Fields {
			got += fmt.Sprintf(" %s=%v", f.Name, []any{f.Number, string(f.Bytes), nil, f.Vector}[f.Kind])
		}
		if got != "fraud amount=-41.5 kind=CASH shop.n=0 v=[0.1 2]" {
			t.Errorf("%s: %s, %v", format, got, r.Err)
		}
	}
}

func TestBadValuesAreFaultsAndABadRegistryIsADelay(t *testing.T) {
	values, registry := serve(t, "secret")
	for value, want := range map[string]string{
		"\x00\x00\x00\x00\x63x":                                 "does not have it",
		string(values["avro"][:12]):                             "broken Avro",
		string(values["protobuf"][:12]):                         "broken Protobuf",
		string(values["protobuf"][:5]) + "\x02\x40":             "no such message",
		"\x00\x00\x00\x00\x64" + strings.Repeat("\x02", 1<<20):  "too deeply",
		"\x00\x00\x00\x00\x64\x00\xfe\xff\xff\xff\xff\xff\x01x": "too many values",
	} {
		if m := (record.Message{Value: []byte(value)}); registry.Decode(t.Context(), &m) != nil || !strings.Contains(m.Fault, want) {
			t.Errorf("%.20q: %q, want %q", value, m.Fault, want)
		}
	}
	_, locked := serve(t, "wrong")
	if m := (record.Message{Value: values["avro"]}); !errors.Is(locked.Decode(t.Context(), &m), ErrUnavailable) || m.Fault != "" {
		t.Errorf("with a wrong password: %q", m.Fault)
	}
	if m := (record.Message{Value: []byte("\x00\xff\xff\xff\xff")}); locked.Decode(t.Context(), &m) != nil || m.Fault == "" {
		t.Error("the registry was asked for an id that it cannot have")
	}
}

func TestProtobufDefaultsCountAsValues(t *testing.T) {
	file := new(descriptorpb.FileDescriptorProto)
	must.Have(0, prototext.Unmarshal([]byte(`syntax:"proto3" message_type{name:"M"
		field{name:"items" number:1 label:LABEL_REPEATED type:TYPE_MESSAGE type_name:".M"} field{name:"n" number:2 type:TYPE_INT32}}`), file))
	decode := must.Have(compileProtobuf([]schema{{Schema: base64.StdEncoding.EncodeToString(must.Have(proto.Marshal(file)))}}))
	for items, fits := range map[int]bool{maxValues / 4: true, maxValues / 2: false} {
		if _, err := decode([]byte("\x00" + strings.Repeat("\x0a\x00", items))); (err == nil) != fits {
			t.Errorf("%d empty messages: %v", items, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	values, registry := serve(f, "secret")
	for _, value := range values {
		f.Add(value[4], value[5:])
	}
	f.Fuzz(func(t *testing.T, id byte, payload []byte) {
		m := record.Message{Value: append([]byte{0, 0, 0, 0, id % 6}, payload...)}
		if err := registry.Decode(t.Context(), &m); err != nil || m.Fault == "" && !json.Valid(m.Decoded) {
			t.Fatalf("%v, %q", err, m.Decoded)
		}
	})
}
