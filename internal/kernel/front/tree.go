// Package front parses and type-checks a kernel's source, and lowers it to a
// small tree whose variables are numbered slots.
package front

import (
	"fmt"
	"go/token"

	"github.com/yonder-hpc/yonder/internal/kernel/ir"
)

// A Program is an entry function and all that it uses.
type Program struct {
	Entry *Func
	// Init gives the package's variables their values. Its frame stays at the
	// bottom of the stack, where Global expressions find them.
	Init  *Func
	Funcs []*Func // all of them
	Loops int
	Sites int
	files *token.FileSet
}

// An Error is a fault in a kernel, or the reason why it cannot be run.
type Error struct {
	Pos    token.Position
	Reason string
}

func (e *Error) Error() string {
	if !e.Pos.IsValid() {
		return e.Pos.Filename + ": " + e.Reason
	}
	return e.Pos.String() + ": " + e.Reason
}

// Position returns the file, line and column of pos.
func (p *Program) Position(pos token.Pos) token.Position { return p.files.Position(pos) }

// Errorf returns an Error at pos.
func (p *Program) Errorf(pos token.Pos, format string, args ...any) *Error {
	return &Error{p.Position(pos), fmt.Sprintf(format, args...)}
}

// A Func is a function. Its frame starts with its parameters, then its results.
type Func struct {
	Name            string
	Pos             token.Pos
	Params, Results []Variable
	Body            *Stmt
	Slots           int
	Depth           int // of its statements and expressions
	// A function literal has no frame of its own: its Slots start at Base in
	// the frame of the function around it.
	Literal   bool
	Base      int
	Variables []Variable // all that can outlive a statement, for saved states
	captures  []*Expr    // the variables from outside a literal that it mentions
	effects
}

// A Variable occupies one slot for each scalar or slice in it.
type Variable struct {
	Name string
	Type *Type
	Slot int
	Pos  token.Pos
}

// An ExprKind says what an Expr computes.
type ExprKind uint8

// The kinds of expression. X, Y and Z are Expr.Args.
const (
	Const     ExprKind = iota // Bits
	Local                     // Slot, in the current frame
	Global                    // Slot, in the package's frame
	Field                     // the part of X that starts Slot slots in
	Index                     // X[Y]
	Arith                     // Op, with Bits as its Imm, on the Args
	AndAlso                   // X && Y
	OrElse                    // X || Y
	Len                       // len(X)
	Ahead                     // whether slices X and Y may overlap with X starting later
	Subslice                  // X[Y:Z]
	Make                      // make(Type, X), also kept in Slot
	Append                    // append(X, Y, ...), where nothing else shares X
	Composite                 // zeros but for Args[i] at Offsets[i]; built in Slot, or as a slice of Bits elements
	Call                      // Func(Args...), with its results left from Slot on
)

// An Expr is an expression.
type Expr struct {
	Kind    ExprKind
	Op      ir.Op
	Swapped bool // Op takes Y first: x > y is y < x, but x is computed first
	Type    *Type
	Pos     token.Pos
	Args    []*Expr
	Offsets []int
	Slot    int
	Bits    uint64
	Func    *Func
	Name    string // of a variable
}

// A StmtKind says what a Stmt does.
type StmtKind uint8

// The kinds of statement.
const (
	Block    StmtKind = iota // runs List, then forgets slots Lo to Hi
	Assign                   // Dst = Src, or Dst Op= Src; a nil Dst is _
	If                       // List[0] if Src[0] holds, else List[1] if there is one
	For                      // Loop
	Break                    // out of Target, a For or a Block
	Continue                 // with Target, a For
	Return                   // the results are in place already
	Panic                    // with Text
)

// A Stmt is a statement.
type Stmt struct {
	Kind StmtKind
	Op   ir.Op
	Pos  token.Pos
	// Before are calls taken out of the statement's expressions, made first.
	Before   []*Expr
	Dst, Src []*Expr
	List     []*Stmt
	Lo, Hi   int // in an Assign, spare slots for its values
	Loop     *Loop
	Target   *Stmt
	Text     string
	Update   *Update // if the statement may be a step of a reduction
	Site     *Site   // if it may be a nest: a loop, or a store to an array

	meter *meter // nil if the analysis made the statement
	cost  int    // of a visit
}

// A Loop is "for ; Cond; Post { Body }". Cond and Post may be nil.
type Loop struct {
	ID        int
	Cond      *Expr
	Post      *Stmt
	Body      *Stmt
	FirstSlot int      // of the variables that end with it
	Counted   *Counted // if the trip count is known on entry

	Assigns []*Expr // the scalar or slice variables that it assigns, one slot each
	Keeps   []*Expr // those of them, other than its counter, that are read after it
	Steps   []*Expr // the integers that its body only adds to
	Stores  bool    // it changes what some slice holds
	Breaks  bool    // a break leaves it
	Escapes []*Stmt // the jumps that leave it for somewhere other than its end
	Makes   bool    // it makes rows
	Nested  bool    // it has loops inside, or calls a function that has

	ScalarsOnly   bool // it indexes no slice
	Indexes       bool // its counter moves some array index
	IndexesRows   bool // its counter moves the last index of some array
	PicksElements bool // its counter moves an index in its condition
	Overwrites    bool // it stores to cells that its counter does not move, other than an inner loop's total
	SumsInside    bool // a loop inside it adds to a float declared inside it
}

// Counted describes a loop that steps Var by Step until it passes Limit.
type Counted struct {
	Var, Limit, Step *Expr
	Subtracts        bool // Step is subtracted
	Compare          token.Token
}

// A Site is a statement that may become a nest.
type Site struct {
	ID         int
	Uses       []*Expr   // the variables that it mentions, one slot each
	Reductions []*Update // one for each variable that it only reduces into
	// Exits are the blocks that leave a loop that is a search: only the first
	// iteration to reach one matters.
	Exits []*Stmt
}

// An UpdateKind is a way of folding terms into a variable.
type UpdateKind uint8

// The kinds of update.
const (
	Fold      UpdateKind = iota // v = v Op term
	MathFold                    // v = math.Min(v, term) or math.Max
	IfBeyond                    // if term > v { v = term }, or < when Op is Min
	IfAtLeast                   // the same with >= or <=
	Flag                        // v = term, a constant
)

// An Update is a statement seen as a step of a reduction.
type Update struct {
	Kind    UpdateKind
	Op      ir.Op
	Var     *Expr
	Terms   []*Expr
	Steps   []token.Pos // in Site.Reductions, all the statements like it
	Negated []bool      // which terms of a sum are subtracted
	// TakesNaN says that a comparing update replaces the variable if either is a NaN.
	TakesNaN bool
}
