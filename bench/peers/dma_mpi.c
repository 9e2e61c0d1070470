// Strided puts with Open MPI's vector datatype. bench/dma/strided.go has the same layouts.
#include <mpi.h>
#include "runtime.h"

enum { ROWS = 8192, MOST_PITCH = 24 };

static MPI_Win window;
static uint64_t *target, *source;

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

// Rows and pitches count 8-byte words.
static uint64_t put(long n, int row, int pitch, int dense_source) {
	MPI_Datatype vector;
	MPI_Type_vector(ROWS, row, pitch, MPI_UINT64_T, &vector);
	MPI_Type_commit(&vector);
	memset(target, 0, ROWS * MOST_PITCH * 8);
	start();
	for (long i = 0; rank == 0 && i < n; i++) {
		MPI_Put(source, dense_source ? ROWS * row : 1, dense_source ? MPI_UINT64_T : vector, peer, 0, 1, vector, window);
		MPI_Win_flush(peer, window);
	}
	stop();
	MPI_Type_free(&vector);
	uint64_t digest = 0;
	for (uint64_t i = 0; i < ROWS * MOST_PITCH; i++) digest += (i + 1) * target[i];
	MPI_Bcast(&digest, 1, MPI_UINT64_T, 1, MPI_COMM_WORLD);
	return digest;
}

static uint64_t rows8(long n) { return put(n, 1, 9, 0); }
static uint64_t rows64(long n) { return put(n, 8, 24, 0); }
static uint64_t unpack8(long n) { return put(n, 1, 9, 1); }
static uint64_t unpack64(long n) { return put(n, 8, 24, 1); }

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	peer = 1 - rank;
	source = huge(2 << 20);
	for (int i = 0; i < ROWS * MOST_PITCH; i++) source[i] = noise(i);
	MPI_Win_allocate(ROWS * MOST_PITCH * 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &target, &window);
	MPI_Win_lock_all(0, window);
	run_cases((struct bench_case[]){
		{"8-byte-rows", 100, rows8}, {"64-byte-rows", 100, rows64},
		{"8-byte-rows-from-dense", 100, unpack8}, {"64-byte-rows-from-dense", 100, unpack64}, {0},
	}, argc, argv);
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
	MPI_Finalize();
}
