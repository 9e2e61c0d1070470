// Package eval runs a kernel's function. Every rank interprets the scalar
// statements; a loop over arrays is lifted into a nest and queued.
//
// One evaluator does both. To lift a loop it runs the body once with a symbol
// for the counter: what depends on the symbol becomes instructions, and all else
// is computed on the spot, so calls, tables and small loops simply vanish.
//
// Lifting is optimistic. Where an index or a guard is not linear over the whole
// loop, the loop is split and each part lifted again. Where iterations turn out
// to depend on each other, the loop is demoted to run in order and lifting starts
// over. The result is kept for as long as the values that shaped it stay the same.
package eval
