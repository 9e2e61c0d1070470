//go:build !amd64 || race

package simd

// Add leaves all the work to its caller, and returns zero.
func Add[T any](_, _, _, _ []T) (done int) { return 0 }
