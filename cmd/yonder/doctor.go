package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/yonder-hpc/yonder/gpu"
	"github.com/yonder-hpc/yonder/internal/device"
	"github.com/yonder-hpc/yonder/internal/kernel/engines"
	"github.com/yonder-hpc/yonder/internal/mpi"
)

// An examination says what it found of one thing, or else what to do about it.
type examination struct {
	subject string
	run     func() (found string, err error)
}

var examinations = []examination{
	{"CPU engine", examineEngines},
	{"MPI", examineMPI},
	{"GPU", examineDevices},
}

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine offers, and what to do about the rest",
		Long: `Doctor says which CPU engine, MPI library and GPUs a job here would use. Under
mpirun or srun it answers for that launcher, on a compute node. Nothing that it looks
for is required, so it always succeeds.`,
		Example: "  yonder doctor\n  srun --mpi=pmix -n 1 yonder doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var report strings.Builder
			for _, e := range examinations {
				found, err := e.run()
				if err != nil {
					found = "none\n  " + err.Error()
				}
				fmt.Fprintf(&report, "%s: %s\n", e.subject, found)
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), report.String())
			return err
		},
	}
}

func examineEngines() (string, error) {
	names := engines.Names()
	if len(names) == 1 {
		return names[0] + "\n  vector code is several times as fast; it needs Linux, on arm64 or on amd64 with AVX2", nil
	}
	return fmt.Sprintf("%s\n  --engine can also choose %s", names[0], strings.Join(names[1:], " or ")), nil
}

func examineMPI() (string, error) {
	library, launcher, err := mpi.Describe()
	if err != nil {
		return "", fmt.Errorf("%w\n  on one host, yonder run and yonder launch need no MPI", err)
	}
	if launcher != "" {
		library += "\n  for jobs started by " + launcher
	}
	return library, nil
}

// examineDevices builds a kernel on each device, since a driver may lack its compiler.
func examineDevices() (string, error) {
	all, err := gpu.List()
	if err != nil {
		return "", errors.New(strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	lines := []string{fmt.Sprintf("%d found, for --engine", len(all))}
	for _, info := range all {
		lines = append(lines, info.String())
		d, err := device.Open(info.ID, 0)
		if err == nil {
			_, err = d.Build("KERNEL run(WORDS) {}", 0, 1)
			err = errors.Join(err, d.Close())
		}
		if err != nil {
			lines = append(lines, "  it cannot run kernels: "+err.Error())
		}
	}
	return strings.Join(lines, "\n  "), nil
}
