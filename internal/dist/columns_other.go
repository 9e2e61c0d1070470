//go:build !amd64 || race

package dist

func copyColumnsAhead[T any](_, _, _, _ []T, _ int) bool { return false }
