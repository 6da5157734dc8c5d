package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/hamba/avro/v2"

	"github.com/sketchd/sketchd/record"
)

var avroLimits = avro.Config{MaxByteSliceSize: record.MaxBytes}.Freeze()

func compileAvro(schemas []schema) (_ decoder, err error) {
	var parsed avro.Schema
	named := new(avro.SchemaCache)
	for _, s := range schemas {
		if parsed, err = avro.ParseWithCache(s.Schema, "", named); err != nil {
			return nil, err
		}
	}
	return func(payload []byte) (any, error) {
		d := avroValue{Reader: avro.NewReader(nil, 0, avro.WithReaderConfig(avroLimits)).Reset(payload), budget: maxValues, size: len(payload)}
		value := d.read(parsed, 0)
		if d.Error != nil {
			return nil, fmt.Errorf("broken Avro: %w", d.Error)
		}
		return value, nil
	}, nil
}

// avroValue walks a schema over the library's reader. Its generic decoder would wrap the branches of unions in
// maps, and would trust the counts and the depth that a value claims.
type avroValue struct {
	*avro.Reader
	budget, size int
}

func (d *avroValue) fail(cause string) any {
	if d.Error == nil {
		d.Error = errors.New(cause)
	}
	return nil
}

func (d *avroValue) read(schema avro.Schema, depth int) any {
	if d.budget--; d.budget < 0 || depth > 2*record.MaxDepth || d.Error != nil {
		return d.fail("it has too many values, or nests too deeply")
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		return d.read(s.Schema(), depth)
	case *avro.UnionSchema:
		if branch := d.ReadLong(); branch >= 0 && branch < int64(len(s.Types())) {
			return d.read(s.Types()[branch], depth+1)
		}
		return d.fail("a union has no such branch")
	case *avro.EnumSchema:
		if symbol, ok := s.Symbol(int(d.ReadInt())); ok {
			return symbol
		}
		return d.fail("an enum has no such symbol")
	case *avro.RecordSchema:
		return d.record(s, depth)
	case *avro.ArraySchema:
		items := []any{}
		d.blocks(func() { items = append(items, d.read(s.Items(), depth+1)) })
		return items
	case *avro.MapSchema:
		values := map[string]any{}
		d.blocks(func() {
			key := string(d.bytes(int(d.ReadLong())))
			values[key] = d.read(s.Values(), depth+1)
		})
		return values
	case *avro.FixedSchema:
		return logical(d.bytes(s.Size()), s.Logical())
	case *avro.PrimitiveSchema:
		return d.primitive(s)
	}
	return nil
}

func (d *avroValue) record(s *avro.RecordSchema, depth int) any {
	fields := map[string]any{}
	for _, field := range s.Fields() {
		fields[field.Name()] = d.read(field.Type(), depth+1)
	}
	if digits, ok := fields["value"].([]byte); ok && s.FullName() == record.VariableScaleDecimal {
		scale, _ := fields["scale"].(int64)
		return record.Decimal(digits, int(scale))
	}
	return fields
}

func (d *avroValue) blocks(readItem func()) {
	for count, _ := d.ReadBlockHeader(); count > 0 && d.Error == nil; count, _ = d.ReadBlockHeader() {
		for ; count > 0 && d.Error == nil; count-- {
			readItem()
		}
	}
}

func (d *avroValue) bytes(n int) []byte {
	if n < 0 || n > d.size {
		d.fail("a length is impossible")
		return nil
	}
	b := make([]byte, n)
	d.Read(b)
	return b
}

func (d *avroValue) primitive(s *avro.PrimitiveSchema) any {
	switch s.Type() {
	case avro.Boolean:
		return d.ReadBool()
	case avro.Int, avro.Long:
		return d.ReadLong()
	case avro.Float:
		return float(d.ReadFloat())
	case avro.Double:
		return number(d.ReadDouble())
	case avro.String:
		return string(d.bytes(int(d.ReadLong())))
	case avro.Bytes:
		return logical(d.bytes(int(d.ReadLong())), s.Logical())
	default:
		return nil
	}
}

func logical(b []byte, kind avro.LogicalSchema) any {
	if decimal, ok := kind.(*avro.DecimalLogicalSchema); ok {
		return record.Decimal(b, decimal.Scale())
	}
	return b
}

// float keeps 0.1 from becoming 0.10000000149.
func float(v float32) any {
	if number(float64(v)) == nil {
		return nil
	}
	return json.Number(strconv.FormatFloat(float64(v), 'g', -1, 32))
}
