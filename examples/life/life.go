// Package life plays Conway's Game of Life on a torus.
//
//	yonder run examples/life/life.go Soup cells=240x360 seed=1 generations=200 -o out=life.png
package life

// Life advances cells, which are 1 where alive and 0 elsewhere.
func Life(cells, next [][]uint8, generations int) (out [][]uint8, population int) {
	h, w := len(cells), len(cells[0])
	for range generations {
		for y := range h {
			above, row, below := cells[(y+h-1)%h], cells[y], cells[(y+1)%h]
			for x := range w {
				left, right := (x+w-1)%w, (x+1)%w
				neighbours := above[left] + above[x] + above[right] +
					row[left] + row[right] +
					below[left] + below[x] + below[right]
				switch neighbours {
				case 2:
					next[y][x] = row[x]
				case 3:
					next[y][x] = 1
				default:
					next[y][x] = 0
				}
			}
		}
		cells, next = next, cells
	}
	for _, row := range cells {
		for _, cell := range row {
			if cell == 1 {
				population++
			}
		}
	}
	return cells, population
}

// Soup starts Life with about a third of the cells alive.
func Soup(cells, next [][]uint8, seed uint32, generations int) (out [][]uint8, population int) {
	for y := range cells {
		for x := range cells[y] {
			if scramble(scramble(seed+uint32(y))+uint32(x)) < 1<<32/3 {
				cells[y][x] = 1
			}
		}
	}
	return Life(cells, next, generations)
}

// scramble stands in for a random generator, whose state would tie each cell to the one before.
func scramble(v uint32) uint32 {
	for range 3 {
		v *= 0x9e3779b1
		v ^= v >> 15
	}
	return v
}
