package main

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/offload"
)

func noise(seed byte, width, height int) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(img.Pix)
	return img
}

// The cases end in the middle of a batch, leave workers idle, and are wider
// than one transfer of the Cell's could carry.
func TestMethodsAgree(t *testing.T) {
	var sixteen []*image.RGBA
	for b := range byte(16) {
		sixteen = append(sixteen, noise(b, 16, 16))
	}
	for _, c := range []struct {
		images []*image.RGBA
		size   image.Point
		limits *dma.Limits
	}{
		{sixteen, image.Pt(16, 16), dma.Cell()},
		{[]*image.RGBA{noise(1, 2064, 12)}, image.Pt(516, 3), dma.Cell()},
		{[]*image.RGBA{noise(1, 1, 1), noise(2, 9, 137)}, image.Pt(6, 35), nil},
	} {
		for _, m := range methods {
			dmatest.Each(t, 2, func(r *yonder.Rank, options dma.Options) error {
				options.Limits = c.limits
				config := offload.Options{Workers: 3, Queue: options}
				if r.ID() != 0 {
					downscale(r, nil, m, config)
					return nil
				}
				mosaic := downscale(r, c.images, m, config)
				if mosaic.Rect.Max != c.size {
					t.Errorf("the mosaic is %v, want %v", mosaic.Rect.Max, c.size)
				}
				return check(mosaic, c.images)
			})
		}
	}
}

func TestFileToFile(t *testing.T) {
	in, out := filepath.Join(t.TempDir(), "in.png"), filepath.Join(t.TempDir(), "out.png")
	// The columns average to 1, 1, 100 and 1, rounding up; their mean of 25.75 rounds down.
	gray := &image.Gray{Pix: []byte{1, 0, 100, 1, 0, 0, 100, 1, 0, 0, 100, 1, 0, 1, 100, 1}, Stride: 4, Rect: image.Rect(0, 0, 4, 4)}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, gray); err != nil {
		t.Fatal(err)
	}
	convert := func(contents []byte) error {
		if err := os.WriteFile(in, contents, 0o600); err != nil {
			return err
		}
		return yonder.Run(t.Context(), 3, func(r *yonder.Rank) error { return run(r, []string{in}, settings{out: out, method: "list"}) })
	}
	if err := convert(encoded.Bytes()); err != nil {
		t.Fatal(err)
	}
	dmatest.Says(t, convert(encoded.Bytes()[:40]), "cannot read", "in.png")
	if img, err := decode(out); err != nil || !bytes.Equal(img.Pix, []byte{25, 25, 25, 255}) {
		t.Errorf("got %v, %v", img, err)
	}
}
