package picture

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"html"
	"net/url"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/output"
)

var vtkTypes = map[elem.Type]struct{ legacy, xml string }{
	elem.Bool: {"unsigned_char", "UInt8"},
	elem.Int8: {"signed_char", "Int8"}, elem.Uint8: {"unsigned_char", "UInt8"},
	elem.Int16: {"short", "Int16"}, elem.Uint16: {"unsigned_short", "UInt16"},
	elem.Int32: {"int", "Int32"}, elem.Uint32: {"unsigned_int", "UInt32"},
	elem.Int64: {"vtktypeint64", "Int64"}, elem.Uint64: {"vtktypeuint64", "UInt64"},
	elem.Float32: {"float", "Float32"}, elem.Float64: {"double", "Float64"},
}

// CheckVolume returns an error unless VTK can hold an array of this shape.
func CheckVolume(shape []int) error {
	if len(shape) > 3 || box.Of(shape...).Empty() {
		return fmt.Errorf("VTK needs an array of 1 to 3 dimensions with some cells, not one of shape %v", shape)
	}
	return nil
}

// points returns the extents in VTK's order, where x is the array's last axis.
func points(a *dist.Array) (x, y, z int) {
	n := [3]int{1, 1, 1}
	for d := range a.Dims {
		n[a.Dims-1-d] = a.Len(d)
	}
	return n[0], n[1], n[2]
}

// VTK writes an array as the named field of a .vtk file, VTK's legacy format.
func VTK(out *output.File, name string, a *dist.Array) error {
	if err := CheckVolume(a.Shape()); err != nil {
		return out.Errorf("%w", err)
	}
	x, y, z := points(a)
	header := fmt.Sprintf(`# vtk DataFile Version 3.0
Yonder array
BINARY
DATASET STRUCTURED_POINTS
DIMENSIONS %d %d %d
ORIGIN 0 0 0
SPACING 1 1 1
POINT_DATA %d
SCALARS %s %s 1
LOOKUP_TABLE default
`, x, y, z, x*y*z, url.PathEscape(cmp.Or(name, "values")), vtkTypes[a.Type].legacy)
	return out.WriteArray(header, a, true, "\n")
}

// VTI writes an array as the named field of a .vti file, VTK's XML image format.
func VTI(out *output.File, name string, a *dist.Array) error {
	if err := CheckVolume(a.Shape()); err != nil {
		return out.Errorf("%w", err)
	}
	x, y, z := points(a)
	header := fmt.Appendf(nil, `<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">
<ImageData WholeExtent="%[1]s" Origin="0 0 0" Spacing="1 1 1">
<Piece Extent="%[1]s">
<PointData Scalars="%[2]s">
<DataArray type="%[3]s" Name="%[2]s" format="appended" offset="0"/>
</PointData>
</Piece>
</ImageData>
<AppendedData encoding="raw">
_`, fmt.Sprintf("0 %d 0 %d 0 %d", x-1, y-1, z-1), html.EscapeString(cmp.Or(name, "values")), vtkTypes[a.Type].xml)
	header = binary.LittleEndian.AppendUint64(header, uint64(x*y*z*a.Type.Size()))
	return out.WriteArray(string(header), a, false, "\n</AppendedData>\n</VTKFile>\n")
}
