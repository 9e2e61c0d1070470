package soak

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder/internal/testing/testenv"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the traffic, and of the choice of victims and moments")
	thorough = flag.Bool("thorough", false, "try every full disk and interrupt under every launcher")
)

var mpiruns = []string{"mpirun.openmpi", "mpirun.mpich"}

// patience is far more than any job needs. It stops one that hangs.
const patience = 2 * time.Minute

// scratch holds what the tests build.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if flag.Parse(); *role != "" {
		err = playRole()
	} else if scratch, err = os.MkdirTemp("", "yonder-soak"); err == nil {
		defer os.RemoveAll(scratch)
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needNamespaces(t *testing.T) {
	t.Helper()
	if !mayMakeNamespaces() {
		testenv.Missing(t, "iproute2, and root's right to make namespaces")
	}
}

var mayMakeNamespaces = sync.OnceValue(func() bool {
	return exec.Command("unshare", "--net", "--mount", "ip", "link", "set", "lo", "up").Run() == nil
})
