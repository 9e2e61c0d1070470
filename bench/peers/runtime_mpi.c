// The runtime suite on MPI: a window in one passive epoch, and plain messages.
#include "runtime_mpi.h"

static MPI_Win win;
static uint64_t *words, *buffer;

static void put(const uint64_t *src, int count, int at) {
	MPI_Put(src, count, MPI_UINT64_T, peer, at, count, MPI_UINT64_T, win);
	MPI_Win_flush(peer, win);
}

static uint64_t get(int at) {
	uint64_t v;
	MPI_Get(&v, 1, MPI_UINT64_T, peer, at, 1, MPI_UINT64_T, win);
	MPI_Win_flush(peer, win);
	return v;
}

static uint64_t put_flush(long n) {
	start();
	for (uint64_t i = 0; rank == 0 && i < n; i++) put(&i, 1, 0);
	stop();
	return get(0);
}

static uint64_t get_word(long n) {
	uint64_t sum = 0;
	words[0] = noise(rank);
	start();
	for (long i = 0; rank == 0 && i < n; i++) sum += get(0);
	stop();
	return sum;
}

static uint64_t fetch_add(long n) {
	uint64_t sum = 0, three = 3, old;
	words[0] = 0;
	start();
	for (long i = 0; rank == 0 && i < n; i++) {
		MPI_Fetch_and_op(&three, &old, MPI_UINT64_T, peer, 0, MPI_SUM, win);
		MPI_Win_flush(peer, win);
		sum += old;
	}
	stop();
	return sum;
}

// Across a network, puts land only while their target is in MPI.
static void await(volatile uint64_t *flag, uint64_t count) {
	while (*flag < count) {
#ifdef NETWORK
		MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
#endif
	}
}

// The flag is on a cache line of its own, as a signal's counter is.
static uint64_t put_signal(long n) {
	enum { FLAG = 512 };
	volatile uint64_t *mine = words;
	uint64_t v = 0;
	mine[FLAG] = 0;
	start();
	for (uint64_t i = 1; i <= n; i++) {
		if (rank == 1) { await(&mine[FLAG], i); v = mine[0]; }
		v += 3;
		put(&v, 1, 0);
		put(&i, 1, FLAG);
		if (rank == 0) { await(&mine[FLAG], i); v = mine[0]; }
	}
	stop();
	return v;
}

static uint64_t put_mib(long n) {
	uint64_t digest = 0;
	for (long i = 0; i < MIB_WORDS; i++) buffer[i] = noise(i);
	start();
	for (long i = 0; rank == 0 && i < n; i++) put(buffer, MIB_WORDS, 0);
	stop();
	for (long i = 0; i < MIB_WORDS; i += 511) digest = 31 * digest + get(i);
	barrier();
	return digest;
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	peer = 1 - rank;
	MPI_Win_allocate(8 * MIB_WORDS, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &words, &win);
	MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
	buffer = huge(8 * LONG);
	doubles = huge(8 * LONG);
	run_cases((struct bench_case[]){
		{"put+flush", 100000, put_flush},
		{"get", 100000, get_word},
		{"fetch-add", 100000, fetch_add},
		{"put-signal-round-trip", 5000, put_signal},
		{"barrier", 10000, barriers},
		{"allreduce-1", 10000, allreduce_one},
		{"allreduce-2^20", 4, allreduce_long},
		{"message", 50000, messages},
		{"put-1MiB", 100, put_mib},
		{0}}, argc, argv);
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
	return MPI_Finalize();
}
