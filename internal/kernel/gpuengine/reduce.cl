// An exact sum is a fixed-point number in 32-bit digits, as in package exact. A
// thread keeps five digits around its latest terms, and spills them to a row of
// totals only when a term lies outside. A row has the digits of the positive
// part, those of the negative part, and flags for +Inf, -Inf and NaN.

typedef struct { i64 d0, d1, d2, d3, d4; int lowest; u32 terms, flags; } Sum;

FUNCTION void spill_digit(GLOBAL u32 *digit, i64 value) {
	if (value < 0) digit += DIGITS;
	for (u64 rest = value < 0 ? -value : value; rest; digit++) {
		u32 low = rest, old = atomic_add32(digit, low);
		rest = (rest >> 32) + ((u32)(old + low) < old);
	}
}

RARE void spill(GLOBAL u32 *digit, i64 d0, i64 d1, i64 d2, i64 d3, i64 d4) {
	spill_digit(digit, d0);
	spill_digit(digit + 1, d1);
	spill_digit(digit + 2, d2);
	spill_digit(digit + 3, d3);
	spill_digit(digit + 4, d4);
}

// The term is mantissa << position, in units of the least float64.
FUNCTION void sum_add(Sum *s, GLOBAL u32 *row, int negative, u64 mantissa, int position) {
	if (mantissa == 0) return;
	int digit = position >> 5, shift = position & 31;
	if ((u32)(digit - s->lowest) > 2 || ++s->terms >> 30) {
		spill(row + s->lowest, s->d0, s->d1, s->d2, s->d3, s->d4);
		s->d0 = s->d1 = s->d2 = s->d3 = s->d4 = s->terms = 0;
		s->lowest = digit > 0 ? digit - 1 : 0;
	}
	u64 upper = mantissa >> (32 - shift);
	i64 a = (u32)(mantissa << shift), b = (u32)upper, c = upper >> 32;
	if (negative) a = -a, b = -b, c = -c;
	if (digit == s->lowest) s->d0 += a, s->d1 += b, s->d2 += c;
	else if (digit == s->lowest + 1) s->d1 += a, s->d2 += b, s->d3 += c;
	else s->d2 += a, s->d3 += b, s->d4 += c;
}

// Adds the float with these bits, of which the lowest so many are its fraction.
FUNCTION void sum_add_float(Sum *s, GLOBAL u32 *row, u64 bits, int fraction, int exponents, int least_position) {
	int exponent = (bits >> fraction) & (exponents - 1), negative = ((bits >> fraction) & exponents) != 0;
	u64 one = (u64)1 << fraction, mantissa = bits & (one - 1);
	if (exponent == exponents - 1) s->flags |= mantissa ? 4 : 1 + negative;
	else sum_add(s, row, negative, exponent ? mantissa | one : mantissa, least_position + (exponent ? exponent - 1 : 0));
}

#define sum_add_f32(s, row, x) sum_add_float(s, row, bits_of_f32(x), 23, 256, 1074 - 149)
#define sum_add_f64(s, row, x) sum_add_float(s, row, bits_of_f64(x), 52, 2048, 0)

FUNCTION void sum_end(Sum *s, GLOBAL u32 *row) {
	spill(row + s->lowest, s->d0, s->d1, s->d2, s->d3, s->d4);
	for (int flag = 0; flag < 3; flag++)
		if ((s->flags >> flag) & 1) atomic_or32(row + 2 * DIGITS + flag, 1u);
}
