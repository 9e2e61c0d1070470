//go:build !race

package dist

import "github.com/yonder-hpc/yonder/internal/view"

// copyColumnsAhead is copyColumns with prefetching, which Go cannot express. It
// reports whether it serves cells of this size. The slices have one length.
func copyColumnsAhead[T any](dst, src, twinDst, twinSrc []T, stride int) bool {
	d, s, td, ts := &view.AsBytes(dst)[0], &view.AsBytes(src)[0], &view.AsBytes(twinDst)[0], &view.AsBytes(twinSrc)[0]
	switch view.SizeOf[T]() {
	case 4:
		copyColumns4(d, s, td, ts, 4*len(dst), 4*stride)
	case 8:
		copyColumns8(d, s, td, ts, 8*len(dst), 8*stride)
	default:
		return false
	}
	return true
}

//go:noescape
func copyColumns4(dst, src, twinDst, twinSrc *byte, length, stride int)

//go:noescape
func copyColumns8(dst, src, twinDst, twinSrc *byte, length, stride int)
