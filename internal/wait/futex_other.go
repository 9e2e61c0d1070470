//go:build !linux

package wait

import "sync/atomic"

// Only Linux has ranks that are processes, and so shared bells.

func sleepShared(*atomic.Uint32, uint32) {}
func wakeShared(*atomic.Uint32)          {}
func yieldProcess()                      {}
