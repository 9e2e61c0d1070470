package offload_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/dmatest"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
	"github.com/yonder-hpc/yonder/offload"
)

func numPy(t *testing.T, script string) {
	t.Helper()
	if out, err := exec.Command(testenv.NumPy(t), "-c", "import numpy as np\n"+script).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// sumBoxes replaces a file with the sums of its 5 by 5 boxes.
func sumBoxes(r *yonder.Rank, path string, edge offload.Edge) error {
	source, err := offload.OpenArray[int32](path)
	if err != nil {
		return err
	}
	defer source.Close()
	tiling := offload.Tiling{Shape: source.Shape(), Tile: []int{4, 7}, Edge: edge, Among: offload.Ranks}
	return offload.WriteArray(r, path, source.Shape(), func(sums dma.Buffer[int32]) error {
		offload.Run(r, offload.Options{Workers: 2}, func(w *offload.Worker) error {
			p := offload.NewPipeline(w, tiling)
			in, out := offload.Input(p, source.Buffer(), 2), offload.Output(p, sums)
			return p.Run(func(t offload.Tile) error {
				each(t.Low, t.High, func(at []int) {
					var sum int32
					for k := range 25 {
						sum += in.Row(at[0]-2+k/5, at[1]-2)[k%5]
					}
					out.Row(at...)[0] = sum
				})
				return nil
			})
		})
		return nil
	})
}

func TestAFilterOverFilesAgreesWithNumPy(t *testing.T) {
	t.Chdir(t.TempDir())
	const image = "a = np.random.default_rng(1).integers(-999, 999, (37, 23), np.int32)\n"
	numPy(t, image+`
for name in "constant", "edge", "wrap": np.save(name, a)
np.save("fortran", np.asfortranarray(a)); np.save("swapped", a.astype(">i4")); np.save("floats", a / 2)`)
	for name, edge := range map[string]offload.Edge{"constant": offload.Zero, "edge": offload.Clamp, "wrap": offload.Wrap} {
		if err := yonder.Run(t.Context(), 3, func(r *yonder.Rank) error { return sumBoxes(r, name+".npy", edge) }); err != nil {
			t.Fatal(err)
		}
	}
	numPy(t, image+`
for name in "constant", "edge", "wrap":
	boxes = np.lib.stride_tricks.sliding_window_view(np.pad(a, 2, name), (5, 5))
	np.testing.assert_array_equal(np.load(name + ".npy"), boxes.sum((2, 3), np.int32), strict=True)`)
	for name, want := range map[string]string{"fortran": "Fortran order", "swapped": "byte order", "floats": "holds float64, not int32"} {
		_, err := offload.OpenArray[int32](name + ".npy")
		dmatest.Says(t, err, want)
	}
}

func TestOneRanksErrorLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	err := errors.Join(os.WriteFile(path, []byte("old"), 0o666), yonder.Run(t.Context(), 3, func(r *yonder.Rank) error {
		dmatest.Says(t, offload.WriteFile(r, path, func(w io.WriterAt) error {
			if r.ID() == 2 {
				return errors.New("no luck")
			}
			_, err := w.WriteAt([]byte("new"), 0)
			return err
		}), "no luck")
		return nil
	}))
	left, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(path); err != nil || string(text) != "old" || len(left) != 1 {
		t.Errorf("the error is %v, the file holds %q, and the directory %v", err, text, left)
	}
}

func TestCellsThatAreNotWrittenAreZeros(t *testing.T) {
	path := filepath.Join(t.TempDir(), "zeros.npy")
	for _, shape := range [][]int{{3, 4}, {0, 4}} {
		err := yonder.Run(t.Context(), 2, func(r *yonder.Rank) error {
			return offload.WriteArray(r, path, shape, func(dma.Buffer[float32]) error { return nil })
		})
		file, unreadable := offload.OpenArray[float32](path)
		if err := errors.Join(err, unreadable); err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(dmatest.Same("the shape", file.Shape(), shape), file.Close()); err != nil {
			t.Error(err)
		}
	}
}
