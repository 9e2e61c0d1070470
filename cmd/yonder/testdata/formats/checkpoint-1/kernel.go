package stored

type solver struct {
	levels [][]float64
	clock  float64
}

// Solve keeps one of everything that a checkpoint can hold: a running helper,
// a struct, rotated arrays, a row, and a list that grows.
func Solve(u [][]float64, steps int) (total, last float64) {
	row, levels := u[1], make([][]float64, 3)
	for k := range levels {
		levels[k] = make([]float64, len(row))
	}
	s := solver{levels: levels}
	s, last = march(s, row, steps)
	for _, x := range s.levels[1] {
		total += x
	}
	return total, last
}

func march(s solver, force []float64, steps int) (solver, float64) {
	var history []float64
	for range steps {
		s.clock += 0.1
		sum := 0.0
		for i := 1; i < len(force); i++ {
			s.levels[2][i] = s.levels[1][i-1] - s.levels[0][i]/2 + s.clock*force[i]
			sum += s.levels[2][i]
		}
		s.levels[0], s.levels[1], s.levels[2] = s.levels[1], s.levels[2], s.levels[0]
		history = append(history, sum)
	}
	return s, history[0] + history[len(history)-1]
}
