// Package vector is the engine that generates machine code.
//
// A kernel is lowered to the operations that a target has, given registers, and
// wrapped in two loops: over rows, and along a row. The vectors at a row's ends
// run a second copy of the code under a mask. Whatever the target lacks, such as
// math.Exp, the code asks Go to do: it saves its registers and returns, and is
// entered again where it left off.
package vector
