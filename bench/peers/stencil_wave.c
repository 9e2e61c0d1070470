// The radius-4 wave of examples/acoustic. The new time level overwrites the
// oldest, whose cache lines have just been read.
#include "stencil.h"

enum {
	RADIUS = 4,
	DY = N,
	DZ = N * DY + PAD,
	PLANES = 2, // swept together, sharing loads
	TILE = 24,  // rows, so that the planes in use stay in L2
};

static const float coefficient[] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};

INLINE void cells(float *prev, const float *cur, const float *vel) {
	PREFETCH(cur + (RADIUS + PLANES) * DZ), PREFETCH(prev + PLANES * DZ), PREFETCH(vel + PLANES * DZ);
	floats left = F(cur - FLOATS), centre = F(cur), right = F(cur + FLOATS), laplacian = 3 * coefficient[0] * centre;
	UNROLLED for (int r = 1; r <= RADIUS; r++)
		laplacian += coefficient[r] * (shifted(left, centre, FLOATS - r) + shifted(centre, right, r) +
			F(cur - r * DY) + F(cur + r * DY) + F(cur - r * DZ) + F(cur + r * DZ));
	F(prev) = 2 * centre - F(prev) + F(vel) * laplacian;
}

// The rim has no pressure and no speed, so a tile's rows are one run of whole vectors.
INLINE void rows(float *prev, const float *cur, const float *vel, long count, int planes) {
	for (long x = 0; x < count * DY; x += FLOATS)
		UNROLLED for (int i = 0; i < planes; i++) {
			// The next planes will also need the rows on either side of the tile.
			if (x < 2 * RADIUS * DY) PREFETCH(cur + (i + planes) * DZ + x + (x < RADIUS * DY ? -RADIUS : count - RADIUS) * DY);
			cells(prev + x + i * DZ, cur + x + i * DZ, vel + x + i * DZ);
		}
}

static void advance(slab *prev, slab *cur, const slab *vel, long steps) {
	for (long t = 0; t < steps; t++) {
		exchange(cur);
		for (long y = RADIUS; y < N - RADIUS; y += TILE) {
			long z = max(cur->lo, RADIUS), end = min(cur->hi, N - RADIUS), count = min(TILE, N - RADIUS - y);
			for (; z + PLANES <= end; z += PLANES) rows(at(prev, z, y), at(cur, z, y), at(vel, z, y), count, PLANES);
			for (; z < end; z++) rows(at(prev, z, y), at(cur, z, y), at(vel, z, y), count, 1);
		}
		swap(prev, cur);
	}
}

static outcome run(long steps) {
	slab prev = new_slab(N, N, N, RADIUS, 4, DY, DZ), cur = new_slab(N, N, N, RADIUS, 4, DY, DZ), vel = new_slab(N, N, N, 0, 4, DY, DZ);
	EACH_CELL(cur) if (INSIDE(cur, RADIUS)) {
		CELL(float, prev) = noise(1, index) - 0.5f;
		CELL(float, cur) = noise(2, index) - 0.5f;
		CELL(float, vel) = (1 + noise(3, index)) / 16;
	}
	advance(&prev, &cur, &vel, WARM_STEPS);
	double start = meet();
	advance(&prev, &cur, &vel, steps);
	double seconds = meet() - start;
	return (outcome){seconds, digest(cur, 0), 0};
}
