package dist

import "github.com/yonder-hpc/yonder/internal/view"

// A localMove is a copy within a rank, or two that run as one.
//
// The two ends of a periodic row are copied to each other's ghosts. Done apart,
// those copies would each pull the same cache lines from memory, for every row.
type localMove struct {
	move
	twin *move
}

func addLocal(moves []localMove, m move) []localMove {
	if n := len(moves); n > 0 && moves[n-1].twin == nil && areTwins(&moves[n-1].move, &m) {
		moves[n-1].twin = &m
		return moves
	}
	return append(moves, localMove{move: m})
}

// areTwins reports whether two moves have short rows, and differ only in their
// offsets within one memory.
func areTwins(a, b *move) bool {
	v := &a.dst
	for _, other := range [...]*view.View{&a.src, &b.dst, &b.src} {
		if &other.Bytes[0] != &v.Bytes[0] || other.Shape != v.Shape || other.Strides != v.Strides {
			return false
		}
	}
	return v.Dims > 1 && v.Strides[v.Dims-1] == v.Elem && v.Shape[v.Dims-1]*v.Elem < cacheLine
}

func (m *localMove) run() {
	switch {
	case m.twin == nil:
		view.Copy(&m.dst, &m.src)
	case m.dst.Elem == 1:
		runTwins[uint8](m)
	case m.dst.Elem == 2:
		runTwins[uint16](m)
	case m.dst.Elem == 4:
		runTwins[uint32](m)
	default:
		runTwins[uint64](m)
	}
}

// Columns are prefetched so many rows ahead, as columns_amd64.s knows.
const rowsAhead = 64

func runTwins[T any](m *localMove) {
	v, size := &m.dst, view.SizeOf[T]()
	shape, strides := [4]int{1, 1, 1, 1}, [4]int{}
	copy(shape[4-v.Dims:], v.Shape[:v.Dims])
	copy(strides[4-v.Dims:], v.Strides[:v.Dims])
	cells, rows, stride := view.As[T](v.Bytes), shape[2], strides[2]/size
	// Each cell of a row takes a pass, over few enough rows that they stay in cache.
	const rowsAtOnce = 256
	left := shape[0] * shape[1] * rows
	for i := range shape[0] {
		for j := range shape[1] {
			for row := 0; row < rows; row += rowsAtOnce {
				n := min(rowsAtOnce, rows-row)
				left -= n
				for k := range shape[3] {
					at, span := cells[(i*strides[0]+j*strides[1])/size+row*stride+k:], (n-1)*stride+1
					dst, src := at[m.dst.Offset/size:][:span], at[m.src.Offset/size:][:span]
					twinDst, twinSrc := at[m.twin.dst.Offset/size:][:span], at[m.twin.src.Offset/size:][:span]
					// After the last rows come ghosts, whose lines a prefetch would take from their sender.
					if k > 0 || left < rowsAhead || !copyColumnsAhead(dst, src, twinDst, twinSrc, stride) {
						copyColumns(dst, src, twinDst, twinSrc, stride)
					}
				}
			}
		}
	}
}

// copyColumns copies every stride-th cell from src to dst, and likewise for the twins.
//
//go:noinline
func copyColumns[T any](dst, src, twinDst, twinSrc []T, stride int) {
	src, twinDst, twinSrc = src[:len(dst)], twinDst[:len(dst)], twinSrc[:len(dst)]
	for i := uint(0); i < uint(len(dst)); i += uint(stride) {
		dst[i], twinDst[i] = src[i], twinSrc[i]
	}
}
