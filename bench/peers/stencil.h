// What the stencil peers share: vectors, slabs with ghost planes, and the seeded
// data and digest that bench/stencil also computes in Go. They need AVX2 or AVX-512.
#include <immintrin.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#define PREFETCH(p) __builtin_prefetch(p, 0, 2) // into L2

// STREAM stores past the caches, which saves reading the line that it overwrites.
// WIDEN loads a signed byte into each lane.
#ifdef __AVX512F__
#define VECTOR 64
#define STREAM(p, v) _mm512_stream_ps((float *)(p), (__m512)(v))
#define WIDEN(p) ((ints)_mm512_cvtepi8_epi32(_mm_loadu_si128((__m128i *)(p))))
#else
#define VECTOR 32
#define STREAM(p, v) _mm256_stream_ps((float *)(p), (__m256)(v))
#define WIDEN(p) ((ints)_mm256_cvtepi8_epi32(_mm_loadl_epi64((__m128i *)(p))))
#endif

enum {
	LINE = 64,
	HUGE_PAGE = 2 << 20,
	FLOATS = VECTOR / 4,
	DOUBLES = VECTOR / 8,
	PAD = 80, // elements after each plane, so that like cells of neighbours share no cache set
	WARM_STEPS = 6,
};

// N, the problem's side, is set when compiling, so that strides are constants.
_Static_assert(N >= 2 * FLOATS && N % FLOATS == 0, "rows must be whole vectors, and at least two");

typedef float floats __attribute__((vector_size(VECTOR), aligned(4)));
typedef double doubles __attribute__((vector_size(VECTOR), aligned(8)));
typedef int32_t ints __attribute__((vector_size(VECTOR), aligned(4)));

#define F(p) (*(floats *)(p))
#define D(p) (*(doubles *)(p))

static int rank, ranks;

INLINE long min(long a, long b) { return a < b ? a : b; }
INLINE long max(long a, long b) { return a > b ? a : b; }

INLINE ints lanes(void) {
	ints v;
	for (int i = 0; i < FLOATS; i++) v[i] = i;
	return v;
}

// shifted returns the vector that starts n lanes into a and runs on into b, in
// place of a load that would cross a cache line.
INLINE floats shifted(floats a, floats b, int n) { return __builtin_shuffle(a, b, lanes() + n); }

INLINE floats blend(ints mask, floats yes, floats no) { return (floats)((mask & (ints)yes) | (~mask & (ints)no)); }

// A slab is a rank's planes lo to hi of an nz by ny by nx array.
typedef struct {
	char *origin; // of plane lo
	long nz, ny, nx, lo, hi, ghosts, size;
	long row, plane; // strides, in elements
} slab;

static slab new_slab(long nz, long ny, long nx, long ghosts, long size, long row, long plane) {
	static long made;
	slab s = {NULL, nz, ny, nx, nz * rank / ranks, nz * (rank + 1) / ranks, ghosts, size, row, plane};
	long stagger = (1 + made++ * 23 % 64) * LINE;
	long bytes = ((s.hi - s.lo + 2 * ghosts) * plane * size + stagger + LINE + HUGE_PAGE) / HUGE_PAGE * HUGE_PAGE;
	char *memory = aligned_alloc(HUGE_PAGE, bytes);
	if (!memory) {
		fprintf(stderr, "cannot allocate %ld bytes\n", bytes);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
	madvise(memory, bytes, MADV_HUGEPAGE);
	s.origin = (char *)memset(memory, 0, bytes) + stagger + ghosts * plane * size;
	return s;
}

INLINE void *at(const slab *s, long z, long y) { return s->origin + ((z - s->lo) * s->plane + y * s->row) * s->size; }

INLINE void swap(slab *a, slab *b) {
	slab t = *a;
	*a = *b;
	*b = t;
}

#define EACH_CELL(s) \
	for (long z = (s).lo; z < (s).hi; z++) \
		for (long y = 0; y < (s).ny; y++) \
			for (long x = 0, index = (z * (s).ny + y) * (s).nx; x < (s).nx; x++, index++)
#define CELL(type, s) ((type *)at(&(s), z, y))[x]
#define INSIDE(s, rim) (min(min(z, y), x) >= (rim) && z < (s).nz - (rim) && y < (s).ny - (rim) && x < (s).nx - (rim))

// Planes are contiguous, so they travel without packing. Computing the interior
// meanwhile gains nothing within a host, where the same cores do the copying.
INLINE void exchange(const slab *s) {
	int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
	int bytes = s->ghosts * s->plane * s->size;
	MPI_Request requests[4];
	_mm_sfence();
	MPI_Irecv(at(s, s->lo - s->ghosts, 0), bytes, MPI_BYTE, below, 0, MPI_COMM_WORLD, &requests[0]);
	MPI_Irecv(at(s, s->hi, 0), bytes, MPI_BYTE, above, 1, MPI_COMM_WORLD, &requests[1]);
	MPI_Isend(at(s, s->hi - s->ghosts, 0), bytes, MPI_BYTE, above, 0, MPI_COMM_WORLD, &requests[2]);
	MPI_Isend(at(s, s->lo, 0), bytes, MPI_BYTE, below, 1, MPI_COMM_WORLD, &requests[3]);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

INLINE double sum_over_ranks(double v) {
	MPI_Allreduce(MPI_IN_PLACE, &v, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return v;
}

// meet returns the time once every rank has called it.
static double meet(void) {
	_mm_sfence();
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Wtime();
}

// noise is in [0, 1), from splitmix64, with 24 bits so that a float holds it exactly.
INLINE float noise(uint64_t seed, uint64_t index) {
	uint64_t z = (index + (seed << 40) + 1) * 0x9e3779b97f4a7c15;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return (float)(int32_t)(z >> 40) / (1 << 24);
}

// digest sums the bits of this rank's cells, weighted by their indices counted from first.
static uint64_t digest(slab s, long first) {
	uint64_t sum = 0;
	EACH_CELL(s) sum += (s.size == 4 ? CELL(uint32_t, s) : CELL(uint64_t, s)) * (2 * (first + index) + 1);
	return sum;
}

typedef struct {
	double seconds;
	uint64_t digest; // of this rank's cells
	double sum;      // over all ranks, compared within a tolerance; 0 if the problem has none
} outcome;

// run sets up the problem, takes WARM_STEPS steps, and times the given number more.
static outcome run(long steps);

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (argc != 2) {
		fprintf(stderr, "usage: %s STEPS\n", argv[0]);
		MPI_Abort(MPI_COMM_WORLD, 2);
	}
	outcome o = run(atol(argv[1]));
	MPI_Allreduce(MPI_IN_PLACE, &o.digest, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0) printf("{\"Seconds\": %g, \"Digest\": %" PRIu64 ", \"Sum\": %.17g}\n", o.seconds, o.digest, o.sum);
	return MPI_Finalize();
}
