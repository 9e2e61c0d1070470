package front

// Limits on a kernel's source. Each is far above real use, and together they keep
// the time and memory of loading any file small.
const (
	MaxSource    = 1 << 20 // bytes
	maxNesting   = 1000    // of expressions and statements, and of declarations that refer to each other
	maxLoopDepth = 100     // in one function
	maxFunctions = 1 << 12
	maxSlots     = 1 << 16 // scalars and slices in one function

	// These count with names written out in full.
	maxTypeBytes     = 1 << 16
	maxTypeDepth     = 100
	maxInferredBytes = 1 << 20
	maxWrittenOut    = 1 << 26 // bytes in all the uses of types and constants

	// These count with generic functions, and those that take references, copied for each use.
	maxNodes     = 1 << 20 // expressions and statements
	maxTreeDepth = 10_000  // where each case of a switch, or argument of min, is a level
	maxVisits    = 1 << 25 // to expressions and to variables' values, by the analysis
	maxMentions  = 1 << 20 // of variables' values, by all loops and stores

	maxTypeErrors = 100 // among which the first is looked for
)

const tooManyNodes = "the kernel, with its helpers expanded, has more than the limit of %d expressions and statements"
