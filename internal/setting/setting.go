// Package setting declares the environment variables that users may set.
package setting

import "os"

// A Setting is an environment variable, with its help.
type Setting struct{ Name, Meaning, Default string }

// Get returns the variable's value, which is empty if it is not set.
func (s Setting) Get() string { return os.Getenv(s.Name) }

// All lists every setting.
var All []Setting

func declare(name, meaning, byDefault string) Setting {
	All = append(All, Setting{name, meaning, byDefault})
	return All[len(All)-1]
}

// The settings.
var (
	Ranks        = declare("YONDER_RANKS", "How many goroutine ranks a program starts when no launcher started it", "GOMAXPROCS")
	Trace        = declare("YONDER_TRACE", "A file for the job's timeline", "none")
	Summary      = declare("YONDER_SUMMARY", "1 prints where each rank's time went", "0")
	Check        = declare("YONDER_CHECK", "Whether a race build checks pending transfers: on or off", "on")
	Seed         = declare("YONDER_SEED", "The first seed of package yondertest's delays", "random")
	MPILibrary   = declare("YONDER_MPI_LIBRARY", "The MPI library's path or name", "the launcher's")
	StallTimeout = declare("YONDER_STALL_TIMEOUT", "How long another host may be silent before the job fails; 0 for no limit", "20s")
	RanksPerHost = declare("YONDER_RANKS_PER_HOST", "The most MPI ranks that share memory; 1 sends everything through MPI", "all on a host")
	MPICounters  = declare("YONDER_MPI_COUNTERS", "1 makes each MPI rank print its traffic and buffers as it leaves", "0")
)

// On reports whether a setting that is 0 or 1 is on.
func (s Setting) On() bool { return s.Get() != "" && s.Get() != "0" }
