package yonder_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers are the module's folders from the top down, as docs/architecture.md
// shows them. A package may import its own layer and those below.
var layers = [][]string{
	{"bench", "examples", "docs", "internal/testing"},
	{"cmd", "internal/launch", "internal/measure", "internal/picture"},
	{"stencil", "yondertest"},
	{"internal/kernel"},
	{"grid", "offload"},
	{"dma"},
	{"gpu"},
	{"."},
	{"internal/npy", "internal/output", "internal/dist"},
	{"internal/core", "internal/device"},
	{"internal/transport", "internal/check", "internal/trace"},
	{"internal/mpi", "internal/wait", "internal/sysmem", "internal/simd"},
	{"internal/view", "internal/box", "internal/elem", "internal/exact", "internal/clib", "internal/race", "internal/setting", "internal/staging"},
}

func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(top string) bool { return folder == top || strings.HasPrefix(folder, top+"/") })
	})
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	const module, library = "github.com/yonder-hpc/yonder", 2 // the first layer that users' programs link
	folderOf := func(path string) (folder string, ours bool) {
		folder, ours = strings.CutPrefix(path, module+"/")
		if path == module {
			return ".", true
		}
		return folder, ours
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from, _ := folderOf(paths[0])
		if layerOf(from) < 0 {
			t.Errorf("%s is in no layer", from)
		}
		for _, path := range paths[1:] {
			switch to, ours := folderOf(path); {
			case ours && layerOf(to) < layerOf(from):
				t.Errorf("%s imports %s, which is above it", from, to)
			case ours && strings.HasPrefix(from, "examples") && strings.HasPrefix(to, "internal"):
				t.Errorf("%s imports %s, so it cannot be copied", from, to)
			case layerOf(from) >= library && slices.ContainsFunc([]string{"spf13", "progressbar", "gonum"}, func(name string) bool { return strings.Contains(path, name) }):
				t.Errorf("%s brings %s into users' programs", from, path)
			}
		}
	}
}
