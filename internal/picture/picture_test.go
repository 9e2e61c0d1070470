package picture

import (
	"bytes"
	"encoding/xml"
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/grid"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/output"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

// written returns the file that write makes of an array, which must not depend on the ranks.
func written[T grid.Element](t *testing.T, shape []int, cells []T, write func(*output.File, *dist.Array) error) (file []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	for _, ranks := range []int{1, 3} {
		ranktest.Delayed(t, ranks, 1, func(r *yonder.Rank) error {
			a := grid.New[T](r, shape...)
			a.Scatter(cells, 0)
			d, _ := dist.Behind(a)
			return output.Write(d.Team, path, func(out *output.File) error { return write(out, d) })
		})
		data, err := os.ReadFile(path)
		if err != nil || file != nil && !bytes.Equal(data, file) {
			t.Fatalf("%d ranks wrote another file (%v)", ranks, err)
		}
		file = data
	}
	return file
}

func drawn[T grid.Element](t *testing.T, height, width int, cells []T) *image.Paletted {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(written(t, []int{height, width}, cells, PNG)))
	if err != nil {
		t.Fatal(err)
	}
	return img.(*image.Paletted)
}

func TestShades(t *testing.T) {
	nan, inf, most := math.NaN(), math.Inf(1), math.MaxFloat64
	for _, c := range []struct {
		cells []float64
		want  []uint8
	}{
		{[]float64{10, 11, 12, nan, -inf, inf}, []uint8{0, 127, 254, 255, 0, 254}},
		{[]float64{7, 7, 7, 7, 7, 7}, []uint8{127, 127, 127, 127, 127, 127}},
		{[]float64{nan, nan, inf, nan, nan, -inf}, []uint8{255, 255, 254, 255, 255, 0}},
		{[]float64{-1, 0, 2, 0, 0, 0}, []uint8{64, 127, 254, 127, 127, 127}},
		{[]float64{-most, 0, most, 0, 0, 0}, []uint8{0, 127, 254, 127, 127, 127}},
		{[]float64{0, 5e-324, 0, 0, 0, 0}, []uint8{0, 254, 0, 0, 0, 0}},
	} {
		if img := drawn(t, 2, 3, c.cells); !slices.Equal(img.Pix, c.want) || img.Rect.Dx() != 3 {
			t.Errorf("%v gave shades %v in %v, want %v", c.cells, img.Pix, img.Rect, c.want)
		}
	}
	img := drawn(t, 1, 2, []bool{false, true})
	grey := func(x int) uint8 { return color.GrayModel.Convert(img.At(x, 0)).(color.Gray).Y }
	if grey(0) > 5 || grey(1) < 250 {
		t.Errorf("false and true are %v and %v, not black and white", img.At(0, 0), img.At(1, 0))
	}
}

func TestLargeArraysAreSubsampled(t *testing.T) {
	const height, width = 40, longestPNGSide + 3
	cells := make([]uint8, height*width)
	for i := range cells {
		cells[i] = uint8(i % 255)
	}
	img := drawn(t, height, width, cells)
	if img.Rect != image.Rect(0, 0, width/2+1, height/2) {
		t.Fatalf("the bounds are %v", img.Rect)
	}
	for i, shade := range img.Pix {
		if y, x := i/img.Stride, i%img.Stride; shade != cells[2*y*width+2*x] {
			t.Fatalf("pixel (%d, %d) has shade %d", x, y, shade)
		}
	}
}

func TestFramesShareOneScale(t *testing.T) {
	film, err := gif.DecodeAll(bytes.NewReader(written(t, []int{1, 3}, []float32{0, 100, float32(math.NaN())},
		func(out *output.File, a *dist.Array) error {
			var m Animation
			g := new(grid.Array[float32])
			dist.Attach(g, a)
			for _, next := range [][]float32{{50, 50, 50}, {0, 254, 100}, {0, 0, 0}} {
				if err := m.Add(a); err != nil {
					return err
				}
				g.Scatter(next, 0)
			}
			return m.GIF(out)
		})))
	if err != nil {
		t.Fatal(err)
	}
	var got []uint8
	for _, frame := range film.Image {
		got = append(got, frame.Pix...)
	}
	if want := []uint8{0, 100, 255, 50, 50, 50, 0, 254, 100}; !slices.Equal(got, want) {
		t.Errorf("got shades %v, want %v", got, want)
	}
}

func TestVTK(t *testing.T) {
	const name = `a "b" <c>`
	shape, cells := []int{3, 1, 2}, []int16{1, 2, 3, 4, 5, 6}
	legacy := string(written(t, shape, cells, func(out *output.File, a *dist.Array) error { return VTK(out, name, a) }))
	if !strings.Contains(legacy, "\nDIMENSIONS 2 1 3\n") ||
		!strings.HasSuffix(legacy, "SCALARS a%20%22b%22%20%3Cc%3E short 1\nLOOKUP_TABLE default\n\x00\x01\x00\x02\x00\x03\x00\x04\x00\x05\x00\x06\n") {
		t.Errorf("got %q", legacy)
	}

	file := string(written(t, shape, cells, func(out *output.File, a *dist.Array) error { return VTI(out, name, a) }))
	markup, tail, found := strings.Cut(file, "_\x0c\x00\x00\x00\x00\x00\x00\x00\x01\x00\x02\x00\x03\x00\x04\x00\x05\x00\x06\x00")
	var piece struct {
		Piece struct {
			Extent string `xml:",attr"`
			Array  struct {
				Name string `xml:",attr"`
			} `xml:"PointData>DataArray"`
		} `xml:"ImageData>Piece"`
	}
	if err := xml.Unmarshal([]byte(markup+tail), &piece); !found || err != nil || piece.Piece.Extent != "0 1 0 0 0 2" || piece.Piece.Array.Name != name {
		t.Errorf("got %q (%v)", file, err)
	}
}

func TestShapesThatCannotBeShown(t *testing.T) {
	for _, err := range []error{CheckImage([]int{4}), CheckImage([]int{4, 0}), CheckImage([]int{2, 2, 2}), CheckVolume([]int{1, 2, 3, 4}), CheckVolume([]int{0})} {
		if err == nil {
			t.Error("a bad shape was accepted")
		}
	}
}
