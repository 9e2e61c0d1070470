// Package simd speeds up the loop that long floating-point sums spend their time in.
package simd
