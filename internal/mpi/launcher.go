package mpi

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shirou/gopsutil/v4/process"
)

var (
	openMPINames = []string{"libmpi.so.40"}
	mpichNames   = []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"}
	abiNames     = []string{"libmpi_abi.so.1"}
	allNames     = slices.Concat(openMPINames, mpichNames, abiNames)
)

// A launch is what a launcher's environment tells this process.
type launch struct {
	launcher string
	rank     int
	size     int      // 0 if it does not say
	names    []string // the libraries that may work with it, likeliest first
}

func isSet(variable string) bool { return os.Getenv(variable) != "" }

func number(variable string) int {
	n, _ := strconv.Atoi(os.Getenv(variable)) // 0 stands for unknown
	return n
}

func findLaunch() (l launch, ok bool) {
	tasks := number("SLURM_STEP_NUM_TASKS") // unlike SLURM_NTASKS, it is not set for a batch script
	switch {
	case isSet("OMPI_COMM_WORLD_SIZE"):
		return launch{"Open MPI's mpirun", number("OMPI_COMM_WORLD_RANK"), number("OMPI_COMM_WORLD_SIZE"), slices.Concat(openMPINames, abiNames)}, true
	case isSet("PMI_RANK") || isSet("PMI_PORT"):
		return launch{"MPICH's mpirun or srun --mpi=pmi2", max(number("PMI_RANK"), number("PMI_ID")), number("PMI_SIZE"), slices.Concat(mpichNames, abiNames, openMPINames)}, true
	case isSet("PMIX_RANK"):
		return launch{"srun --mpi=pmix or another PMIx launcher", number("PMIX_RANK"), tasks, allNames}, true
	}
	return launch{size: tasks}, tasks > 1
}

var errNoPMI = errors.New("srun started several tasks, but gave them no way to find each other: " +
	"add --mpi=pmix for Open MPI or --mpi=pmi2 for MPICH (srun --mpi=list shows what there is)")

// LaunchSize returns how many ranks the launcher started, or 0 if it does not say.
func LaunchSize() int {
	job, _ := findLaunch()
	return job.size
}

// Launched reports whether mpirun or srun started this process as a rank.
func Launched() bool {
	_, ok := findLaunch()
	return ok
}

// launcherPrograms start ranks, and are installed with their MPI's library.
var launcherPrograms = []string{"orterun", "orted", "prterun", "prted", "prte", "hydra_pmi_proxy"}

// launcherProgram returns the path of the nearest launcher among this process's ancestors, or "".
func launcherProgram() string {
	for p, err := process.NewProcess(int32(os.Getppid())); err == nil; p, err = p.Parent() {
		if path, err := p.Exe(); err == nil && slices.Contains(launcherPrograms, filepath.Base(path)) {
			return path
		}
	}
	return ""
}

// candidates lists where to look for a library: beside the launcher, which sets
// no library path, and then wherever the dynamic linker does.
func candidates(launcher string, names []string) (paths []string) {
	for _, name := range names {
		for _, dir := range []string{"lib", "lib64"} {
			path := filepath.Join(launcher, "..", "..", dir, name)
			if _, err := os.Stat(path); launcher != "" && err == nil {
				paths = append(paths, path)
			}
		}
	}
	return append(paths, names...)
}
