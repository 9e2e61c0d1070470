package docs_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

// preamble lets a page's directory stand for the clone, which the commands must not write to.
const preamble = `set -euo pipefail
go() {
	if [[ $1 == run && ${2-} == ./* && -d $clone/$2 ]]; then
		command go -C "$clone" build -o "$PWD/.built" "$2" && ./.built "${@:3}"
	else
		command go "$@"
	fi
}
`

func TestTheCommandsWork(t *testing.T) {
	if testing.Short() {
		t.Skip("the commands are the same in every build")
	}
	bash, bin := testenv.Program(t, "bash"), t.TempDir()
	clone, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-o", bin, "../cmd/yonder").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.Symlink(filepath.Join(clone, "examples"), filepath.Join(dir, "examples")); err != nil {
				t.Fatal(err)
			}
			var printed []byte
			for _, b := range blocksOf(t, page) {
				var err error
				name, failure := b.setting("file"), b.setting("fails")
				switch need := b.setting("needs"); {
				case need != "" && !has(t, need):
				case name != "":
					err = os.WriteFile(filepath.Join(dir, name), []byte(b.text), 0o666)
				case b.manner == "output" && !bytes.HasSuffix(printed, []byte(b.text)):
					t.Errorf("the output is\n%sbut the page says\n%s", printed, b.text)
				case b.manner == "by-hand":
					printed, err = exec.Command(bash, "-n", "-c", b.text).CombinedOutput()
				case b.language == "sh":
					cmd := exec.CommandContext(t.Context(), bash, "-c", preamble+b.text)
					cmd.Dir, cmd.Env = dir, append(os.Environ(), "clone="+clone, "PATH="+bin+":"+os.Getenv("PATH"))
					if printed, err = cmd.CombinedOutput(); failure != "" {
						if err == nil || !bytes.Contains(printed, []byte(failure)) {
							t.Errorf("%sshould fail with %q, but printed\n%s", b.text, failure, printed)
						}
						continue
					}
				}
				if err != nil {
					t.Fatalf("%sgave the error %v, and printed\n%s", b.text, err, printed)
				}
			}
		})
	}
}

// setting returns what follows key= in the block's manner.
func (b block) setting(key string) string {
	for word := range strings.FieldsSeq(b.manner) {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			return value
		}
	}
	return ""
}

// has skips a subtest, so that the rest of the page still runs.
func has(t *testing.T, need string) (found bool) {
	t.Run(need, func(t *testing.T) {
		switch need {
		case "opencl":
			device, err := gpu.Open("opencl")
			found = err == nil && device.Close() == nil
		case "race":
			cgo, _ := exec.Command("go", "env", "CGO_ENABLED").Output()
			found = string(cgo) == "1\n"
		}
		if !found {
			testenv.Missing(t, need)
		}
	})
	return found
}
