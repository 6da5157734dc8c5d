package registry

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/sketchd/sketchd/record"
)

// Serializers do not register the files that every registry knows.
var builtIn = func() (files []*descriptorpb.FileDescriptorProto) {
	for _, text := range []string{
		`name:"confluent/type/decimal.proto" package:"confluent.type" syntax:"proto3" message_type{name:"Decimal"
			field{name:"value" number:1 type:TYPE_BYTES} field{name:"precision" number:2 type:TYPE_UINT32} field{name:"scale" number:3 type:TYPE_INT32}}`,
		`name:"google/type/decimal.proto" package:"google.type" syntax:"proto3" message_type{name:"Decimal" field{name:"value" number:1 type:TYPE_STRING}}`,
	} {
		files = append(files, new(descriptorpb.FileDescriptorProto))
		if err := prototext.Unmarshal([]byte(text), files[len(files)-1]); err != nil {
			panic(err)
		}
	}
	for _, file := range []protoreflect.FileDescriptor{
		durationpb.File_google_protobuf_duration_proto, structpb.File_google_protobuf_struct_proto,
		timestamppb.File_google_protobuf_timestamp_proto, wrapperspb.File_google_protobuf_wrappers_proto,
	} {
		files = append(files, protodesc.ToFileDescriptorProto(file))
	}
	return files
}()

func compileProtobuf(schemas []schema) (decoder, error) {
	const root = "(root)"
	set, packages := new(descriptorpb.FileDescriptorSet), map[string]bool{}
	for _, s := range schemas {
		file := new(descriptorpb.FileDescriptorProto)
		encoded, err := base64.StdEncoding.DecodeString(s.Schema)
		if err != nil || proto.Unmarshal(encoded, file) != nil {
			return nil, fmt.Errorf("%w: it does not give Protobuf schemas in the format serialized", ErrUnavailable)
		}
		file.Name = new(cmp.Or(s.name, root))
		for i, name := range file.GetDependency() { // the Python client has its own path for this one
			file.Dependency[i] = strings.Replace(name, "confluent/types/", "confluent/type/", 1)
		}
		set.File, packages[file.GetName()] = append(set.File, file), true
		for _, message := range file.GetMessageType() {
			packages[file.GetPackage()+"."+message.GetName()] = true
		}
	}
	for _, file := range builtIn {
		if !packages[file.GetName()] && !packages[file.GetPackage()+"."+file.GetMessageType()[0].GetName()] {
			set.File = append(set.File, file)
		}
	}
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(set)
	if err != nil {
		return nil, err
	}
	file, err := files.FindFileByPath(root)
	return func(payload []byte) (any, error) { return readProtobuf(file, payload) }, err
}

// readProtobuf follows the indexes that name the message's type, where none stand for the first type.
func readProtobuf(file protoreflect.FileDescriptor, payload []byte) (any, error) {
	var descriptor protoreflect.MessageDescriptor
	count, n := binary.Varint(payload)
	for types, step := file.Messages(), int64(0); step < max(count, 1); step++ {
		index := int64(0)
		if count > 0 && n > 0 {
			payload = payload[n:]
			index, n = binary.Varint(payload)
		}
		if n <= 0 || index < 0 || index >= int64(types.Len()) {
			return nil, errors.New("broken Protobuf: the schema has no such message")
		}
		descriptor = types.Get(int(index))
		types = descriptor.Messages()
	}
	const largest = 4 << 20 // each byte may take a hundred in memory
	if len(payload) > largest {
		return nil, fmt.Errorf("a Protobuf value of %d bytes; the limit is %d", len(payload), largest)
	}
	message := dynamicpb.NewMessage(descriptor)
	if err := (proto.UnmarshalOptions{AllowPartial: true, RecursionLimit: record.MaxDepth}).Unmarshal(payload[n:], message); err != nil {
		return nil, fmt.Errorf("broken Protobuf: %w", err)
	}
	d := protoValues{budget: maxValues}
	value := d.message(message)
	if d.budget < 0 {
		return nil, errors.New("the Protobuf value has too many values, with its defaults filled in")
	}
	return value, nil
}

// protoValues turns messages into plain values, until its budget is spent.
type protoValues struct{ budget int }

func (d *protoValues) message(m protoreflect.Message) any {
	fields, values := m.Descriptor().Fields(), map[string]any{}
	for i := range fields.Len() {
		field := fields.Get(i)
		switch name, value := string(field.Name()), m.Get(field); {
		case field.HasPresence() && !m.Has(field): // without presence, a zero is a value
		case field.IsList():
			d.budget--
			items := make([]any, value.List().Len())
			for j := range items {
				items[j] = d.value(field, value.List().Get(j))
			}
			values[name] = items
		case field.IsMap():
			d.budget--
			entries := map[string]any{}
			for key, entry := range value.Map().Range {
				entries[key.String()] = d.value(field.MapValue(), entry)
			}
			values[name] = entries
		default:
			values[name] = d.value(field, value)
		}
	}
	return wellKnown(string(m.Descriptor().FullName()), values)
}

// wellKnown gives the value that a wrapper stands for.
func wellKnown(name string, values map[string]any) any {
	if digits, ok := values["value"].([]byte); ok && name == "confluent.type.Decimal" {
		scale, _ := values["scale"].(int32)
		return record.Decimal(digits, int(scale))
	}
	switch {
	case name == "google.protobuf.Timestamp" || name == "google.protobuf.Duration":
		return values["seconds"]
	case name == "google.type.Decimal" || name == "google.protobuf.Struct" || strings.HasPrefix(name, "google.protobuf.") && strings.HasSuffix(name, "Value"):
		for _, only := range values {
			return only
		}
	}
	return values
}

func (d *protoValues) value(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	if d.budget--; d.budget < 0 {
		return nil
	}
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return d.message(v)
	case protoreflect.EnumNumber:
		if field.Enum().FullName() == "google.protobuf.NullValue" {
			return nil
		} else if symbol := field.Enum().Values().ByNumber(v); symbol != nil {
			return symbol.Name()
		}
		return fmt.Sprint("#", v)
	case float32:
		return float(v)
	case float64:
		return number(v)
	default:
		return v
	}
}
