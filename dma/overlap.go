package dma

import (
	"io/fs"
	"os"
	"reflect"

	"github.com/yonder-hpc/yonder/internal/view"
)

// Overlaps reports whether two buffers share a place, counting the gaps in a
// strided one. It cannot tell that two different readers reach one file, unless
// both have a Stat method as an *os.File does.
func (b Buffer[T]) Overlaps(other Buffer[T]) bool {
	if b.size == 0 || other.size == 0 || b.space != other.space {
		return false
	}
	mine, theirs := b.view(), other.view()
	low, high := mine.Span()
	otherLow, otherHigh := theirs.Span()
	if b.space == view.Host {
		return view.Overlap(b.bytes[low:high], other.bytes[otherLow:otherHigh])
	}
	return low < otherHigh && otherLow < high &&
		b.region == other.region && b.peer == other.peer && b.device == other.device && sameFile(b.file, other.file)
}

func sameFile(a, b any) bool {
	var infos []fs.FileInfo
	for _, f := range []*any{&a, &b} {
		if sink, ok := (*f).(writeOnly); ok {
			*f = sink.WriterAt
		}
		if file, ok := (*f).(interface{ Stat() (fs.FileInfo, error) }); ok {
			if info, err := file.Stat(); err == nil {
				infos = append(infos, info)
			}
		}
	}
	if len(infos) == 2 {
		return os.SameFile(infos[0], infos[1])
	}
	return a == nil || reflect.ValueOf(a).Comparable() && a == b
}
