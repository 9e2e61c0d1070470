// The cluster suite's cases as plain sends and receives.
#include "runtime_mpi.h"

static uint64_t *buffer;

static void to_peer(const uint64_t *src, int count) { MPI_Send(src, count, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD); }
static void from_peer(uint64_t *dst, int count) { MPI_Recv(dst, count, MPI_UINT64_T, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

static uint64_t round_trip(long n) {
	uint64_t v = 0;
	start();
	for (long i = 0; i < n; i++) {
		if (rank == 1) from_peer(&v, 1);
		v += 3;
		to_peer(&v, 1);
		if (rank == 0) from_peer(&v, 1);
	}
	stop();
	return v;
}

// move_mib sends 1 MiB from one rank n times. An empty message goes the other way after each group.
static uint64_t move_mib(long n, int sender, long group) {
	uint64_t digest = 0;
	for (long i = 0; i < MIB_WORDS; i++) buffer[i] = rank == sender ? noise(i) : 0;
	start();
	for (long i = 1; i <= n; i++) {
		if (rank == sender) to_peer(buffer, MIB_WORDS);
		else from_peer(buffer, MIB_WORDS);
		if (i % group != 0) continue;
		if (rank == sender) from_peer(NULL, 0);
		else to_peer(NULL, 0);
	}
	stop();
	for (long i = 0; i < MIB_WORDS; i += 511) digest = 31 * digest + buffer[i];
	MPI_Bcast(&digest, 1, MPI_UINT64_T, 1 - sender, MPI_COMM_WORLD);
	return digest;
}

static uint64_t put_mib(long n) { return move_mib(n, 0, 1); }
static uint64_t stream_mib(long n) { return move_mib(n, 0, n); }
static uint64_t get_mib(long n) { return move_mib(n, 1, 1); }

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	peer = 1 - rank;
	buffer = huge(8 * LONG);
	doubles = huge(8 * LONG);
	run_cases((struct bench_case[]){
		{"put-signal-round-trip", 5000, round_trip},
		{"barrier", 10000, barriers},
		{"allreduce-1", 10000, allreduce_one},
		{"allreduce-2^20", 4, allreduce_long},
		{"message", 50000, messages},
		{"put-1MiB", 100, put_mib},
		{"stream-1MiB", 100, stream_mib},
		{"get-1MiB", 100, get_mib},
		{0}}, argc, argv);
	return MPI_Finalize();
}
