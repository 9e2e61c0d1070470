package main

// Smooth adds to each x[i] but the first the mean of y[i]'s neighbours, and
// returns the sum of the squares of those y[i]. y has one more cell than x.
func Smooth(x, y []float32) (e float32) {
	for i := 1; i < len(x); i++ {
		x[i] += (y[i-1] + y[i+1]) / 2
		e += y[i] * y[i]
	}
	return e
}

// Ramp is Smooth with y[i] = i.
func Ramp(x, y []float32) (e float32) {
	for i := range y {
		y[i] = float32(i)
	}
	return Smooth(x, y)
}
