// Package launch runs a job's ranks as processes on this host.
package launch

import (
	"io"
	"os"
)

// MostRanks is the most processes that a job may have.
const MostRanks = 1024

// A Job says what to run.
type Job struct {
	Ranks          int
	Command        []string
	Env            []string // added to the environment
	Prefix         bool     // start each line of output with its rank
	Stdin          *os.File // for rank 0; nil for none
	Stdout, Stderr io.Writer
}
