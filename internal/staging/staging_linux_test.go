package staging

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func enterDirectoryWithUnnamedFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	probe, err := createUnnamed(".", 0o600)
	if err != nil {
		testenv.Missing(t, "a temporary directory that has O_TMPFILE")
	}
	probe.Close()
}

func TestTwoWritersMakeAndReplaceAFile(t *testing.T) {
	for hiddenNames, create := range []func(string) (*File, error){Create, CreateNamed} {
		enterDirectoryWithUnnamedFiles(t)
		for _, text := range []string{"new", "replaced"} {
			creator, err := create("out")
			must(t, err)
			other, err := Open(creator.Address())
			must(t, err)
			_, err = creator.Write([]byte(text[:1]))
			must(t, err)
			_, err = other.WriteAt([]byte(text[1:]), 1)
			must(t, err)
			must(t, other.Finish())
			if names, _ := fs.Glob(os.DirFS("."), ".*"); len(names) != hiddenNames {
				t.Errorf("the hidden files are %q, want %d", names, hiddenNames)
			}
			must(t, creator.Place())
			other.Discard()
			creator.Discard()
			names, _ := fs.Glob(os.DirFS("."), "*")
			if got, err := os.ReadFile("out"); string(got) != text || len(names) != 1 {
				t.Errorf("got %q (%v) among %q, want %q alone", got, err, names, text)
			}
		}
	}
}

func TestAnAddressOpensNoOtherFile(t *testing.T) {
	enterDirectoryWithUnnamedFiles(t)
	f, err := Create("out")
	must(t, err)
	defer f.Discard()
	other, err := Create("other")
	must(t, err)
	defer other.Discard()
	for name, address := range map[string]string{
		"another host": strings.Replace(f.Address(), host(), `"elsewhere" ""`, 1),
		"another file": strings.Replace(f.Address(), procPath(f.file), procPath(other.file), 1),
	} {
		if _, err := Open(address); err == nil {
			t.Errorf("%s was opened", name)
		}
	}
}
