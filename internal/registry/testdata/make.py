"""Writes fixtures.json with confluent-kafka's own serializers and its in-memory registry.

pip install 'confluent-kafka[avro,protobuf,json,schemaregistry]' && python make.py > fixtures.json
"""

import base64
import json
from decimal import Decimal

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent.types import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, wrappers_pb2

registry = SchemaRegistryClient.new_client({"url": "mock://"})
ROW = {
    "type": "record",
    "name": "Row",
    "fields": [
        {"name": "amount", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}]},
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["CARD", "CASH"]}},
        {"name": "label", "type": ["null", "string"]},
        {"name": "shop", "type": ["null", {"type": "record", "name": "S", "fields": [{"name": "n", "type": "int"}]}]},
        {"name": "v", "type": {"type": "array", "items": "float"}},
    ],
}
CHANGE = {
    "type": "record",
    "name": "Envelope",
    "fields": [
        {"name": "before", "type": ["null", ROW]},
        {"name": "after", "type": ["null", "Row"]},
        {"name": "op", "type": "string"},
        {"name": "ts_ms", "type": ["null", "long"]},
    ],
}
SHOP = 'name:"shop.proto" syntax:"proto3" message_type{name:"Shop" field{name:"n" number:1 type:TYPE_INT64}}'
ORDER = f"""
name:"order.proto" syntax:"proto3"
dependency:["shop.proto", "{decimal_pb2.DESCRIPTOR.name}", "{wrappers_pb2.DESCRIPTOR.name}"]
enum_type{{name:"Kind" value{{name:"CASH" number:0}}}}
message_type{{name:"Other"}}
message_type{{name:"Outer" nested_type{{name:"Row"
  field{{name:"amount" number:1 type:TYPE_MESSAGE type_name:".confluent.type.Decimal"}}
  field{{name:"kind" number:2 type:TYPE_ENUM type_name:".Kind"}}
  field{{name:"label" number:3 type:TYPE_MESSAGE type_name:".google.protobuf.StringValue"}}
  field{{name:"shop" number:4 type:TYPE_MESSAGE type_name:".Shop"}}
  field{{name:"v" number:5 type:TYPE_FLOAT label:LABEL_REPEATED}}}}}}
"""

pool = descriptor_pool.Default()
for text in (SHOP, ORDER):
    pool.AddSerializedFile(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()).SerializeToString())
Row = message_factory.GetMessageClass(pool.FindMessageTypeByName("Outer.Row"))
row = {"amount": Decimal("-41.50"), "kind": "CASH", "label": "fraud", "shop": {"n": 0}, "v": [0.1, 2.0]}
message = Row(amount={"value": (-4150).to_bytes(2, signed=True), "scale": 2}, label={"value": "fraud"}, shop={}, v=[0.1, 2])
settings = {"subject.name.strategy.type": "TOPIC"}
cases = {
    "avro": (AvroSerializer(registry, json.dumps(ROW), conf=settings), row),
    "debezium": (AvroSerializer(registry, json.dumps(CHANGE), conf=settings), {"before": None, "after": row, "op": "c", "ts_ms": 1}),
    "json": (JSONSerializer('{"title":"Row","type":"object"}', registry, conf=settings), {**row, "amount": -41.5}),
    "protobuf": (ProtobufSerializer(Row, registry, conf=settings), message),
}
values = {name: write(value, SerializationContext(name, MessageField.VALUE)) for name, (write, value) in cases.items()}
paths = {}
for subject in registry.get_subjects():
    found = registry.get_latest_version(subject)
    for path in (f"/schemas/ids/{found.schema_id}", f"/subjects/{subject}/versions/{found.version}"):
        paths[path] = found.schema.to_dict()
print(json.dumps({"values": {k: base64.b64encode(v).decode() for k, v in values.items()}, "paths": paths}, indent=1))
