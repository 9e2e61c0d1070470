//go:build !race

package core

func (e *endpoint) order() {}
