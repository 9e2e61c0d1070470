// The halo suite's peer: halo_mpi packed|in-place [CASE...]
//
// Two ranks each hold N^3 floats of a box that is periodic on every axis and cut
// along the slowest, and refresh one layer of ghosts on all six faces. Case
// faces-N does nothing else. Case used-N first copies the two ghost planes from
// the other rank over the planes next to them, so that, as in a simulation,
// what arrives is read and what leaves is new.
//
// Rows are unpadded, which puts one row's last cells in a cache line with the
// next row's first. Faces that wrap within a rank are copied directly, while the
// messages travel. The other two are packed by hand, or sent in place along with
// the ghosts between their rows.
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BATCHES = 7, HUGE_PAGE = 2 << 20, ROWS_AHEAD = 64 };

static int rank, packed;

#define AT(z, y, x) (u + (((z) + 1) * (n + 2) + (y) + 1) * (n + 2) + (x) + 1)

static float noise(uint64_t i) {
	uint64_t z = (i + 1) * 0x9e3779b97f4a7c15;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z >> 44;
}

static float *huge(size_t floats) {
	size_t bytes = (floats * sizeof(float) / HUGE_PAGE + 1) * HUGE_PAGE;
	void *p = aligned_alloc(HUGE_PAGE, bytes);
	madvise(p, bytes, MADV_HUGEPAGE);
	return memset(p, 0, bytes);
}

static void copy_plane(float *dst, long dst_pitch, const float *src, long src_pitch, long n) {
	for (long y = 0; y < n; y++) memcpy(dst + y * dst_pitch, src + y * src_pitch, n * sizeof(float));
}

static void wrap_plane(float *u, long n, long z) {
	long ahead = (n - 1 - z) * n < ROWS_AHEAD ? 0 : ROWS_AHEAD; // never into the ghost plane
	memcpy(AT(z, n, 0), AT(z, 0, 0), n * sizeof(float));
	for (long y = 0; y < n; y++) {
		float *row = AT(z, y, 0);
		__builtin_prefetch(row + ahead * (n + 2), 0, 2);
		row[-1] = row[n - 1];
		row[n] = row[0];
	}
	memcpy(AT(z, -1, 0), AT(z, n - 1, 0), n * sizeof(float));
}

static void exchange(float *u, long n, float *buffers, MPI_Request requests[4]) {
	MPI_Startall(2, requests);
	if (packed) {
		copy_plane(buffers + 2 * n * n, n, AT(n - 1, 0, 0), n + 2, n);
		copy_plane(buffers + 3 * n * n, n, AT(0, 0, 0), n + 2, n);
	}
	wrap_plane(u, n, 0); // these two are not written to while they are being sent
	wrap_plane(u, n, n - 1);
	MPI_Startall(2, requests + 2);
	for (long z = 1; z < n - 1; z++) wrap_plane(u, n, z);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	if (packed) {
		copy_plane(AT(-1, 0, 0), n + 2, buffers, n, n);
		copy_plane(AT(n, 0, 0), n + 2, buffers + n * n, n, n);
	}
}

static int ascending(const void *a, const void *b) {
	double x = *(const double *)a, y = *(const double *)b;
	return (x > y) - (x < y);
}

static void run(const char *name, long n, int used) {
	float *u = huge((n + 2) * (n + 2) * (n + 2)), *buffers = huge(4 * n * n);
	for (long z = 0; z < n; z++)
		for (long y = 0; y < n; y++)
			for (long x = 0; x < n; x++) *AT(z, y, x) = noise(((rank * n + z) * n + y) * n + x);

	MPI_Request requests[4];
	float *planes[4] = {AT(-1, 0, 0), AT(n, 0, 0), AT(n - 1, 0, 0), AT(0, 0, 0)};
	for (int i = 0; i < 4; i++) {
		float *data = packed ? buffers + i * n * n : planes[i];
		int count = packed ? n * n : n * (n + 2) - 2;
		if (i < 2) MPI_Recv_init(data, count, MPI_FLOAT, 1 - rank, i, MPI_COMM_WORLD, &requests[i]);
		else MPI_Send_init(data, count, MPI_FLOAT, 1 - rank, i - 2, MPI_COMM_WORLD, &requests[i]);
	}

	long steps = (1 << 20) / (n * n) + 1;
	double times[BATCHES];
	for (int i = 0; i < BATCHES; i++) {
		MPI_Barrier(MPI_COMM_WORLD);
		double start = MPI_Wtime();
		for (long step = 0; step < steps; step++) {
			if (used) {
				copy_plane(AT(0, 0, 0), n + 2, AT(-1, 0, 0), n + 2, n);
				copy_plane(AT(n - 1, 0, 0), n + 2, AT(n, 0, 0), n + 2, n);
			}
			exchange(u, n, buffers, requests);
		}
		MPI_Barrier(MPI_COMM_WORLD);
		times[i] = (MPI_Wtime() - start) / steps;
	}

	uint64_t digest = 0;
	for (long a = 0; a < n; a++)
		for (long b = 0; b < n; b++) {
			float *ghosts[] = {AT(-1, a, b), AT(n, a, b), AT(a, -1, b), AT(a, n, b), AT(a, b, -1), AT(a, b, n)};
			for (int i = 0; i < 6; i++) digest = digest * 31 + (uint64_t)*ghosts[i];
		}
	MPI_Allreduce(MPI_IN_PLACE, &digest, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	qsort(times, BATCHES, sizeof *times, ascending);
	if (rank == 0) printf("%s %g %" PRIu64 "\n", name, times[BATCHES / 2], digest);
	for (int i = 0; i < 4; i++) MPI_Request_free(&requests[i]);
	free(u);
	free(buffers);
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	packed = argc < 2 || !strcmp(argv[1], "packed");
	for (int used = 0; used < 2; used++)
		for (long n = 32; n <= 256; n *= 2) {
			char name[16];
			snprintf(name, sizeof name, "%s-%ld", used ? "used" : "faces", n);
			int wanted = argc <= 2;
			for (int i = 2; i < argc; i++) wanted |= !strcmp(argv[i], name);
			if (wanted) run(name, n, used);
		}
	MPI_Finalize();
}
