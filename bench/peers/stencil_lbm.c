// The D2Q9 flow of examples/lbm, streamed and collided in one pass. A slab's
// plane holds one row of each of the nine populations.
#include "stencil.h"

enum { DQ = N + PAD, DY = 9 * DQ, AHEAD = 384 };

static const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
static const float weight[9] = {4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};
static const float omega = 1.25f;

#define EACH_Q UNROLLED for (int q = 0; q < 9; q++)

enum place { INLET, MIDDLE, OUTLET };
enum { LINE_FLOATS = LINE / 4, PARTS = LINE / VECTOR };

INLINE void cells(const float *f, floats *out, const int8_t *solid, enum place place) {
	floats c[9];
	EACH_Q {
		PREFETCH(f + q * DQ - cy[q] * DY + AHEAD);
		c[q] = F(f + q * DQ - cy[q] * DY - cx[q]);
	}
	floats rho = c[0] + c[1] + c[2] + c[3] + c[4] + c[5] + c[6] + c[7] + c[8];
	floats ux = (c[1] - c[3] + c[5] - c[6] - c[7] + c[8]) / rho, uy = (c[2] - c[4] + c[5] + c[6] - c[7] - c[8]) / rho;
	floats square = 1.5f * (ux * ux + uy * uy), x = 3 * ux, y = 3 * uy, sum = 3 * (ux + uy), difference = 3 * (ux - uy);
	floats cu[9] = {{0}, x, y, -x, -y, sum, -difference, -sum, difference};
	ints wall = WIDEN(solid);
	EACH_Q {
		floats v = c[q] + omega * (weight[q] * rho * (1 + cu[q] + 0.5f * cu[q] * cu[q] - square) - c[q]);
		v = blend(wall, c[opposite[q]], v);
		if (place == INLET) v[0] = f[q * DQ];
		if (place == OUTLET) v[FLOATS - 1] = v[FLOATS - 2];
		out[q] = v;
	}
}

// A line is stored all at once: nine half-written ones overflow the write-combining buffers.
INLINE void line(const float *f, float *next, const int8_t *solid, enum place place) {
	floats out[PARTS][9];
	UNROLLED for (int i = 0; i < PARTS; i++)
		cells(f + i * FLOATS, out[i], solid + i * FLOATS, i == (place == OUTLET ? PARTS - 1 : 0) ? place : MIDDLE);
	EACH_Q UNROLLED for (int i = 0; i < PARTS; i++) STREAM(next + q * DQ + i * FLOATS, out[i][q]);
}

// Only the three populations that cross each face are sent.
static void exchange_ring(const slab *f) {
	int below = (rank + ranks - 1) % ranks, above = (rank + 1) % ranks, count = 0;
	MPI_Request requests[12];
	_mm_sfence();
	for (int q = 0; q < 9; q++) {
		if (!cy[q]) continue;
		bool up = cy[q] > 0;
		MPI_Irecv(at(f, up ? f->lo - 1 : f->hi, q), N, MPI_FLOAT, up ? below : above, q, MPI_COMM_WORLD, &requests[count++]);
		MPI_Isend(at(f, up ? f->hi - 1 : f->lo, q), N, MPI_FLOAT, up ? above : below, q, MPI_COMM_WORLD, &requests[count++]);
	}
	MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void advance(slab *f, slab *next, slab solid, long steps) {
	const long last = N - LINE_FLOATS;
	for (long t = 0; t < steps; t++) {
		exchange_ring(f);
		for (long y = f->lo; y < f->hi; y++) {
			const float *from = at(f, y, 0);
			const int8_t *walls = at(&solid, y, 0);
			float *to = at(next, y, 0);
			line(from, to, walls, INLET);
			for (long x = LINE_FLOATS; x < last; x += LINE_FLOATS) line(from + x, to + x, walls + x, MIDDLE);
			line(from + last, to + last, walls + last, OUTLET);
		}
		swap(f, next);
	}
}

// population returns a view of one population as an N by 1 by N slab.
static slab population(slab f, int q) {
	f.origin = at(&f, f.lo, q);
	f.ny = 1;
	return f;
}

static outcome run(long steps) {
	slab f = new_slab(N, 9, N, 1, 4, DQ, DY), next = new_slab(N, 9, N, 1, 4, DQ, DY), solid = new_slab(N, 1, N, 0, 1, N, N);
	for (int q = 0; q < 9; q++) {
		slab a = population(f, q), b = population(next, q);
		EACH_CELL(a) CELL(float, a) = CELL(float, b) = weight[q] * (1 + noise(1, q * N * N + index) / 8);
	}
	EACH_CELL(solid) CELL(int8_t, solid) = -((z - N / 2) * (z - N / 2) + (x - N / 4) * (x - N / 4) < N * N / 64);
	advance(&f, &next, solid, WARM_STEPS);
	double start = meet();
	advance(&f, &next, solid, steps);
	outcome o = {meet() - start, 0, 0};
	for (int q = 0; q < 9; q++) o.digest += digest(population(f, q), q * N * N);
	return o;
}
