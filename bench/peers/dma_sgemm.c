// OpenBLAS on the product that bench/dma/product.go times.
#include <cblas.h>
#include "runtime.h"

enum { N = 2048 };

static void barrier(void) {}

int main(void) {
	float *a = huge(N * N * 4), *b = huge(N * N * 4), *c = huge(N * N * 4);
	for (int i = 0; i < N * N; i++) a[i] = noise(i) % 16, b[i] = noise(N * N + i) % 16;
	for (int i = 0; i < 2; i++) {
		memset(c, 0, N * N * 4);
		start();
		cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 1, c, N);
		stop();
	}
	uint64_t digest = 0;
	for (uint64_t i = 0; i < N * N; i++) digest += (i + 1) * (uint64_t)c[i];
	printf("product-2048 %g %" PRIu64 "\n", elapsed, digest);
	fprintf(stderr, "%s\n", openblas_get_corename());
}
