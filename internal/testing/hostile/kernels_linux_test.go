package hostile

// This file is both compiled by Go and run as a kernel, so it imports nothing.

type number interface {
	float32 | float64 | uint8 | int16
}

// An index is one of several forms of a counter, with two constants.
type index struct{ Form, A, B int }

const forms = 18

func (x index) of(i, n int, table []int) int {
	switch x.Form {
	case 1:
		return i + x.A
	case 2:
		return x.A*i + x.B
	case 3:
		return (i + x.A) % x.B
	case 4:
		return (i + x.A) % n
	case 5:
		return ((x.B*i+x.A)%n + n) % n
	case 6:
		return min(max(i+x.A, 0), n-1+x.B)
	case 7:
		return (i + x.A) / x.B
	case 8:
		return n - 1 - i + x.A
	case 9:
		return table[i]
	case 10:
		return x.A
	case 11:
		return i&x.A ^ x.B
	case 12:
		return int(int8(i+x.A)) - x.B
	case 13:
		return int(uint32(i*x.A + x.B))
	case 14:
		return i << x.A >> x.B
	case 15:
		return int(uint(i*i+x.A) % uint(n))
	case 16:
		if table[i]&1 == 0 {
			return i + x.A
		}
		return i + x.B
	case 17:
		return i + x.A - x.B
	}
	return i
}

// A plan says which loop to run, and how it indexes.
type plan struct {
	Loop, Guard      int
	Z, Y, X          index
	From, Past, Step int // of the last counter; Past counts from the row's end
}

const (
	gather = iota
	scatter
	extreme
	search
	sweeps
	product
	parts
	loops
)

const (
	unguarded = iota
	inBounds
	byData // lanes that it turns off may have any index
	guards
)

func allows[T number](p plan, a [][][]T, z, y, x int, cell T) bool {
	switch p.Guard {
	case inBounds:
		return z >= 0 && z < len(a) && y >= 0 && y < len(a[z]) && x >= 0 && x < len(a[z][y])
	case byData:
		return cell > 0
	}
	return true
}

func sweep[T number](out, in [][][]T, table []int, p plan) (found T) {
	for k := range out {
		for i := range out[k] {
			for j := p.From; j < len(out[k][i])+p.Past; j += p.Step {
				z, y, x := p.Z.of(k, len(in), table), p.Y.of(i, len(in[0]), table), p.X.of(j, len(in[0][0]), table)
				if !allows(p, in, z, y, x, out[k][i][j]) {
					continue
				}
				switch p.Loop {
				case scatter:
					in[z][y][x] = out[k][i][j]
				case extreme:
					found = max(found, in[z][y][x])
				default:
					out[k][i][j] = in[z][y][x] + 1
				}
			}
		}
	}
	return found
}

func firstAbove[T number](row []T, table []int, p plan) int {
	for j := p.From; j < len(row)+p.Past; j += p.Step {
		if row[p.X.of(j, len(row), table)] > 6 {
			return j
		}
	}
	return -1
}

func multiply[T number](out, in [][]T, table []int, p plan) {
	for i := range out {
		for j := p.From; j < len(out[i])+p.Past; j++ {
			var sum T
			for k := range in {
				sum += in[0][p.Y.of(k, len(in[0]), table)] * in[k][p.X.of(j, len(in[0]), table)]
			}
			out[i][j] = sum
		}
	}
}

func run[T number](out, in [][][]T, table []int, p plan) int {
	switch p.Loop {
	case search:
		return firstAbove(in[len(in)-1][len(in[0])-1], table, p)
	case sweeps:
		for range 4 {
			sweep(out, in, table, p)
			out, in = in, out
		}
	case product:
		multiply(out[len(out)-1], in[len(in)-1], table, p)
	case parts:
		for k := range out {
			for i := range out[k] {
				copy(out[k][i][p.From:], in[k][p.Y.of(i, len(in[k]), table)][p.X.A:len(in[k][0])+p.Past])
			}
		}
	default:
		return int(sweep(out, in, table, p))
	}
	return 0
}
