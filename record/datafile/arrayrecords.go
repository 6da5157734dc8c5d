package datafile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sketchd/sketchd/record"
)

// readArray gives one message a row: a PNG if rows have two or three axes, else a float32 vector.
func readArray(path string, in *bufio.Reader, out emit) error {
	data, err := openArray(in)
	if err != nil {
		return err
	}
	if data.isText() {
		return errors.New("the array holds strings: name the file of images or vectors, not that of labels")
	}
	labelsPath := labelsBeside(path)
	if labelsPath == "" {
		return emitRows(data, nil, out)
	}
	return withContent(labelsPath, nil, func(in *bufio.Reader) error {
		labels, err := openArray(in)
		if err != nil {
			return fmt.Errorf("%s: %w", labelsPath, err)
		}
		if labels.shape[0] != data.shape[0] || labels.rowLength() != 1 {
			return fmt.Errorf("%s has shape %v, not one label for each of %d rows", labelsPath, labels.shape, data.shape[0])
		}
		return emitRows(data, labels, out)
	})
}

var (
	dataWord = regexp.MustCompile(`(^|[-_.])(images|features|embeddings|vectors|data|[xX])([-_.])`)
	idxRank  = regexp.MustCompile(`idx\d`)
)

// labelsBeside finds train-labels-idx1-ubyte for train-images-idx3-ubyte, y_train.npy for X_train.npy,
// and a.labels.npy or a_labels.npy for a.npy, gzipped or not.
func labelsBeside(path string) string {
	folder, name := filepath.Split(strings.TrimSuffix(path, ".gz"))
	var candidates []string
	for _, separator := range []string{".", "_", "-"} {
		candidates = append(candidates, strings.TrimSuffix(name, ".npy")+separator+"labels.npy")
	}
	if dataWord.MatchString(name) {
		for _, word := range []string{"labels", "y", "Y"} {
			candidates = append(candidates, dataWord.ReplaceAllString(idxRank.ReplaceAllString(name, "idx1"), "${1}"+word+"${3}"))
		}
	}
	for _, candidate := range candidates {
		for _, suffix := range []string{"", ".gz"} {
			if _, err := os.Stat(folder + candidate + suffix); err == nil {
				return folder + candidate + suffix
			}
		}
	}
	return ""
}

func emitRows(data, labels *array, out emit) error {
	encoder := png.Encoder{CompressionLevel: png.NoCompression, BufferPool: new(record.PNGBuffer)}
	for i := range data.shape[0] {
		if err := data.next(); err != nil {
			return err
		}
		var m record.Message
		if labels != nil {
			if err := labels.next(); err != nil {
				return fmt.Errorf("labels: %w", err)
			}
			m.Headers = labelHeader(labels.text())
		}
		if picture := data.picture(); picture != nil {
			var file bytes.Buffer
			if err := encoder.Encode(&file, picture); err != nil {
				return err
			}
			m.Value = file.Bytes()
		} else {
			m.Headers = append(m.Headers, record.Header{Key: record.HeaderContentType, Value: []byte(record.ContentTypeFloat32)})
			m.Value = make([]byte, 0, 4*data.rowLength())
			for j := range data.rowLength() {
				m.Value = binary.LittleEndian.AppendUint32(m.Value, math.Float32bits(float32(data.number(j))))
			}
		}
		if err := out(m, i+1); err != nil {
			return err
		}
	}
	return nil
}

// picture returns the current row as an image if it is bytes shaped H×W, H×W×C or C×H×W.
func (a *array) picture() image.Image {
	shape := a.shape[1:]
	if a.kind != 'u' || a.width != 1 || len(shape) < 2 || len(shape) > 3 {
		return nil
	}
	height, width, channels, pixelStep, channelStep := shape[0], shape[1], 1, 1, 0
	switch {
	case len(shape) == 2:
	case shape[2] == 1 || shape[2] == 3 || shape[2] == 4:
		channels, pixelStep, channelStep = shape[2], shape[2], 1
	case shape[0] == 1 || shape[0] == 3:
		height, width, channels, channelStep = shape[1], shape[2], shape[0], shape[1]*shape[2]
	default:
		return nil
	}
	bounds := image.Rect(0, 0, width, height)
	if channels == 1 {
		return &image.Gray{Pix: a.row, Stride: width, Rect: bounds}
	}
	picture := &image.NRGBA{Pix: bytes.Repeat([]byte{255}, 4*width*height), Stride: 4 * width, Rect: bounds}
	for i := range width * height {
		for c := range channels {
			picture.Pix[4*i+c] = a.row[i*pixelStep+c*channelStep]
		}
	}
	return picture
}
