// Package cluster is the transport for ranks that mpirun or srun started. Ranks
// on one host share an arena. Between hosts, operations travel as MPI messages,
// and the target's engine applies them with the same CPU atomics as its neighbours.
package cluster
