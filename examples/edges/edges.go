// Package edges finds the edges in a grey image: a Gaussian blur, then Sobel's gradient.
//
//	yonder run examples/edges/edges.go Bubbles image=240x360 threshold=12 -o out=edges.png
package edges

import "math"

var (
	binomial = [5]float32{1.0 / 16, 4.0 / 16, 6.0 / 16, 4.0 / 16, 1.0 / 16}
	sobel    = [3][3]float32{{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}}
)

// Edges writes the strength of the gradient to out, or 0 where it is below the
// threshold, and counts the pixels that reach it. Pixels past the border repeat
// the nearest one. across and blurred are scratch space.
func Edges(image, out [][]uint8, across, blurred [][]float32, threshold float32) (count int) {
	height, width := len(image), len(image[0])
	for y := range height {
		for x := range width {
			var sum float32
			for k, w := range binomial {
				sum += w * float32(image[y][clamp(x+k-2, width)])
			}
			across[y][x] = sum
		}
	}
	for y := range height {
		for x := range width {
			var sum float32
			for k, w := range binomial {
				sum += w * across[clamp(y+k-2, height)][x]
			}
			blurred[y][x] = sum
		}
	}
	for y := range height {
		for x := range width {
			var gx, gy float32
			for dy := -1; dy <= 1; dy++ {
				for dx := -1; dx <= 1; dx++ {
					v := blurred[clamp(y+dy, height)][clamp(x+dx, width)]
					gx += sobel[dy+1][dx+1] * v
					gy += sobel[dx+1][dy+1] * v
				}
			}
			if strength := float32(math.Sqrt(float64(gx*gx + gy*gy))); strength >= threshold {
				out[y][x] = uint8(min(strength, 255))
				count++
			} else {
				out[y][x] = 0
			}
		}
	}
	return count
}

func clamp(i, n int) int { return min(max(i, 0), n-1) }

// Bubbles paints overlapping translucent discs, and finds their edges.
func Bubbles(image, out [][]uint8, across, blurred [][]float32, threshold float32) (count int) {
	height, width := len(image), len(image[0])
	for disc := range 24 {
		cy, cx, r := (disc*disc*53+40)%height, (disc*139+30)%width, 12+disc*17%(height/4)
		shade := uint8(disc * 97 % 128)
		for y, row := range image {
			for x := range row {
				if (y-cy)*(y-cy)+(x-cx)*(x-cx) < r*r {
					row[x] = row[x]/2 + shade
				}
			}
		}
	}
	return Edges(image, out, across, blurred, threshold)
}
