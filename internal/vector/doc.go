// Package vector speeds up the loop that long floating-point sums spend their time in.
package vector
