package matmul

// Product adds the product of A and B to C.
func Product(C, A, B [][]float32) {
	for i := range C {
		for k := range B {
			for j := range len(C[0]) {
				C[i][j] += A[i][k] * B[k][j]
			}
		}
	}
}
