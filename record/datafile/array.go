package datafile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sketchd/sketchd/record"
)

// array is an NPY or IDX file, read one row of its first axis at a time.
type array struct {
	in    io.Reader
	shape []int
	kind  byte // NumPy's letter: b, i, u, f, S or U
	width int  // bytes an element
	order binary.ByteOrder
	row   []byte
}

var idxTypes = map[byte]string{0x08: ">u1", 0x09: ">i1", 0x0b: ">i2", 0x0c: ">i4", 0x0d: ">f4", 0x0e: ">f8"}

func isArray(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\x93NUMPY")) || len(start) >= 4 && start[0] == 0 && start[1] == 0 && idxTypes[start[2]] != ""
}

func openArray(in *bufio.Reader) (*array, error) {
	start, _ := in.Peek(8)
	if !isArray(start) {
		return nil, errors.New("not an NPY or IDX file")
	}
	readHeader := readNPYHeader
	if start[0] == 0 {
		readHeader = readIDXHeader
	}
	elementType, shape, byColumn, err := readHeader(in)
	if err != nil {
		return nil, fmt.Errorf("broken array header: %w", err)
	}
	a := &array{in: in, shape: shape}
	if !a.setType(elementType) {
		return nil, fmt.Errorf("elements of type %q are not read: save the array as float32, integers or fixed-width strings", elementType)
	}
	if len(shape) == 0 || shape[0] < 0 {
		return nil, errors.New("the array has no rows")
	}
	rowBytes := a.width
	for _, n := range shape[1:] {
		if n <= 0 || n > record.MaxBytes/rowBytes {
			return nil, fmt.Errorf("an array of shape %v: a row must have 1 to %d bytes", shape, record.MaxBytes)
		}
		rowBytes *= n
	}
	a.row = make([]byte, rowBytes)
	if byColumn && len(shape) > 1 {
		err = a.transpose()
	}
	return a, err
}

func readIDXHeader(in io.Reader) (elementType string, shape []int, byColumn bool, err error) {
	var magic [4]byte
	if _, err := io.ReadFull(in, magic[:]); err != nil {
		return "", nil, false, err
	}
	sizes := make([]int32, magic[3])
	err = binary.Read(in, binary.BigEndian, sizes)
	for _, n := range sizes {
		shape = append(shape, int(n))
	}
	return idxTypes[magic[2]], shape, false, err
}

var npyHeader = regexp.MustCompile(`'descr':\s*'([^']*)',\s*'fortran_order':\s*(True|False),\s*'shape':\s*\(([\d, ]*)\)`)

func readNPYHeader(in io.Reader) (elementType string, shape []int, byColumn bool, err error) {
	var start [10]byte // the magic, the version and the header's length
	if _, err := io.ReadFull(in, start[:]); err != nil {
		return "", nil, false, err
	}
	header := make([]byte, int(binary.LittleEndian.Uint16(start[8:])))
	if start[6] > 1 { // the length has two more bytes, which are 0 for any plain array
		header = append(header, 0, 0)
	}
	if _, err := io.ReadFull(in, header); err != nil {
		return "", nil, false, err
	}
	parts := npyHeader.FindStringSubmatch(string(header))
	if parts == nil {
		return "", nil, false, errors.New("it does not describe a plain array")
	}
	err = json.Unmarshal([]byte("["+strings.TrimRight(parts[3], ", ")+"]"), &shape)
	return parts[1], shape, parts[2] == "True", err
}

func (a *array) setType(name string) (ok bool) {
	if len(name) < 3 {
		return false
	}
	a.kind, a.order = name[1], binary.LittleEndian
	if name[0] == '>' {
		a.order = binary.BigEndian
	}
	a.width, _ = strconv.Atoi(name[2:])
	if a.isText() {
		ok = a.width > 0 && a.width <= record.MaxBytes/4
		if a.kind == 'U' {
			a.width *= 4
		}
		return ok
	}
	return slices.Contains([]string{"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"}, name[1:])
}

func (a *array) isText() bool { return a.kind == 'U' || a.kind == 'S' }

// transpose loads a table that was saved column by column, as arrays from pandas are.
func (a *array) transpose() error {
	columns, err := io.ReadAll(a.in)
	if err != nil {
		return err
	}
	if len(a.shape) != 2 || len(columns)/len(a.row) != a.shape[0] {
		return errors.New("an array in Fortran order must be a whole table: save numpy.ascontiguousarray of it")
	}
	rows := make([]byte, 0, len(columns))
	for i := range a.shape[0] {
		for j := range a.shape[1] {
			rows = append(rows, columns[(j*a.shape[0]+i)*a.width:][:a.width]...)
		}
	}
	a.in = bytes.NewReader(rows)
	return nil
}

func (a *array) next() error {
	if _, err := io.ReadFull(a.in, a.row); err != nil {
		return fmt.Errorf("the array ends before its %d rows: %w", a.shape[0], err)
	}
	return nil
}

func (a *array) rowLength() int { return len(a.row) / a.width }

// number returns element i of the current row.
func (a *array) number(i int) float64 {
	var bits uint64
	switch element := a.row[i*a.width:]; a.width {
	case 1:
		bits = uint64(element[0])
	case 2:
		bits = uint64(a.order.Uint16(element))
	case 4:
		bits = uint64(a.order.Uint32(element))
	default:
		bits = a.order.Uint64(element)
	}
	switch unused := 64 - 8*a.width; {
	case a.kind == 'i':
		return float64(int64(bits<<unused) >> unused)
	case a.kind != 'f':
		return float64(bits)
	case a.width == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// text returns the current row, of one element, as a string. NaN gives none.
func (a *array) text() string {
	switch a.kind {
	case 'S':
		return strings.TrimRight(string(a.row), "\x00")
	case 'U':
		var runes []rune
		for unit := range slices.Chunk(a.row, 4) {
			runes = append(runes, rune(a.order.Uint32(unit)))
		}
		return strings.TrimRight(string(runes), "\x00")
	}
	return strings.TrimPrefix(strconv.FormatFloat(a.number(0), 'f', -1, 64), "NaN")
}
