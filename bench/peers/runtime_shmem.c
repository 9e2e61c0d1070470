// The runtime suite on OpenSHMEM, which has no messages.
#include <shmem.h>
#include "runtime.h"

// All are on the symmetric heap, which peers map, unlike static data.
static long *words, *buffer, *syncs;
static double *doubles, *work;

static void barrier(void) { shmem_barrier_all(); }

static uint64_t put_flush(long n) {
	start();
	for (long i = 0; rank == 0 && i < n; i++) {
		shmem_long_p(words, i, peer);
		shmem_quiet();
	}
	stop();
	return shmem_long_g(words, peer);
}

static uint64_t get_word(long n) {
	uint64_t sum = 0;
	words[0] = noise(rank);
	start();
	for (long i = 0; rank == 0 && i < n; i++) sum += shmem_long_g(words, peer);
	stop();
	return sum;
}

static uint64_t fetch_add(long n) {
	uint64_t sum = 0;
	words[0] = 0;
	start();
	for (long i = 0; rank == 0 && i < n; i++) sum += shmem_long_atomic_fetch_add(words, 3, peer);
	stop();
	return sum;
}

// The flag is on a cache line of its own, as a signal's counter is.
static uint64_t put_signal(long n) {
	long *flag = words + 512, v = 0;
	*flag = 0;
	start();
	for (long i = 1; i <= n; i++) {
		if (rank == 1) { shmem_long_wait_until(flag, SHMEM_CMP_GE, i); v = words[0]; }
		shmem_long_p(words, v + 3, peer);
		shmem_fence();
		shmem_long_p(flag, i, peer);
		if (rank == 0) { shmem_long_wait_until(flag, SHMEM_CMP_GE, i); v = words[0]; }
	}
	stop();
	return v;
}

static uint64_t barriers(long n) {
	start();
	for (long i = 0; i < n; i++) barrier();
	stop();
	return 0;
}

// Alternating the work arrays spares a barrier between reductions.
static void allreduce(double *data, int count, long turn) {
	shmem_double_sum_to_all(data, data, count, 0, 0, 2, work + turn % 2 * LONG, syncs + turn % 2 * SHMEM_REDUCE_SYNC_SIZE);
}

static uint64_t allreduce_one(long n) {
	uint64_t sum = 0;
	start();
	for (long i = 0; i < n; i++) {
		double *x = doubles + i % 2 * 8;
		*x = i + rank;
		allreduce(x, 1, i);
		sum += *x;
	}
	stop();
	return sum;
}

static uint64_t allreduce_long(long n) {
	uint64_t digest = 0;
	for (long i = 0; i < LONG; i++) doubles[i] = noise(2 * i + rank);
	start();
	for (long i = 0; i < n; i++) allreduce(doubles, LONG, i);
	stop();
	for (long i = 0; i < LONG; i++) digest = 31 * digest + (uint64_t)doubles[i];
	return digest;
}

static uint64_t put_mib(long n) {
	uint64_t digest = 0;
	for (long i = 0; i < MIB_WORDS; i++) buffer[i] = noise(i);
	start();
	for (long i = 0; rank == 0 && i < n; i++) {
		shmem_long_put(words, buffer, MIB_WORDS, peer);
		shmem_quiet();
	}
	stop();
	for (long i = 0; i < MIB_WORDS; i += 511) digest = 31 * digest + shmem_long_g(words + i, peer);
	barrier();
	return digest;
}

int main(int argc, char **argv) {
	shmem_init();
	rank = shmem_my_pe();
	peer = 1 - rank;
	words = shmem_align(4096, 8 * MIB_WORDS);
	doubles = shmem_align(4096, 8 * LONG);
	work = shmem_align(4096, 16 * LONG);
	syncs = shmem_malloc(16 * SHMEM_REDUCE_SYNC_SIZE);
	for (int i = 0; i < 2 * SHMEM_REDUCE_SYNC_SIZE; i++) syncs[i] = SHMEM_SYNC_VALUE;
	buffer = huge(8 * LONG);
	run_cases((struct bench_case[]){
		{"put+flush", 100000, put_flush},
		{"get", 100000, get_word},
		{"fetch-add", 100000, fetch_add},
		{"put-signal-round-trip", 5000, put_signal},
		{"barrier", 10000, barriers},
		{"allreduce-1", 10000, allreduce_one},
		{"allreduce-2^20", 4, allreduce_long},
		{"put-1MiB", 100, put_mib},
		{0}}, argc, argv);
	shmem_finalize();
	return 0;
}
