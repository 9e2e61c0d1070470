package ir

// Partners returns, for each Loop and While, the place of its End, and for each
// End that of its Loop.
func Partners(code []Instr) []int {
	partner := make([]int, len(code))
	var open []int // Loops, each followed by its Whiles
	for v, in := range code {
		switch in.Op {
		case Loop, While:
			open = append(open, v)
		case End:
			for closed := false; !closed; open = open[:len(open)-1] {
				start := open[len(open)-1]
				partner[start], partner[v], closed = v, start, code[start].Op == Loop
			}
		}
	}
	return partner
}

// LastUses returns the place after which each value is no longer needed. One
// that a loop uses from outside is needed until that loop's End.
func LastUses(code []Instr, partner []int) []int {
	last := make([]int, len(code))
	var open []int
	for v, in := range code {
		last[v] = v
		for _, operand := range in.Operands() {
			last[operand] = max(last[operand], v)
			for _, loop := range open {
				if loop > int(operand) {
					last[operand] = max(last[operand], partner[loop])
				}
			}
		}
		switch in.Op {
		case Loop:
			open = append(open, v)
		case End:
			open = open[:len(open)-1]
		}
	}
	return last
}
