package npy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/elem"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

func numpy(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command(testenv.NumPy(t), "-c", "import glob, pickle, numpy as np\n"+script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("NumPy: %v\n%s", err, out)
	}
}

// copyFile reads a file into an array cut along one axis, and writes it again.
func copyFile(team dist.Team, dst, src string, axis int) error {
	f, err := Open(src)
	if err != nil {
		return err
	}
	split := slices.Repeat([]int{1}, len(f.Shape))
	split[axis%len(split)] = team.Size()
	a := dist.New(team, f.Type, dist.Even(f.Shape, split))
	defer a.Free()
	if err := f.Read(a); err != nil {
		return err
	}
	return Write(dst, a)
}

func TestNumPyBothWays(t *testing.T) {
	dir := t.TempDir()
	numpy(t, dir, `
rng = np.random.default_rng(1)
shapes = [(5,), (2, 3), (7, 1, 9), (3, 4, 5, 6), (0, 4), (4, 0), (1,)]
cases = [(e + t, o) for t in 'b1 i1 i2 i4 i8 u1 u2 u4 u8 f4 f8'.split() for e in '<>' for o in 'CF']
cases = [(t, o, shapes[n % 7]) for n, (t, o) in enumerate(cases)]
cases += [('>f8', 'C', (3, 70001)), ('<f4', 'F', (600, 501)), ('<f8', 'F', (15000, 2, 3))]
for n, (t, o, shape) in enumerate(cases):
    a = np.asarray(rng.integers(0, 2 if 'b' in t else 1 << 40, shape).astype(t), order=o)
    with open(f'{n}.npy', 'wb') as f:
        np.lib.format.write_array(f, a, version=(n % 3 + 1, 0))
`)
	files, _ := filepath.Glob(filepath.Join(dir, "*.npy"))
	for i, src := range files {
		if err := copyFile(dist.Team{}, src+".0", src, 0); err != nil {
			t.Fatal(err)
		}
		for _, ranks := range []int{2, 7}[i%2 : i%2+1] {
			ranktest.Delayed(t, ranks, uint64(i), func(r *yonder.Rank) error {
				team := dist.Team{Rank: (*core.Rank)(r)}
				return errors.Join(copyFile(team, src+".1", src, 0), copyFile(team, src+".2", src, 1+i%3))
			})
		}
	}
	numpy(t, dir, `
assert len(glob.glob('*.npy')) == 47
for name in glob.glob('*.npy'):
    want = np.load(name)
    for n in range(3):
        got = np.load(f'{name}.{n}')
        assert got.dtype == want.dtype.newbyteorder('<') and np.array_equal(got, want), (name, n)
`)
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	numpy(t, dir, `
np.save('object', np.array([{}], object))
np.save('record', np.zeros(2, [('x', 'f4'), ('y', 'i2', 3)]))
np.save('half', np.zeros(2, 'f2'))
np.save('complex', np.zeros(2, 'c8'))
np.save('text', np.array(['a']))
np.save('scalar', 1.0)
np.save('five', np.zeros((1,) * 5))
np.savez('archive', a=np.zeros(2))
pickle.dump(np.zeros(2), open('pickle', 'wb'))
np.savetxt('table', np.zeros((9, 9)))
np.save('whole', np.zeros((9, 9)))
for n in (0, 3, 40, 200):
    open(f'cut{n}', 'wb').write(open('whole.npy', 'rb').read(n))
open('as-text', 'wb').write(open('whole.npy', 'rb').read().replace(b'\n', b'\r\n'))
open('future', 'wb').write(b'\x93NUMPY\x04\x00' + bytes(99))
open('vast', 'wb').write(b'\x93NUMPY\x02\x00\xff\xff\xff\xff')
`)
	for name, want := range map[string]string{
		"object.npy": "pickled", "record.npy": "structured", "half.npy": "float16", "complex.npy": "complex numbers",
		"text.npy": "holds text", "scalar.npy": "0 axes", "five.npy": "5 axes", "archive.npz": "zip archive", "pickle": "pickled",
		"table": "not a .npy file", "cut0": "empty", "cut3": "truncated", "cut40": "truncated", "cut200": "truncated",
		"as-text": "line ends", "future": "version 4.0", "vast": "limit", ".": "directory",
	} {
		path := filepath.Join(dir, name)
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), path) != 1 {
			t.Errorf("%s: got %v, want the path and %q", name, err, want)
		}
	}
	if _, err := Open(filepath.Join(dir, "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func withHeader(text string, cells ...byte) []byte {
	return append(fmt.Appendf(nil, "%s\x01\x00%s%s", magic, []byte{byte(len(text)), 0}, text), cells...)
}

func TestOtherWritersHeaders(t *testing.T) {
	for _, text := range []string{
		"{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }\n",
		`{"shape":(2,3,),"fortran_order":True,"descr":"<u1"}`,
		"{u'descr': u'u1', u'fortran_order': True, u'shape': (2L, 3L)}  \r\n",
	} {
		path := filepath.Join(t.TempDir(), "a.npy")
		if err := os.WriteFile(path, withHeader(text, 0, 1, 2, 3, 4, 5), 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		a := dist.New(dist.Team{}, elem.Uint8, dist.Even([]int{2, 3}, []int{1, 1}))
		if err := f.Read(a); err != nil {
			t.Fatal(err)
		}
		got, all := make([]byte, 6), dist.SectionOf(a.Whole())
		if a.Get(all.RowMajor(got, 1), all); !bytes.Equal(got, []byte{0, 2, 4, 1, 3, 5}) {
			t.Errorf("%s: got rows %v", text, got)
		}
	}
}
