package oracle

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

func array[T any](shape []int, data ...T) Value {
	bytes, err := binary.Append(nil, binary.NativeEndian, data)
	if err != nil {
		panic(err)
	}
	return Value{elem.Of[T](), shape, bytes}
}

func vector[T any](data ...T) Value { return array([]int{len(data)}, data...) }
func scalar[T any](x T) Value       { return array(nil, x) }

// marked returns a job whose exact sum is the statements after /*L*/ and each /*U*/.
func marked(source string, args ...Value) Job {
	job := Job{Source: []byte(source), Function: "F", Args: args}
	if at := strings.Index(source, "/*L*/"); at >= 0 {
		job.ExactSums = []ExactSum{{Loop: at + 5}}
		for _, m := range regexp.MustCompile(`/\*U\*/`).FindAllStringIndex(source, -1) {
			job.ExactSums[0].Updates = append(job.ExactSums[0].Updates, m[1])
		}
	}
	return job
}

func TestRun(t *testing.T) {
	testenv.Program(t, "go")
	const sum = "package k\nfunc F[T](a []T, s T) T {\n/*L*/for _, x := range a { /*U*/s += x }\nreturn s }"
	sum64, sum32 := strings.NewReplacer("[T]", "", "T", "float64").Replace(sum), strings.NewReplacer("[T]", "", "T", "float32").Replace(sum)
	cancelling, zero, minusZero := vector(1e16, 1, -1e16, 1), scalar(0.0), math.Copysign(0, -1)
	twice := marked("package k\nfunc F(a, b []int8) { a[0]++; b[0]++ }", vector[int8](1), Value{})
	twice.Same = map[int]int{1: 0}
	cases := map[string]struct {
		job           Job
		args, results []Value
		panics        string
	}{
		"exact":         {job: marked(sum64, cancelling, zero), results: []Value{scalar(2.0)}},
		"no overflow":   {job: marked(sum64, vector(1e308, -1e308, -1e308, 5e-324), scalar(1e308)), results: []Value{scalar(5e-324)}},
		"minus zero":    {job: marked(sum64, vector(minusZero), scalar(minusZero)), results: []Value{scalar(minusZero)}},
		"infinities":    {job: marked(sum64, vector(math.Inf(1), math.Inf(-1)), zero), results: []Value{scalar(math.NaN())}},
		"one rounding":  {job: marked(sum32, vector[float32](0x1p-24, 0x1p-100), scalar[float32](1)), results: []Value{scalar[float32](1 + 0x1p-23)}},
		"passed twice":  {job: twice, args: []Value{vector[int8](3), vector[int8](3)}},
		"panic":         {job: marked("package k\nfunc F(a []int8) int8 { a[0] = 7; return a[1] }", vector[int8](1)), args: []Value{vector[int8](7)}, panics: "index out of range [1]"},
		"empty":         {job: marked("package k\nfunc F(a [][]bool) {}", array[bool]([]int{0, 3})), args: []Value{array[bool]([]int{0, 3})}},
		"rows replaced": {job: marked("package k\nfunc F(a [][][2]int8) { a[0], a[1] = a[1], a[0] }", array[int8]([]int{2, 1, 2}, 1, 2, 3, 4)), args: []Value{array[int8]([]int{2, 1, 2}, 3, 4, 1, 2)}},
		"every form, and a way out": {job: marked(`package k
			func Add(x float64) float64 { return x }
			func End() {}
			func F(a []float64) (s float64) {
			outer:
				for {
				inner:
					/*L*/for i := 0; ; i++ {
						if i == len(a) { break outer }
						/*U*/s = s + Add(a[i]) -
							1e30
						/*U*/s = 1e30 + s
						/*U*/s++
						/*U*/s -= 0.5
						continue inner
					}
				}
				return
			}`, cancelling), results: []Value{scalar(4.0)}},
		"ordinary outside the loop": {job: marked(`package k
			func add(s *float64, x float64) { /*U*/*s += x }
			func F(a []float64) (in, out float64) {
				/*L*/for _, x := range a { add(&in, x) }
				for _, x := range a { add(&out, x) }
				return
			}`, cancelling), results: []Value{scalar(2.0), scalar(1.0)}},
		"as people save it": {job: marked(strings.ReplaceAll("\ufeff"+`//go:build ignore

			package main
			import ("fmt"; "math")
			type real float32
			type P struct { k real; w [2]int }
			func Abs(x real) real { return real(math.Abs(float64(x))) }
			func main() { panic("never") }
			func F(p P) (s real, q P) {
				fmt.Println("noise")
				/*L*/for range p.w[1] { /*U*/s += Abs(p.k) }
				return s, p
			} // no final line break`, "\n", "\r\n"), scalar[float32](-2), scalar[int64](4), scalar[int64](3)),
			results: []Value{scalar[float32](6), scalar[float32](-2), scalar[int64](4), scalar[int64](3)}},
	}
	var names []string
	var jobs []Job
	for name, c := range cases {
		names, jobs = append(names, name), append(jobs, c.job)
	}
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	outcomes, err := Run(t.Context(), jobs)
	if err != nil {
		t.Fatal(err)
	}
	for i, o := range outcomes {
		c := cases[names[i]]
		if c.args == nil {
			c.args = c.job.Args
		}
		got, want := append(o.Args, o.Results...), append(c.args, c.results...)
		if len(got) != len(want) || !strings.Contains(o.Panic, c.panics) || (o.Panic == "") != (c.panics == "") {
			t.Fatalf("%s: got %+v", names[i], o)
		}
		for k := range got {
			if d := Diff(got[k], want[k]); d != "" {
				t.Errorf("%s: value %d: %s", names[i], k, d)
			}
		}
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind %v", left)
	}
}

func TestErrors(t *testing.T) {
	testenv.Program(t, "go")
	for want, job := range map[string]Job{
		"job0.go:3:8: undefined: x":           marked("package k\nfunc F() int {\nreturn x }"),
		`no function "F); println("`:          {Source: []byte("package k\nfunc F() {}"), Function: "F); println("},
		"shape [1] does not fit type []int8":  marked("package k\nfunc F(a []int8) {}", vector(1.0)),
		"no for statement starts at offset":   marked("package k\nfunc F(s float64) { /*L*/F(s); /*U*/s++ }"),
		"no statement that adds":              marked("package k\nfunc F(s float64) { /*L*/for { /*U*/s = 1 - s } }"),
		"0 bytes are not int8 of shape [2 2]": marked("package k\nfunc F() {}", array[int8]([]int{2, 2})),
	} {
		if _, err := Run(t.Context(), []Job{job}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	endless := []Job{marked("package k\nfunc F() { for {} }")}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := Run(ctx, endless); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the deadline: got %v", err)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := Run(t.Context(), endless); !errors.Is(err, ErrNoGo) {
		t.Errorf("without Go: got %v", err)
	}
}

func TestNeverFuses(t *testing.T) {
	goCommand := testenv.Program(t, "go")
	dir := t.TempDir()
	source := "package k\nfunc F(a, b, c float64, x, y, z float32) (float64, float64, float32) { return a*b + c, a - b*c, x*y - z }"
	if err := os.WriteFile(filepath.Join(dir, "k.go"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	fused := regexp.MustCompile(`\tV?FN?M(ADD|SUB)`)
	for _, arch := range []string{"arm64", "amd64", "ppc64le", "riscv64", "s390x"} {
		for flags, want := range map[string]bool{"-gcflags=": true, neverFuse: false} {
			cmd := exec.Command(goCommand, "build", flags+" -S", "k.go")
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "GOAMD64=v3")
			if out, err := cmd.CombinedOutput(); err != nil || fused.Match(out) != want {
				t.Errorf("%s with %s: %v, want fused = %v in\n%s", arch, flags, err, want, out)
			}
		}
	}
}

func TestDiff(t *testing.T) {
	for want, pair := range map[string][2]Value{
		"":                          {scalar(math.NaN()), scalar(math.Float64frombits(0xfff8000000000123))},
		"got -0, want 0":            {scalar(math.Copysign(0, -1)), scalar(0.0)},
		"at [1][0]: got 3, want -3": {array[int16]([]int{2, 2}, 1, 2, 3, 4), array[int16]([]int{2, 2}, 1, 2, -3, 5)},
		"got int8 of shape [1], want int8 of shape []": {vector[int8](1), scalar[int8](1)},
	} {
		if got := Diff(pair[0], pair[1]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
