// Makes a batch of strided copies. copy.go lays out the words: the number of
// copies, the first group of each, and then a record for each.

typedef struct __attribute__((aligned(16))) { u64 low, high; } u128;

enum { UNITS, UNIT, ADDING, IN_ORDER, DST };
enum { MEMORY, OFFSET, DIMS, AXES }; // of a side; an axis is a count and a stride, innermost first

#define MEMORIES(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) \
	each(8) each(9) each(10) each(11) each(12) each(13) each(14) each(15)
#define PARAMETER(i) GLOBAL u8 *m##i,
#define CHOOSE(i) if (to[MEMORY] == i) dst = m##i; if (from[MEMORY] == i) src = m##i;

FUNCTION i64 place(GLOBAL const i64 *RESTRICT side, u64 unit) {
	i64 at = side[OFFSET];
	GLOBAL const i64 *axis = side + AXES;
	for (int d = side[DIMS]; d > 1; d--, axis += 2) {
		u64 count = axis[0], rest = (unit | count) >> 32 ? unit / count : (u32)unit / (u32)count;
		at += (i64)(unit - rest * count) * axis[1];
		unit = rest;
	}
	return at + (i64)unit * axis[1];
}

#define APPLY(type, op) *(GLOBAL type *)d op *(GLOBAL const type *)s; break

KERNEL run(MEMORIES(PARAMETER) WORDS) {
	int copies = W(0), low = 0;
	for (int high = copies; high - low > 1;) {
		int middle = (low + high) / 2;
		if (W(1 + middle) <= GROUP_X) low = middle; else high = middle;
	}
	GLOBAL const i64 *copy = &W(2 + copies + low * (DST + 2 * SIDE_WORDS)), *to = copy + DST, *from = to + SIDE_WORDS;
	GLOBAL u8 *dst = m0, *src = m0;
	MEMORIES(CHOOSE)

	i64 unit = (GROUP_X - W(1 + low)) * THREADS + THREAD, step = (W(2 + low) - W(1 + low)) * THREADS;
	if (copy[IN_ORDER]) {
		if (unit > 0) return;
		step = 1;
	}
	int kind = copy[UNIT] + 32 * copy[ADDING];
	for (i64 units = copy[UNITS]; unit < units; unit += step) {
		GLOBAL u8 *d = dst + place(to, unit), *s = src + place(from, unit);
		switch (kind) {
		case 1: APPLY(u8, =);
		case 2: APPLY(u16, =);
		case 4: APPLY(u32, =);
		case 8: APPLY(u64, =);
		case 16: APPLY(u128, =);
		case 32 * INTEGERS + 1: APPLY(u8, +=);
		case 32 * INTEGERS + 2: APPLY(u16, +=);
		case 32 * INTEGERS + 4: APPLY(u32, +=);
		case 32 * INTEGERS + 8: APPLY(u64, +=);
		case 32 * FLOATS + 4: APPLY(f32, +=);
#ifdef HAS_F64
		case 32 * FLOATS + 8: APPLY(f64, +=);
#endif
		}
	}
}
