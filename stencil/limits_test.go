package stencil_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/stencil"
)

func TestSourcePastALimitIsRefused(t *testing.T) {
	var doubling strings.Builder
	for i := range 20 {
		fmt.Fprintf(&doubling, "func f%d(p *int) { f%d(p); f%[2]d(p) }\n", i, i+1)
	}
	for want, source := range map[string]string{
		"longer than the limit":   "func F() {}" + strings.Repeat(" ", 1<<20),
		"limit of 1000 levels":    "func F() int { return " + strings.Repeat("(", 1001) + "1" + strings.Repeat(")", 1001) + " }",
		"more than 65536 values":  "func F() { var a [300][300]int; _ = a }",
		"limit of 4096 functions": doubling.String() + "func f20(*int) {}\nfunc F() { f0(new(int)) }",
		"import only":             `import "os"; func F() { os.Exit(1) }`,
	} {
		if _, err := stencil.Compile("k.go", []byte("package k\n"+source), "F"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
