package record

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
)

// ErrDeletion marks a change event that deletes a row. Like a tombstone, it is neither learned nor answered.
var ErrDeletion = errors.New("the change event deletes its row")

// members is a set of top-level names that give an envelope away.
type members uint8

const (
	hasSchema members = 1 << iota
	hasPayload
	hasOp
	hasAfter
	hasSource
)

func memberOf(name []byte) members {
	switch string(name) {
	case "schema":
		return hasSchema
	case "payload":
		return hasPayload
	case "op":
		return hasOp
	case "after", "before":
		return hasAfter
	case "source", "ts_ms":
		return hasSource
	}
	return 0
}

// connectSchema is a schema as Kafka Connect's JSON converter writes it.
type connectSchema struct {
	Type, Name, Field string
	Fields            []connectSchema
	Items, Values     *connectSchema
	Parameters        map[string]string
}

// unwrap returns the row in a Kafka Connect or Debezium envelope, or nil if the value is no envelope.
func unwrap(value []byte, seen members, count int) (row []byte, err error) {
	if seen&(hasSchema|hasPayload) == hasSchema|hasPayload && count == 2 {
		var envelope struct {
			Schema  *connectSchema
			Payload any
		}
		decoder := json.NewDecoder(bytes.NewReader(value))
		if decoder.UseNumber(); decoder.Decode(&envelope) != nil || envelope.Schema != nil && envelope.Schema.Type != "struct" {
			return nil, nil //nolint:nilerr // it is then an ordinary record
		}
		if envelope.Payload == nil {
			return nil, ErrDeletion
		}
		return json.Marshal(envelope.Schema.convert(envelope.Payload))
	}
	var change struct {
		Op    string
		After json.RawMessage
	}
	if seen&(hasOp|hasAfter|hasSource) != hasOp|hasAfter|hasSource || json.Unmarshal(value, &change) != nil {
		return nil, nil //nolint:nilerr // as above
	}
	var document string // as the connector for MongoDB writes it
	switch {
	case change.Op == "d" || change.Op == "t":
		return nil, ErrDeletion
	case change.Op != "c" && change.Op != "r" && change.Op != "u":
		return nil, nil
	case json.Unmarshal(change.After, &document) == nil && document != "":
		return []byte(document), nil
	}
	return change.After, nil
}

// convert turns the decimals in a value into numbers.
func (s *connectSchema) convert(value any) any {
	if s == nil {
		return value
	}
	decimal := func(unscaled any, scale string) any {
		text, isText := unscaled.(string)
		digits, err := base64.StdEncoding.DecodeString(text)
		places, _ := strconv.Atoi(scale)
		if !isText || err != nil {
			return value
		}
		return Decimal(digits, places)
	}
	switch v := value.(type) {
	case string:
		if s.Name == "org.apache.kafka.connect.data.Decimal" {
			return decimal(v, s.Parameters["scale"])
		}
	case []any:
		for i := range v {
			v[i] = s.Items.convert(v[i])
		}
	case map[string]any:
		if scale, _ := v["scale"].(json.Number); s.Name == VariableScaleDecimal {
			return decimal(v["value"], scale.String())
		}
		for name := range v {
			v[name] = s.Values.convert(v[name])
		}
		for i := range s.Fields {
			if field := &s.Fields[i]; v[field.Field] != nil {
				v[field.Field] = field.convert(v[field.Field])
			}
		}
	}
	return value
}

// VariableScaleDecimal names Debezium's struct of a value and a scale.
const VariableScaleDecimal = "io.debezium.data.VariableScaleDecimal"

// Decimal returns the number whose digits are a big-endian two's complement integer, over 10^scale.
func Decimal(digits []byte, scale int) json.Number {
	const longest = 256 // past this, it is beyond float64 anyway
	if len(digits) > longest {
		return "1e999"
	}
	n := new(big.Int).SetBytes(digits)
	if len(digits) > 0 && digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	if scale == 0 {
		return json.Number(n.String())
	}
	return json.Number(n.String() + "e" + strconv.Itoa(-scale))
}
