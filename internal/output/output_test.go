package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/core"
	"github.com/yonder-hpc/yonder/internal/dist"
	"github.com/yonder-hpc/yonder/internal/testing/ranktest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func lists(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got, _ := fs.Glob(os.DirFS(dir), "*"); !slices.Equal(got, want) {
		t.Errorf("the directory holds %q, want %q", got, want)
	}
}

func writeText(path, text string) error {
	return Write(dist.Team{}, path, func(f *File) error {
		_, err := f.WriteAt([]byte(text), 0)
		return err
	})
}

func TestFilesAppearTogetherOrNotAtAll(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("a", []byte("old text"), 0o600))
	errGaveUp := errors.New("gave up")
	job := func(failing int) error {
		return ranktest.Try(t, 3, 1, func(r *yonder.Rank) error {
			var files []*File
			for _, path := range []string{"a", "b"} {
				f, err := Create(dist.Team{Rank: (*core.Rank)(r)}, path)
				if err != nil {
					return err
				}
				defer f.Abort()
				if _, err := f.WriteAt([]byte{'0' + byte(r.ID())}, int64(r.ID())); err != nil {
					return err
				}
				files = append(files, f)
			}
			if r.ID() == failing {
				return errGaveUp
			}
			return Commit(files...)
		})
	}
	for failing := range 3 {
		if err := job(failing); err == nil {
			t.Error("the job did not fail")
		}
		holds(t, "a", "old text")
		lists(t, ".", "a")
	}
	must(t, job(-1))
	holds(t, "a", "012")
	holds(t, "b", "012")
	lists(t, ".", "a", "b")
}

func TestEveryRankHearsWhyAPathIsUnwritable(t *testing.T) {
	t.Chdir(t.TempDir())
	cases := map[string]string{".": "directory", "": "empty", "absent/x": "absent/x", os.DevNull: "device"}
	for path, want := range cases {
		ranktest.Delayed(t, 3, 1, func(r *yonder.Rank) error {
			err := Check(dist.Team{Rank: (*core.Rank)(r)}, path)
			if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, fs.ErrNotExist) != (path == "absent/x") {
				t.Errorf("%q on rank %d: got %v, want %q", path, r.ID(), err, want)
			}
			return nil
		})
	}
	must(t, Check(dist.Team{}, strings.Repeat("n", 255)))
	lists(t, ".")
}

func TestLinksAndModesSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no Unix modes, and links need a privilege")
	}
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("deep/er", 0o700))
	must(t, os.Symlink("deep/er", "short"))
	must(t, os.Symlink("../target", "short/link"))
	must(t, writeText("short/link", "first"))
	holds(t, "deep/target", "first")

	must(t, os.Chmod("deep/target", 0o664))
	must(t, writeText("short/link", "2nd"))
	holds(t, "deep/target", "2nd")
	if info, _ := os.Stat("deep/target"); info.Mode().Perm() != 0o664 {
		t.Errorf("the mode became %v", info.Mode())
	}

	must(t, os.Symlink("loop", "loop"))
	if writeText("loop", "") == nil {
		t.Error("a link to itself was accepted")
	}
	here, _ := filepath.Abs(".")
	t.Chdir(filepath.Join(here, "short"))
	must(t, writeText("../target", "third"))
	holds(t, filepath.Join(here, "deep/target"), "third")
}
