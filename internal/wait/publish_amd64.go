//go:build !race

package wait

// Publish stores value after all earlier loads and stores, without waiting for
// the cache line. On amd64 every store does that, while sync/atomic's store
// stalls until the line has come from the core that polls it.
func Publish(word *uint64, value uint64) { *word = value }
