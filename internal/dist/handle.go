package dist

// A Handle is embedded in a public array type, so that packages of this module
// can reach the Array behind it while users cannot.
type Handle struct {
	array *Array
	// blocked says that the array's indices are the ones that its users see.
	blocked bool
}

// NewHandle returns the handle of an array, which kernels accept only if it is
// distributed in blocks.
func NewHandle(a *Array, blocked bool) Handle { return Handle{a, blocked} }

func (h *Handle) handle() *Handle { return h }

// Behind returns what NewHandle was given, if x embeds a Handle, and else nil.
func Behind(x any) (a *Array, blocked bool) {
	if holder, ok := x.(interface{ handle() *Handle }); ok {
		return holder.handle().array, holder.handle().blocked
	}
	return nil, false
}

// Attach makes x, which embeds a Handle, a handle of a.
func Attach(x any, a *Array) {
	*x.(interface{ handle() *Handle }).handle() = NewHandle(a, a.Blocked())
}
