package main

import (
	"bytes"
	"fmt"
	"image"
	"image/gif"
	_ "image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"yonder": main}) }

func TestRun(t *testing.T) { runScripts(t, "testdata/run", "") }

func TestRunWithNumPy(t *testing.T) { runScripts(t, "testdata/numpy", testenv.NumPy(t)) }

// runScripts runs the scripts in a directory, each beside the heat example and its plate.
func runScripts(t *testing.T, dir, python string) {
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: dir, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GOCACHE", strings.TrimSpace(string(cache)))
			env.Setenv("PYTHON", python)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			for _, name := range []string{"heat.go", "plate.npy"} {
				data, err := os.ReadFile(filepath.Join("../../examples/heat", name))
				if err == nil {
					err = os.WriteFile(filepath.Join(env.WorkDir, name), data, 0o666)
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"refused": refused, "picture": describePicture, "cut": cut, "await": await, "list": list,
		},
	})
}

// refused checks that "yonder run" with all but the first argument fails, prints
// no result, and says one line that contains the first.
func refused(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("yonder", append([]string{"run"}, args[1:]...)...)
	stdout, stderr := ts.ReadFile("stdout"), ts.ReadFile("stderr")
	if err == nil || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.HasPrefix(stderr, "yonder: ") || !strings.Contains(stderr, args[0]) {
		ts.Fatalf("got the error %v, want one line with %q", err, args[0])
	}
}

// describePicture prints a picture's format, size, frames and number of colours.
func describePicture(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	picture, format, err := image.Decode(bytes.NewReader(data))
	ts.Check(err)
	frames := 1
	if format == "gif" {
		animation, err := gif.DecodeAll(bytes.NewReader(data))
		ts.Check(err)
		frames = len(animation.Image)
	}
	size, colours := picture.Bounds().Size(), map[[3]uint32]bool{}
	for pixel := range size.X * size.Y {
		r, g, b, _ := picture.At(pixel%size.X, pixel/size.X).RGBA()
		colours[[3]uint32{r, g, b}] = true
	}
	fmt.Fprintf(ts.Stdout(), "%s, %d wide, %d high, %d frames, %d colours\n", format, size.X, size.Y, frames, len(colours))
}

// cut copies the first half of one file to another.
func cut(ts *testscript.TestScript, _ bool, args []string) {
	data := ts.ReadFile(args[0])
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(data[:len(data)/2]), 0o666))
}

// await waits until a file exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}

// list prints the names in a directory on one line.
func list(ts *testscript.TestScript, _ bool, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	ts.Check(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	fmt.Fprintln(ts.Stdout(), strings.Join(names, " "))
}
