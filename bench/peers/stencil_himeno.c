// Himeno's Jacobi sweeps on N by N by 2N cells, as in examples/himeno, with the
// residual reduced and tested after each. The benchmark's copy from wrk2 to p
// follows one plane behind the sweep, while both are still in cache.
#include "stencil.h"

enum { DJ = 2 * N, DI = N * DJ + PAD, AHEAD = 64 };

// The twelve arrays that are only read share a slab, plane by plane.
enum { A = 0, B = 4, C = 7, BND = 10, WRK1 = 11, FIELDS = 12 };
#define FIELD(f) F(fields + (f) * DI)

// bnd is 0 on the boundary, so a plane's inner rows are one run of whole vectors.
static double plane(const float *p, const float *fields, float *wrk2) {
	floats squares = {0};
	for (long k = 0; k < (N - 2) * DJ; k += FLOATS, p += FLOATS, fields += FLOATS) {
		UNROLLED for (int f = 0; f < FIELDS; f++) PREFETCH(fields + f * DI + AHEAD);
		PREFETCH(p + DI + 2 * DJ);
		floats s0 = FIELD(A) * F(p + DI) + FIELD(A + 1) * F(p + DJ) + FIELD(A + 2) * F(p + 1) +
			FIELD(B) * (F(p + DI + DJ) - F(p + DI - DJ) - F(p - DI + DJ) + F(p - DI - DJ)) +
			FIELD(B + 1) * (F(p + DJ + 1) - F(p - DJ + 1) - F(p + DJ - 1) + F(p - DJ - 1)) +
			FIELD(B + 2) * (F(p + DI + 1) - F(p - DI + 1) - F(p + DI - 1) + F(p - DI - 1)) +
			FIELD(C) * F(p - DI) + FIELD(C + 1) * F(p - DJ) + FIELD(C + 2) * F(p - 1) + FIELD(WRK1);
		floats ss = (s0 * FIELD(A + 3) - F(p)) * FIELD(BND);
		squares += ss * ss;
		F(wrk2 + k) = F(p) + 0.8f * ss;
	}
	double gosa = 0;
	for (int i = 0; i < FLOATS; i++) gosa += squares[i];
	return gosa;
}

static double advance(slab p, slab fields, slab wrk2, long sweeps) {
	long first = max(p.lo, 1), end = min(p.hi, N - 1);
	double gosa = 1;
	for (long t = 0; t < sweeps && gosa >= 1e-30; t++) {
		exchange(&p);
		gosa = 0;
		for (long i = first; i <= end; i++) {
			if (i < end) gosa += plane(at(&p, i, 1), at(&fields, i, 1), at(&wrk2, i, 1));
			if (i > first) memcpy(at(&p, i - 1, 1), at(&wrk2, i - 1, 1), (N - 2) * DJ * sizeof(float));
		}
		gosa = sum_over_ranks(gosa);
	}
	return gosa;
}

static outcome run(long sweeps) {
	slab p = new_slab(N, N, 2 * N, 1, 4, DJ, DI), wrk2 = new_slab(N, N, 2 * N, 0, 4, DJ, DI);
	slab fields = new_slab(N, N, 2 * N, 0, 4, DJ, FIELDS * DI);
	EACH_CELL(p) {
		CELL(float, p) = noise(1, index);
		for (int f = 0; f < FIELDS; f++) {
			float small = noise(2 + f, index) / 64, *cell = &CELL(float, fields) + f * DI;
			if (f == BND) *cell = INSIDE(p, 1);
			else if (f == A + 3) *cell = 0.15625f + small / 4;
			else if (f == WRK1 || (f >= B && f < C)) *cell = small;
			else *cell = 1 + small;
		}
	}
	advance(p, fields, wrk2, WARM_STEPS);
	double start = meet(), gosa = advance(p, fields, wrk2, sweeps), seconds = meet() - start;
	return (outcome){seconds, digest(p, 0), gosa};
}
