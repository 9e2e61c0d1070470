package life

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/kerneltest"
	"github.com/yonder-hpc/yonder/internal/testing/nested"
)

func TestMatchesGo(t *testing.T) {
	board := func() [][]uint8 { return nested.Zeros[[][]uint8](29, 131) }
	kerneltest.Check(t, "life.go", "Life", nested.Random[[][]uint8](1, 0, 1.5, 29, 131), board(), 9)
	kerneltest.Check(t, "life.go", "Soup", board(), board(), uint32(1), 4)
}
