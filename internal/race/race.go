//go:build race

package race

import (
	"runtime"
	"unsafe"
)

// Enabled reports whether this is a race build.
const Enabled = true

// Disable hides this goroutine's synchronisation from the detector, atomics
// included, until Enable. Its loads and stores are still seen.
func Disable() { runtime.RaceDisable() }

// Enable undoes Disable.
func Enable() { runtime.RaceEnable() }

// Release adds all that the caller has done, or is ordered after, to what an
// Acquire of p is ordered after.
func Release[T any](p *T) { runtime.RaceReleaseMerge(unsafe.Pointer(p)) }

// Replace is Release that forgets the earlier releases of p.
func Replace[T any](p *T) { runtime.RaceRelease(unsafe.Pointer(p)) }

// Acquire orders the caller after the releases of p so far.
func Acquire[T any](p *T) { runtime.RaceAcquire(unsafe.Pointer(p)) }

// Read tells the detector that the caller reads b.
func Read(b []byte) { runtime.RaceReadRange(unsafe.Pointer(unsafe.SliceData(b)), len(b)) }

// Write tells the detector that the caller writes b.
func Write(b []byte) { runtime.RaceWriteRange(unsafe.Pointer(unsafe.SliceData(b)), len(b)) }

// Reports returns how many races the detector has reported.
func Reports() int { return runtime.RaceErrors() }
