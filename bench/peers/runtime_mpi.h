// The cases that use MPI's messages and collectives, on one host or two.
#include <mpi.h>
#include "runtime.h"

static double *doubles;

static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }

static uint64_t barriers(long n) {
	start();
	for (long i = 0; i < n; i++) barrier();
	stop();
	return 0;
}

static uint64_t allreduce_one(long n) {
	uint64_t sum = 0;
	start();
	for (long i = 0; i < n; i++) {
		double x = i + rank;
		MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		sum += x;
	}
	stop();
	return sum;
}

static uint64_t allreduce_long(long n) {
	uint64_t digest = 0;
	for (long i = 0; i < LONG; i++) doubles[i] = noise(2 * i + rank);
	start();
	for (long i = 0; i < n; i++) MPI_Allreduce(MPI_IN_PLACE, doubles, LONG, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	stop();
	for (long i = 0; i < LONG; i++) digest = 31 * digest + (uint64_t)doubles[i];
	return digest;
}

static uint64_t messages(long n) {
	uint64_t digest = 0, v;
	start();
	for (long i = 0; i < n; i++) {
		if (rank == 1) {
			v = noise(i);
			MPI_Send(&v, 1, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD);
		} else {
			MPI_Recv(&v, 1, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
			digest = 31 * digest + v;
		}
	}
	stop();
	return digest;
}
