// 7-point float32 heat, as in examples/heat3d.
#include "stencil.h"

enum {
	DY = N,
	DZ = N * DY + PAD,
	IN_CACHE = N <= 128,
	PLANES = IN_CACHE ? 3 : 2,      // swept together, sharing loads
	TILE = (128 << 10) / (4 * N),   // rows, so that the planes in use stay in L2
	AHEAD = IN_CACHE ? 1024 : 2048, // cells
};

INLINE void cells(const float *u, float *next, floats k, int planes) {
	floats below = F(u - DZ), centre = F(u);
	UNROLLED for (int i = 0; i < planes; i++, u += DZ, next += DZ) {
		PREFETCH(u + DZ + AHEAD);
		floats above = F(u + DZ), left = shifted(F(u - FLOATS), centre, FLOATS - 1), right = shifted(centre, F(u + FLOATS), 1);
		floats v = centre + k * (below + above + F(u - DY) + F(u + DY) + left + right - 6 * centre);
		if (IN_CACHE) F(next) = v;
		else STREAM(next, v);
		below = centre, centre = above;
	}
}

INLINE void rows(const float *u, float *next, long count, int planes) {
	// A rate of 0 keeps a row's two boundary cells, so that whole vectors can be stored.
	floats zero = {0}, k = zero + 0.15f, first = blend(lanes() > 0, k, zero), last = blend(lanes() < FLOATS - 1, k, zero);
	for (; count > 0; count--, u += DY, next += DY) {
		cells(u, next, first, planes);
		for (long x = FLOATS; x < N - FLOATS; x += FLOATS) cells(u + x, next + x, k, planes);
		cells(u + N - FLOATS, next + N - FLOATS, last, planes);
	}
}

static void advance(slab *u, slab *next, long steps) {
	for (long t = 0; t < steps; t++) {
		exchange(u);
		for (long y = 1; y < N - 1; y += TILE) {
			long z = max(u->lo, 1), end = min(u->hi, N - 1), count = min(TILE, N - 1 - y);
			for (; z + PLANES <= end; z += PLANES) rows(at(u, z, y), at(next, z, y), count, PLANES);
			for (; z < end; z++) rows(at(u, z, y), at(next, z, y), count, 1);
		}
		swap(u, next);
	}
}

static outcome run(long steps) {
	slab u = new_slab(N, N, N, 1, 4, DY, DZ), next = new_slab(N, N, N, 1, 4, DY, DZ);
	EACH_CELL(u) CELL(float, u) = CELL(float, next) = noise(1, index);
	advance(&u, &next, WARM_STEPS);
	double start = meet();
	advance(&u, &next, steps);
	double seconds = meet() - start, spread = 0;
	EACH_CELL(u) spread += (CELL(float, u) - 0.5) * (CELL(float, u) - 0.5);
	return (outcome){seconds, digest(u, 0), sum_over_ranks(spread)};
}
