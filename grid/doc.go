// Package grid spreads arrays of 1 to 4 dimensions over the ranks of a job.
//
// Indices are always global, and flat slices are in row-major order. Every rank
// makes a collective call, with the same arguments and in the same order. Misuse
// panics with the rank, the operation and the offending value, which fails the
// job; only files give errors.
package grid
