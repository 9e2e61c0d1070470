package cluster_test

import (
	"context"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/internal/testing/testenv"
	"github.com/yonder-hpc/yonder/internal/wait"
)

var cycles = flag.Int("cycles", 4, "how many jobs to start and end under each launcher")

// library returns the path or name of the MPI that a launcher's ranks load, and its binary interface.
func (l launcher) library(t *testing.T) (path, abi string) {
	t.Helper()
	found := regexp.MustCompile(`MPI: (\S+) \(.*, (.*) ABI\)`)
	match := found.FindStringSubmatch(l.expect(t, true, found.String(), "1,0", needCommand(t), "doctor"))
	if match == nil {
		t.FailNow()
	}
	t.Log(match[0])
	return match[1], match[2]
}

func TestAWrongLibraryIsAnErrorNotCopiesOfRank0(t *testing.T) {
	t.Parallel()
	eachLauncher(t, func(t *testing.T, l launcher) {
		other, want := "libmpich.so.12", `makes it rank 0 of 1, so that is the wrong library: set YONDER_MPI_LIBRARY`
		if _, abi := l.library(t); abi != "Open MPI" {
			other = "libmpi.so.40"
			if filepath.Base(l[0]) == "srun" { // Open MPI notices for itself
				want += `|direct launched using "srun"`
			}
		}
		l.expect(t, false, want, "1", "YONDER_MPI_LIBRARY="+other, self, "nothing")
	})
}

// The job runs with the launcher's library hidden, only in its hosts' own mount namespaces.
func TestAMissingLibraryIsAnError(t *testing.T) {
	const hide = `for library in /usr/lib/*/libmpi.so.[0-9]* /usr/lib/*/libmpich.so.[0-9]*; do mount --bind /dev/null $library; done; exec "$@"`
	testenv.Program(t, "mpirun.mpich")
	launchers(t)
	launcher{"mpirun.mpich"}.expect(t, false, `no MPI library was found: load your MPI's module, or set YONDER_MPI_LIBRARY`, "1", "sh", "-c", hide, "sh", self, "nothing")
}

func TestBadSettingsAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		"SLURM_STEP_NUM_TASKS=4":                         "add --mpi=pmix",
		"PMI_RANK=0 YONDER_MPI_LIBRARY=/no/libmpi.so":    "YONDER_MPI_LIBRARY: /no/libmpi.so",
		"PMI_RANK=0 YONDER_MPI_LIBRARY=libm.so.6":        "libm.so.6 is not a library of MPI",
		"PMIX_RANK=0 YONDER_STALL_TIMEOUT=soon":          `YONDER_STALL_TIMEOUT is "soon"`,
		"OMPI_COMM_WORLD_SIZE=1 YONDER_RANKS_PER_HOST=0": `YONDER_RANKS_PER_HOST is "0"`,
	} {
		cmd := exec.CommandContext(t.Context(), self, "nothing")
		cmd.Env = append(cmd.Environ(), strings.Fields(settings)...)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v and %q, want %q", settings, err, out, want)
		}
	}
}

func TestAStaticBuildRunsAloneAndRefusesToJoin(t *testing.T) {
	needCommand(t)
	static, err := buildCommand("static", "-tags", "yonder_static")
	if err != nil {
		t.Fatal(err)
	}
	file, err := elf.Open(static)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if libraries, _ := file.ImportedLibraries(); len(libraries) > 0 || file.Section(".interp") != nil {
		t.Errorf("the program is linked to %v", libraries)
	}
	heat := []string{static, "run", "../../../examples/heat/heat.go", "Heat", "u=8x8", "k=0.2", "steps=1"}
	if out, err := exec.CommandContext(t.Context(), heat[0], heat[1:]...).CombinedOutput(); err != nil || string(out) != "energy = 0\n" {
		t.Errorf("with no launcher: %v and %q", err, out)
	}
	launchers(t)[0].expect(t, false, "without the tag yonder_static", "1", heat...)
}

// goOnAfterTheJob has rank 0 exit at once, and the others only later.
func goOnAfterTheJob() {
	id := 0
	err := yonder.Join(context.Background(), func(r *yonder.Rank) error {
		id = r.ID()
		return nil
	})
	if id != 0 {
		time.Sleep(500 * time.Millisecond)
		fmt.Println("alive", err)
	}
}

func TestRanksOutliveTheJob(t *testing.T) {
	t.Parallel()
	eachLauncher(t, func(t *testing.T, l launcher) { l.expect(t, true, `^(alive <nil>\n){3}$`, "2", self, "afterward") })
}

func TestJobsStartAndEndCleanly(t *testing.T) {
	var left atomic.Int64
	for _, l := range launchers(t) {
		if left.Store(int64(*cycles)); testing.Short() {
			left.Store(2)
		}
		var jobs sync.WaitGroup
		for range 4 {
			jobs.Go(func() {
				for left.Add(-1) >= 0 && !t.Failed() {
					l.succeed(t, "2", self, "nothing")
				}
			})
		}
		jobs.Wait()
	}
}

func TestAJobEndsThoughFinalizeHangs(t *testing.T) {
	t.Parallel()
	const hangs = `#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <unistd.h>
		int MPI_Finalize(void) { ((int (*)(void))dlsym(RTLD_NEXT, "MPI_Finalize"))(); for (;;) pause(); }`
	eachLauncher(t, func(t *testing.T, l launcher) {
		library, _ := l.library(t)
		if !filepath.IsAbs(library) {
			library = "-l:" + library
		}
		wrapper := sharedLibrary(t, hangs, "-Wl,--no-as-needed,-rpath,"+filepath.Dir(library), library)
		l.expect(t, true, `leaves MPI_Finalize after waiting 2s`, "1", "YONDER_MPI_LIBRARY="+wrapper, "YONDER_STALL_TIMEOUT=2s", self, "nothing")
	})
}

func TestAJobEndsThoughARankNeverJoins(t *testing.T) {
	t.Parallel()
	// The other rank leaves only once rank 0 has spoken, or a launcher might end the job first.
	const absent = `[ "$OMPI_COMM_WORLD_RANK$PMI_RANK$SLURM_PROCID" -gt 0 ] || exec "$@"
		until [ -s /dev/stderr ]; do sleep 0.1; done; exit 1`
	eachLauncher(t, func(t *testing.T, l launcher) {
		if got := l.reports(t, "1,1", "YONDER_STALL_TIMEOUT=300ms", "sh", "-c", absent, "sh", self, "nothing"); !strings.Contains(got, "has not started after 1.5s") {
			t.Errorf("the ranks said %q", got)
		}
	})
}

var nowhere *int

// ownSignals needs the handlers that UCX replaces.
func ownSignals(*yonder.Rank) (err error) {
	for _, s := range []syscall.Signal{syscall.SIGHUP, syscall.SIGUSR1} {
		heard := make(chan os.Signal, 1)
		signal.Notify(heard, s)
		if err := syscall.Kill(os.Getpid(), s); err != nil {
			return err
		}
		<-heard
	}
	defer func() {
		if _, ok := recover().(runtime.Error); ok {
			err = nil
		}
	}()
	*nowhere = 1
	return errors.New("a nil pointer could be written through")
}

func TestGoKeepsItsSignals(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) { l.succeed(t, "1", self, "signals") })
}

func TestStartingLoadsNoOpenCLDriver(t *testing.T) {
	driver := sharedLibrary(t, `#include <unistd.h>
		__attribute__((constructor)) static void loaded(void) { write(1, "a driver was loaded\n", 20); }`)
	eachLauncher(t, func(t *testing.T, l launcher) { l.succeed(t, "1", "OCL_ICD_VENDORS="+driver, self, "nothing") })
}

// busyOnOneCore has rank 1 served by a rank that computes and never yields.
func busyOnOneCore(r *yonder.Rank) error {
	const adds = 200
	a := yonder.Alloc[int64](r, 1)
	for i := 0; r.ID() == 1 && i < adds; i++ {
		yonder.FetchAdd(a, 0, 0, 1)
	}
	for word := &a.Local()[0]; r.ID() == 0 && atomic.LoadInt64(word) < adds; {
		continue
	}
	if cores, processors := wait.Cores(), runtime.GOMAXPROCS(0); cores != 1 || processors != 2 {
		return fmt.Errorf("the program has %d of %d processors, want 1 of 2", cores, processors)
	}
	return nil
}

func TestARankBoundToOneCoreServesOthers(t *testing.T) {
	eachLauncher(t, func(t *testing.T, l launcher) { l.succeed(t, "1", "GOMAXPROCS=1", self, "bound") })
}
