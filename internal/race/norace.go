//go:build !race

package race

// Enabled reports whether this is a race build.
const Enabled = false

// Disable does nothing in this build.
func Disable() {}

// Enable does nothing in this build.
func Enable() {}

// Release does nothing in this build.
func Release[T any](*T) {}

// Replace does nothing in this build.
func Replace[T any](*T) {}

// Acquire does nothing in this build.
func Acquire[T any](*T) {}

// Read does nothing in this build.
func Read([]byte) {}

// Write does nothing in this build.
func Write([]byte) {}

// Reports returns zero in this build.
func Reports() int { return 0 }
