// 5-point float64 heat and its energy, as in examples/heat. A slab's planes are single rows.
#include "stencil.h"

enum {
	DY = N + PAD,
	ROWS = 2,    // swept together, sharing loads
	AHEAD = 512, // cells
};

INLINE void cells(const double *u, double *next, doubles k, int count) {
	UNROLLED for (int i = 0; i < count; i++, u += DY, next += DY) {
		PREFETCH(u + DY + AHEAD);
		STREAM(next, D(u) + k * (D(u - DY) + D(u + DY) + D(u - 1) + D(u + 1) - 4 * D(u)));
	}
}

INLINE void rows(const double *u, double *next, int count) {
	// A rate of 0 keeps a row's two boundary cells, so that whole vectors can be stored.
	doubles k = (doubles){0} + 0.2, first = k, last = k;
	first[0] = last[DOUBLES - 1] = 0;
	cells(u, next, first, count);
	for (long x = DOUBLES; x < N - DOUBLES; x += DOUBLES) cells(u + x, next + x, k, count);
	cells(u + N - DOUBLES, next + N - DOUBLES, last, count);
}

static double advance(slab *u, slab *next, long steps) {
	for (long t = 0; t < steps; t++) {
		exchange(u);
		long y = max(u->lo, 1), end = min(u->hi, N - 1);
		for (; y + ROWS <= end; y += ROWS) rows(at(u, y, 0), at(next, y, 0), ROWS);
		for (; y < end; y++) rows(at(u, y, 0), at(next, y, 0), 1);
		swap(u, next);
	}
	doubles squares = {0};
	for (long y = u->lo; y < u->hi; y++) {
		const double *p = at(u, y, 0);
		for (long x = 0; x < N; x += DOUBLES) squares += D(p + x) * D(p + x);
	}
	double energy = 0;
	for (int i = 0; i < DOUBLES; i++) energy += squares[i];
	return sum_over_ranks(energy);
}

static outcome run(long steps) {
	slab u = new_slab(N, 1, N, 1, 8, DY, DY), next = new_slab(N, 1, N, 1, 8, DY, DY);
	EACH_CELL(u) CELL(double, u) = CELL(double, next) = noise(1, index);
	advance(&u, &next, WARM_STEPS);
	double start = meet(), energy = advance(&u, &next, steps), seconds = meet() - start;
	return (outcome){seconds, digest(u, 0), energy};
}
