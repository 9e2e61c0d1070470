package main

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/box"
	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
)

// everyParameter takes each kind of argument, and ends soon whatever they are.
const everyParameter = `package k

func F(u, v [][]float64, line []uint8, w [][][2]int32, p struct{ K float32; N [2]int8 }, steps uint64, on bool) (out [][]float64, total float64) {
	for range min(steps, 3) {
		for i := range u {
			for j := range u[i] {
				v[i][j] = u[i][j] + float64(p.K)
				total += v[i][j]
			}
		}
		u, v = v, u
	}
	return u, total
}

func G(a []float64, b [][]float64) int { return len(a) + len(b) }
`

// staysInside reports whether no word of a line can be a path out of the working directory.
func staysInside(line string) bool {
	return !strings.Contains(line, "..") && !strings.ContainsAny(strings.ReplaceAll(line, "sub/", ""), `/\:`)
}

// isCostly reports whether a command line is sound, and asks for much memory, a device or the Go compiler.
func isCostly(args []string) bool {
	cmd := runCommand()
	flags := cmd.Flags()
	if cmd.ParseFlags(args) != nil || flags.NArg() < 2 {
		return false
	}
	c := &call{runFlags: &runFlags{split: flags.Lookup("split").Value.String()}}
	c.ranks, _ = flags.GetInt("ranks")
	threads, _ := flags.GetInt("threads")
	verify, _ := flags.GetBool("verify")
	engine, _ := flags.GetString("engine")
	if c.prepare(flags.Arg(0), flags.Arg(1), flags.Args()[2:]) != nil {
		return false
	}
	costly := verify || strings.HasPrefix(engine, "opencl") || strings.HasPrefix(engine, "cuda") || c.ranks > 8 && c.ranks <= 1024 || threads > 4 && threads <= 1024
	for _, arg := range c.arguments {
		cells := box.Of(arg.shape...).Size()
		costly = costly || cells > 1<<12 && cells < 1<<42 // more than that is refused on any host
	}
	return costly
}

// Any command line succeeds, or fails with a message.
func FuzzRunArguments(f *testing.F) {
	const scalars = "k.go F p.K=0.5 p.N[0]=-128 p.N[1]=0x7f steps=1e3 on=true line=7 w=2x3x2 "
	for _, line := range []string{
		scalars + "u=3x4 -n 3 -o out=sub/a.npy --output v=b.png --engine portable --explain",
		scalars + "u=a.npy v=a.npy --split 2x2 --threads=2 -o w=w.vti -o line=l.vtk -o u=u.gif",
		scalars + "u=5x1 --every 2 --snapshot u=sub/u.npy --snapshot v=v.gif --checkpoint state --trace t.json --summary",
		scalars + "u=0x0 --checkpoint sub --resume",
		"k.go G a=17592186044416 b=99999999999999999999x1 --split 4294967296x4294967296",
		"k.go G a=0 b=17592186044416x0 -n2 -o b=b.npy -o a=a.vti",
		"k.go G a=1 b=0x17592186044416 -n 3 -o b=b.png",
		"-n -1 --threads 1025 -- k.go G a= =",
	} {
		f.Add(line)
	}
	f.Chdir(f.TempDir())
	source := []byte(everyParameter)
	if err := os.WriteFile("k.go", source, 0o600); err != nil {
		f.Fatal(err)
	}
	var messages bytes.Buffer
	if execute(f.Context(), strings.Fields("run k.go G a=1 b=3x4 -o b=a.npy"), &messages, &messages) != 0 {
		f.Fatal(messages.String())
	}
	array, err := os.ReadFile("a.npy")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, line string) {
		boundtest.Allocation(t, 256<<20)
		t.Chdir(t.TempDir())
		if err := errors.Join(os.WriteFile("k.go", source, 0o600), os.WriteFile("a.npy", array, 0o600), os.Mkdir("sub", 0o700)); err != nil {
			t.Fatal(err)
		}
		args := strings.Split(line, " ")
		if !staysInside(line) || isCostly(args) {
			t.Skip()
		}
		var stdout, stderr bytes.Buffer
		status := execute(t.Context(), append([]string{"run"}, args...), &stdout, &stderr)
		said := stderr.String()
		if strings.Contains(said, "runtime error") || strings.Contains(said, "\ngoroutine ") ||
			status != 0 && (status != 1 || !strings.Contains(said, "yonder: ")) || status == 0 && stdout.Len() == 0 {
			t.Errorf("status %d, with the output %q and the messages:\n%s", status, stdout.String(), said)
		}
	})
}
