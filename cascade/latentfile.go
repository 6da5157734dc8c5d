package cascade

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/envelope"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/npclv/latent"
)

// LatentFile is the form of a file with a latent-variable model.
var LatentFile = envelope.Format{Magic: "SKETCHDL", Version: 1, Name: "latent-variable model"}

// EncodeLatent returns the file for a model and the spec that it was trained under.
func EncodeLatent(spec *features.Spec, model *latent.Model) []byte {
	encoded := spec.Encode()
	return LatentFile.Seal(model.Append(append(binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)))
}

// DecodeLatent reads what EncodeLatent wrote.
func DecodeLatent(file []byte) (*features.Spec, *latent.Model, error) {
	body, err := LatentFile.Open(file)
	if err != nil {
		return nil, nil, err
	}
	if len(body) < 4 {
		return nil, nil, envelope.ErrDamaged
	}
	in := bytes.NewBuffer(body[4:])
	spec, err := features.DecodeSpec(in.Next(int(binary.LittleEndian.Uint32(body))))
	if err != nil {
		return nil, nil, err
	}
	model, _, err := latent.Decode(in.Bytes())
	return spec, model, err
}

func checkLatent(m *features.Map, model *latent.Model) error {
	if model != nil && model.Architecture != npclv.LatentArchitecture(m, int(model.Layers)) {
		return fmt.Errorf("the latent-variable model is for records of %d×%d×%d, which the spec does not give", model.Width, model.Height, model.Channels)
	}
	return nil
}
