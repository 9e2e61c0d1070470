// Package hostile tests that no index makes generated code leave its arrays.
package hostile
