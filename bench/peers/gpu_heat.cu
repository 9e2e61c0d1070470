// The 7-point heat step by hand, and a plain copy. It is CUDA C, in the names of
// internal/device/cuda/dialect.cu so that OpenCL can build it too.
//
// A thread owns four cells of a row, which it loads and stores as 16 bytes, and
// carries them through PLANES planes in registers. A group is 32 threads along x
// by 8 rows, so most neighbours across rows come from the first-level cache.

typedef struct __attribute__((aligned(16))) { f32 x, y, z, w; } quad;

#ifdef COPY

KERNEL run(GLOBAL const quad *RESTRICT src, GLOBAL quad *RESTRICT dst, WORDS) {
	i64 i = GROUP_X * THREADS + THREAD;
	if (i < W(0)) dst[i] = src[i];
}

#else

#define STEP(centre, below, above, north, south, west, east) \
	(centre + k * (below + above + north + south + west + east - 6 * centre))

UNROLLED_KERNEL run(GLOBAL const quad *RESTRICT u, GLOBAL quad *RESTRICT next, WORDS) {
	const int n = W(0), quads = n / 4, plane = n * quads;
	const f32 k = f32_of(W(1));
	const int x = GROUP_X * 32 + THREAD % 32, y = GROUP_Y * (THREADS / 32) + THREAD / 32, first = 1 + GROUP_Z * PLANES;
	if (x >= quads || y < 1 || y >= n - 1) return;
	const int count = n - 1 - first < PLANES ? n - 1 - first : PLANES;
	const i64 start = (i64)first * plane + y * quads + x;
	u += start, next += start;

	quad below = u[-plane], here = u[0];
#pragma unroll 4
	for (int z = 0; z < count; z++, u += plane, next += plane) {
		const quad above = u[plane], north = u[-quads], south = u[quads];
		const f32 west = u[-1].w, east = u[1].x;
		quad out;
		out.x = x == 0 ? here.x : STEP(here.x, below.x, above.x, north.x, south.x, west, here.y);
		out.y = STEP(here.y, below.y, above.y, north.y, south.y, here.x, here.z);
		out.z = STEP(here.z, below.z, above.z, north.z, south.z, here.y, here.w);
		out.w = x == quads - 1 ? here.w : STEP(here.w, below.w, above.w, north.w, south.w, here.z, east);
		*next = out;
		below = here, here = above;
	}
}

#endif
