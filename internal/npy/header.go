package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
)

const (
	magic = "\x93NUMPY"
	// longestHeader leaves room to recognise a structured type with many fields.
	longestHeader = 1 << 20
)

var codes = map[elem.Type]string{
	elem.Bool: "b1", elem.Float32: "f4", elem.Float64: "f8",
	elem.Int8: "i1", elem.Int16: "i2", elem.Int32: "i4", elem.Int64: "i8",
	elem.Uint8: "u1", elem.Uint16: "u2", elem.Uint32: "u4", elem.Uint64: "u8",
}

// header returns what precedes little-endian cells in row-major order.
func header(t elem.Type, shape []int) string {
	order, extents := "<", strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if t.Size() == 1 {
		order = "|"
	}
	if len(shape) == 1 {
		extents += ","
	}
	const alignment, preamble = 64, len(magic) + 4
	text := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, codes[t], extents)
	text += strings.Repeat(" ", -(preamble+len(text)+1)&(alignment-1)) + "\n"
	return string(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))) + text
}

// describe reads the header of a file of the given size.
func describe(file io.ReaderAt, size int64) (*File, error) {
	text, end, err := readHeader(file, size)
	if err != nil {
		return nil, err
	}
	f, err := parse(text)
	if err != nil {
		return nil, err
	}
	f.format.Offset = end
	need := int64(f.Type.Size())
	for _, n := range f.Shape {
		need *= int64(n)
	}
	if size-end < need {
		return nil, fmt.Errorf("it is truncated: %s of shape %v needs %d bytes after the header, and there are %d", f.Type, f.Shape, need, size-end)
	}
	return f, nil
}

func readHeader(file io.ReaderAt, size int64) (text string, end int64, err error) {
	errTruncated := errors.New("it is truncated inside its header")
	var preamble [len(magic) + 6]byte
	n, err := file.ReadAt(preamble[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", 0, err
	}
	switch start := string(preamble[:min(n, len(magic))]); {
	case n == 0:
		return "", 0, errors.New("it is empty, not a .npy file")
	case strings.HasPrefix(start, "PK\x03\x04"):
		return "", 0, errors.New("it is a zip archive such as .npz, not a .npy file; unzip it, or save one array with numpy.save")
	case start[0] == 0x80:
		return "", 0, errors.New("it is pickled, not a .npy file; save the array with numpy.save")
	case !strings.HasPrefix(magic, start):
		return "", 0, errors.New("it is not a .npy file; save the array with numpy.save")
	case n < len(preamble):
		return "", 0, errTruncated
	}
	var start, length int64
	switch major, minor := preamble[6], preamble[7]; {
	case major == 1 && minor == 0:
		start, length = 10, int64(binary.LittleEndian.Uint16(preamble[8:]))
	case (major == 2 || major == 3) && minor == 0:
		start, length = 12, int64(binary.LittleEndian.Uint32(preamble[8:]))
	default:
		return "", 0, fmt.Errorf("it is in version %d.%d of the .npy format; want 1.0, 2.0 or 3.0", major, minor)
	}
	if length > longestHeader {
		return "", 0, fmt.Errorf("its header claims %d bytes, more than the limit of %d", length, longestHeader)
	}
	if start+length > size {
		return "", 0, errTruncated
	}
	raw := make([]byte, length)
	if n, err := file.ReadAt(raw, start); n < len(raw) {
		return "", 0, err
	}
	if bytes.HasSuffix(raw, []byte("\r")) {
		return "", 0, errors.New("its line ends have been changed; copy it again as binary, not as text")
	}
	return string(raw), start + length, nil
}

// A header is a Python dictionary whose values are a string, a bool and a tuple.
var (
	entry      = regexp.MustCompile(`^u?(?:'(\w+)'|"(\w+)")\s*:\s*(u?'[^']*'|u?"[^"]*"|True|False|\([\s\d,L-]*\))\s*(?:,\s*|$)`)
	structured = regexp.MustCompile(`['"]descr['"]\s*:\s*[\[({]`)
)

func parse(text string) (*File, error) {
	text = strings.Trim(text, " \t\r\n\x00")
	if structured.MatchString(text) {
		return nil, errors.New("it holds a structured array; save one field at a time")
	}
	malformed := fmt.Errorf("its header is malformed: %.100q", text)
	rest, opened := strings.CutPrefix(text, "{")
	rest, closed := strings.CutSuffix(rest, "}")
	if !opened || !closed {
		return nil, malformed
	}
	values := map[string]string{}
	for rest = strings.TrimSpace(rest); rest != "" && len(values) < 3; {
		m := entry.FindStringSubmatch(rest)
		if m == nil {
			return nil, malformed
		}
		values[m[1]+m[2]], rest = strings.TrimPrefix(m[3], "u"), rest[len(m[0]):]
	}
	descr, order := values["descr"], values["fortran_order"]
	shape, ok := parseTuple(values["shape"])
	if rest != "" || !ok || strings.IndexAny(descr, `'"`) != 0 || order != "True" && order != "False" {
		return nil, malformed
	}
	f := &File{Shape: shape, format: dist.Format{ColumnMajor: order == "True"}}
	if err := f.setType(descr[1 : len(descr)-1]); err != nil {
		return nil, err
	}
	return f, dist.CheckShape(shape)
}

func parseTuple(text string) (numbers []int, ok bool) {
	const mostAxes = 64 // NumPy's own limit
	if text, ok = strings.CutPrefix(text, "("); !ok || strings.Count(text, ",") > mostAxes {
		return nil, false
	}
	for text = strings.TrimSpace(strings.TrimSuffix(text, ")")); text != ""; {
		var item string
		item, text, _ = strings.Cut(text, ",")
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(item), "L")) // Python 2 wrote 3L
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, n)
	}
	return numbers, true
}

var unsupported = map[byte]string{
	'f': "extended-precision floats", 'c': "complex numbers", 'U': "text", 'S': "byte strings",
	'V': "raw bytes", 'M': "dates", 'm': "time spans",
}

func (f *File) setType(descr string) error {
	code := strings.TrimLeft(descr, "<>|=")
	f.format.BigEndian = strings.HasPrefix(descr, ">") || !strings.HasPrefix(descr, "<") && dist.HostIsBigEndian()
	for t, known := range codes {
		if code == known {
			f.Type = t
			return nil
		}
	}
	what := "an unknown type"
	switch {
	case code == "":
	case code[0] == 'O':
		return errors.New("it holds pickled Python objects; convert them to numbers with astype before saving")
	case code == "f2":
		what = "float16"
	case unsupported[code[0]] != "":
		what = unsupported[code[0]]
	}
	return fmt.Errorf("it holds %s (dtype %.20q), which is not supported; want bool, an integer type, float32 or float64", what, descr)
}
