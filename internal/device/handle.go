package device

// A Handle is the underlying type of a public one, so that packages of this
// module can reach what it wraps while users cannot.
type Handle[T any] struct{ inner *T }

// Wrap returns the handle of inner.
func Wrap[T any](inner *T) *Handle[T] { return &Handle[T]{inner} }

// Unwrap returns what Wrap was given, or nil for a nil or zero handle.
func (h *Handle[T]) Unwrap() *T {
	if h == nil {
		return nil
	}
	return h.inner
}
