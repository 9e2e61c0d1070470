//go:build !amd64 || race

package wait

import "sync/atomic"

// Publish stores value after all earlier loads and stores.
func Publish(word *uint64, value uint64) { atomic.StoreUint64(word, value) }
