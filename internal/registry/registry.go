// Package registry turns values in the Confluent wire format into JSON, with schemas from a schema registry.
package registry

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/sketchd/sketchd/record"
)

// ErrUnavailable is the error for a registry that may answer later.
var ErrUnavailable = errors.New("the schema registry is unavailable")

// Registry fetches each schema once. It is safe for concurrent use.
type Registry struct {
	address, user, password string
	client                  *http.Client

	mutex    sync.Mutex
	decoders map[uint32]*known
}

// decoder returns what json.Marshal can write, given the bytes after the schema's id.
type decoder func(payload []byte) (any, error)

// maxValues bounds what one payload decodes to, since a few bytes can stand for many values.
const maxValues = 4 * record.MaxVectorItems

type known struct {
	decode  decoder
	err     error // why the schema cannot be used
	fetched time.Time
}

// New returns a client of the registry at a URL. The transport may be nil.
func New(address, user, password string, transport http.RoundTripper) *Registry {
	return &Registry{
		address: strings.TrimRight(address, "/"), user: user, password: password,
		client: &http.Client{Transport: transport, Timeout: 10 * time.Second}, decoders: map[uint32]*known{},
	}
}

// Decode sets the message's Decoded or its Fault, if it is in the wire format. It returns an error only if it must be
// called again later.
func (r *Registry) Decode(ctx context.Context, m *record.Message) error {
	if !m.HasSchemaID() {
		return nil
	}
	id := binary.BigEndian.Uint32(m.Value[1:])
	decode, err := r.decoder(ctx, id)
	if errors.Is(err, ErrUnavailable) {
		return err
	}
	var value any
	if err == nil {
		value, err = decode(m.Value[5:])
	}
	if err == nil {
		m.Decoded, err = json.Marshal(value)
	}
	if err != nil {
		m.Fault = fmt.Sprintf("schema %d: %.300v", id, err)
	}
	return nil
}

func (r *Registry) decoder(ctx context.Context, id uint32) (decoder, error) {
	const mostSchemas, remembered = 10_000, 10 * time.Second
	if id > math.MaxInt32 { // a registry would refuse the request, as if it were out of order
		return nil, errors.New("no schema registry gives such an id")
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if k := r.decoders[id]; k != nil && (k.err == nil || time.Since(k.fetched) < remembered) {
		return k.decode, k.err
	}
	decode, err := r.compile(ctx, id)
	if len(r.decoders) == mostSchemas {
		clear(r.decoders)
	}
	if !errors.Is(err, ErrUnavailable) {
		r.decoders[id] = &known{decode, err, time.Now()}
	}
	return decode, err
}

type schema struct {
	Schema, SchemaType string
	References         []struct {
		Name, Subject string
		Version       int
	}
	name string // under which it is referred to
}

func (r *Registry) compile(ctx context.Context, id uint32) (decoder, error) {
	schemas, err := r.withReferences(ctx, fmt.Sprint("/schemas/ids/", id), "", map[string]bool{})
	if err != nil {
		return nil, err
	}
	switch kind := cmp.Or(schemas[len(schemas)-1].SchemaType, "AVRO"); kind {
	case "AVRO":
		return compileAvro(schemas)
	case "PROTOBUF":
		return compileProtobuf(schemas)
	case "JSON":
		return func(payload []byte) (any, error) { return json.RawMessage(payload), nil }, nil
	default:
		return nil, fmt.Errorf("schemas of type %.20q are not read", kind)
	}
}

// withReferences returns a schema after all that it refers to.
func (r *Registry) withReferences(ctx context.Context, path, name string, seen map[string]bool) (schemas []schema, err error) {
	const mostReferences = 1000
	if seen[path] || len(seen) > mostReferences {
		return nil, nil
	}
	seen[path] = true
	s, err := r.get(ctx, path)
	for _, reference := range s.References {
		var more []schema
		if more, err = r.withReferences(ctx, fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(reference.Subject), reference.Version), reference.Name, seen); err != nil {
			break
		}
		schemas = append(schemas, more...)
	}
	s.name = name
	return append(schemas, s), err
}

func (r *Registry) get(ctx context.Context, path string) (s schema, err error) {
	// Protobuf schemas then come as descriptors. The other types ignore the format.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address+path+"?format=serialized&deleted=true", nil)
	if err != nil {
		return s, err
	}
	if r.user != "" {
		request.SetBasicAuth(r.user, r.password)
	}
	response, err := r.client.Do(request)
	if err != nil {
		return s, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer response.Body.Close()
	var body struct {
		schema
		Code int `json:"error_code"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, record.MaxBytes)).Decode(&body)
	switch {
	case body.Code/100 == http.StatusNotFound: // the registry's own word, not that of a proxy or a wrong URL
		return s, errors.New("the schema registry does not have it")
	case err != nil || response.StatusCode != http.StatusOK || body.Schema == "":
		return s, fmt.Errorf("%w: it answers %s without a schema; check the schema_registry settings", ErrUnavailable, response.Status)
	}
	return body.schema, nil
}

// number makes a missing value of what JSON cannot write.
func number(v float64) any {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return v
}
