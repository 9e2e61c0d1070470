// Downscale shrinks PNG images to a quarter of their width and height, and lays
// them out four to a row. Rank 0 holds the images, and every rank's workers
// fetch a few rows at a time.
//
//	downscale [-o OUT.png] [-method NAME] [IN.png ...]
//
// With no images it makes up sixteen. The output has 8 bits a channel.
package main

import (
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/offload"
)

type settings struct {
	out, method string
	workers     offload.Options
}

func main() {
	var s settings
	flag.StringVar(&s.out, "o", "", "a PNG file for the result")
	flag.StringVar(&s.method, "method", "double", fmt.Sprint("how rows are fetched: one of ", slices.Sorted(maps.Keys(methods))))
	flag.IntVar(&s.workers.Workers, "workers", 2, "workers on each rank")
	flag.Parse()
	yonder.Main(func(r *yonder.Rank) error { return run(r, flag.Args(), s) })
}

func run(r *yonder.Rank, paths []string, s settings) error {
	m, known := methods[s.method]
	if !known {
		return fmt.Errorf("-method is %q; it must be one of %v", s.method, slices.Sorted(maps.Keys(methods)))
	}
	var images []*image.RGBA
	if r.ID() == 0 {
		var err error
		if images, err = load(paths); err != nil {
			return err
		}
	}
	mosaic := downscale(r, images, m, s.workers)
	alone := r.Split(r.ID(), 0)
	if r.ID() != 0 {
		return nil
	}
	if err := check(mosaic, images); err != nil {
		return err
	}
	fmt.Printf("%d images make a mosaic of %d×%d, checked\n", len(images), mosaic.Rect.Dx(), mosaic.Rect.Dy())
	if s.out == "" {
		return nil
	}
	return offload.WriteFile(alone, s.out, func(f io.WriterAt) error { return png.Encode(io.NewOffsetWriter(f, 0), mosaic) })
}

func load(paths []string) (images []*image.RGBA, err error) {
	for _, path := range paths {
		img, err := decode(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		images = append(images, img)
	}
	for b := 0; len(paths) == 0 && b < 16; b++ {
		img := image.NewRGBA(image.Rect(0, 0, 1024, 768))
		for i := range 1024 * 768 {
			x, y := i%1024, i/1024
			img.SetRGBA(x, y, color.RGBA{uint8(x * (b + 1) / 4), uint8(x ^ y), uint8((x*x + y*y) >> (4 + b/2)), 255})
		}
		images = append(images, img)
	}
	return images, nil
}

const mostPixels = 1 << 28

func decode(path string) (*image.RGBA, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	config, err := png.DecodeConfig(io.NewSectionReader(f, 0, 1<<62))
	if err != nil {
		return nil, err
	}
	if config.Width > mostPixels/config.Height {
		return nil, fmt.Errorf("it is %d×%d, and the limit is %d pixels", config.Width, config.Height, mostPixels)
	}
	decoded, err := png.Decode(f)
	if err != nil {
		return nil, err
	}
	img := image.NewRGBA(decoded.Bounds())
	draw.Draw(img, img.Rect, decoded, image.Point{}, draw.Src)
	return img, nil
}

func quarter(img *image.RGBA) image.Point { return img.Rect.Size().Add(image.Pt(3, 3)).Div(4) }

// at repeats the last row and column beyond the image.
func at(img *image.RGBA, x, y int) pixel {
	return pixel(img.Pix[img.PixOffset(min(x, img.Rect.Dx()-1), min(y, img.Rect.Dy()-1)):])
}

// layout returns where each image goes, in cells that fit the largest, and the mosaic's size.
func layout(images []*image.RGBA) (corners []image.Point, size image.Point) {
	var cell image.Point
	for _, img := range images {
		cell = image.Pt(max(cell.X, quarter(img).X), max(cell.Y, quarter(img).Y))
	}
	for b := range images {
		corners = append(corners, image.Pt(b%4*cell.X, b/4*cell.Y))
	}
	return corners, image.Pt(min(len(images), 4)*cell.X, (len(images)+3)/4*cell.Y)
}

// downscale is collective. Only rank 0 has images, and gets a mosaic that is not empty.
func downscale(r *yonder.Rank, images []*image.RGBA, m method, config offload.Options) *image.RGBA {
	corners, size := layout(images)
	total := 0
	for _, img := range images {
		total += 16 * quarter(img).X * quarter(img).Y
	}
	sources, mosaic := yonder.Alloc[pixel](r, total), yonder.Alloc[pixel](r, size.X*size.Y)
	var jobs []job
	padded := sources.Local()[:0]
	for b, img := range images {
		small, first := quarter(img), len(padded)
		for y := range 4 * small.Y {
			for x := range 4 * small.X {
				padded = append(padded, at(img, x, y))
			}
		}
		for y := 0; y < small.Y; y += jobHeight {
			for x := 0; x < small.X; x += jobWidth {
				jobs = append(jobs, job{
					from: first + 16*y*small.X + 4*x, fromPitch: 4 * small.X,
					to: (corners[b].Y+y)*size.X + corners[b].X + x, toPitch: size.X,
					width: min(jobWidth, small.X-x), height: min(jobHeight, small.Y-y),
				})
			}
		}
	}
	count := []int{len(jobs)}
	yonder.Broadcast(r, count, 0)
	jobs = append(jobs, make([]job, count[0]-len(jobs))...)
	yonder.Broadcast(r, jobs, 0)

	workers := offload.Start(r, config, func(w *offload.Worker) error {
		return serve(w, m, jobs, dma.Remote(mosaic, 0), dma.Remote(sources, 0))
	})
	deal(workers, r.ID(), r.Size(), len(jobs))
	r.Barrier()
	result := image.NewRGBA(image.Rectangle{Max: size})
	for i, p := range mosaic.Local() {
		copy(result.Pix[4*i:], p[:])
	}
	return result
}

// deal hands out jobs next, next+step and so on, a batch to each worker that is ready for one.
func deal(workers *offload.Group, next, step, jobs int) {
	stopped := make([]bool, workers.Size())
	give := func(id int) {
		for i := 0; i < batch && !stopped[id]; i++ {
			if stopped[id] = next >= jobs; stopped[id] {
				workers.Inbox(id).Send(0)
			} else {
				workers.Inbox(id).Send(uint64(next + 1))
				next += step
			}
		}
	}
	for id := range stopped {
		give(id)
	}
	for _, id, ok := workers.RecvAny(); ok; _, id, ok = workers.RecvAny() {
		give(id)
	}
	workers.Wait()
}

// check recomputes the mosaic straight from the images.
func check(mosaic *image.RGBA, images []*image.RGBA) error {
	corners, _ := layout(images)
	for b, img := range images {
		for i := range quarter(img).X * quarter(img).Y {
			x, y := i%quarter(img).X, i/quarter(img).X
			var block [16]pixel
			for j := range block {
				block[j] = at(img, 4*x+j%4, 4*y+j/4)
			}
			var want [1]pixel
			shrink(want[:], block[:])
			if got := at(mosaic, corners[b].X+x, corners[b].Y+y); got != want[0] {
				return fmt.Errorf("image %d at (%d, %d) became %v, not %v", b, x, y, got, want[0])
			}
		}
	}
	return nil
}
