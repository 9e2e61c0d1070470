// The functions of package math that C lacks, or defines otherwise.

#define TWO_OVER_PI 0.63661977236758134308
#define EULER 0.57721566490153286061
#define INF f64_of(0x7ff0000000000000UL)
#define NOT_A_NUMBER f64_of(0x7ff8000000000000UL)

FUNCTION f64 go_ldexp(f64 x, f64 n) { return ldexp(x, (int)fmin(fmax(n, -4096.0), 4096.0)); }
FUNCTION f64 go_nextafter(f64 x, f64 y) { return x == y ? x : nextafter(x, y); }

// Go takes roots for halves and squares repeatedly for whole powers, so the same gives its bits.
RARE f64 go_pow(f64 x, f64 y) {
	if (x == 0 || !(fabs(x) < INF)) return pow(x, y);
	if (fabs(y) == 0.5) return y > 0 ? sqrt(x) : 1 / sqrt(x);
	if (y != trunc(y) || fabs(y) > 1024) return pow(x, y);
	int square_scale, scale = 0;
	f64 square = frexp(x, &square_scale), product = 1;
	for (int bits = (int)fabs(y); bits; bits >>= 1) {
		if (bits & 1) product *= square, scale += square_scale;
		square *= square, square_scale *= 2;
		if (square < 0.5) square *= 2, square_scale--;
	}
	return y < 0 ? ldexp(1 / product, -scale) : ldexp(product, scale);
}

// Halley's method, from a closed form that is good to three digits.
RARE f64 go_erfinv(f64 x) {
	f64 size = fabs(x);
	if (size == 0 || !(size < 1)) return size <= 1 ? x / (1 - size) : NOT_A_NUMBER;
	f64 a = 0.147, logarithm = log((1 - size) * (1 + size)), middle = TWO_OVER_PI / a + logarithm / 2;
	f64 y = size < 1e-4 ? size : sqrt(sqrt(middle * middle - logarithm / a) - middle);
	for (int i = 0; i < 4; i++) {
		f64 excess = size < 0.5 ? erf(y) - size : 1 - size - erfc(y), step = excess * exp(y * y) * 0.88622692545275801365;
		y -= step / (1 + y * step);
	}
	return copysign(y, x);
}

// The Bessel function of order 0 or 1 and of either kind, for x that is not negative.
RARE f64 bessel(f64 x, int order, int second_kind) {
	f64 logarithm = log(x) + (EULER - 0.69314718055994530942);
	if (x < 1e-9) return second_kind ? TWO_OVER_PI * (order ? -1 / x : logarithm) : order ? x / 2 : 1;
	if (x == INF) return 0;
	if (!(x < 25)) { // Hankel's expansion
		f64 p = 1, q = 0, term = 1;
		for (int k = 1; k <= 24; k++) {
			term *= (4 * order - (2 * k - 1) * (2 * k - 1)) / (8 * k * x);
			if (k & 1) q += k & 2 ? -term : term; else p += k & 2 ? -term : term;
		}
		f64 sum = sin(x) + cos(x), difference = sin(x) - cos(x);
		f64 cosine = order ? difference : sum, sine = order ? -sum : difference;
		return sqrt(TWO_OVER_PI / 2) / sqrt(x) * (second_kind ? p * sine + q * cosine : p * cosine - q * sine);
	}
	// Miller's recurrence down the orders, and Neumann's series for the second kind.
	f64 even = 1e-280, odd = 0, norm = 0, series0 = 0, series1 = 0;
	for (int m = (int)x + 16; m > 0; m--) { // even is J(2m), and odd J(2m+1), to one scale
		f64 below = 4 * m / x * even - odd, weight = (m & 1 ? -1.0 : 1.0) / m;
		norm += 2 * even, series0 += weight * even, series1 += weight * (below - odd);
		even = (4 * m - 2) / x * below - even, odd = below;
	}
	norm += even;
	if (!second_kind) return (order ? odd : even) / norm;
	return TWO_OVER_PI * (order ? logarithm * odd - even / x + series1 : logarithm * even - 2 * series0) / norm;
}

FUNCTION f64 go_j0(f64 x) { return bessel(fabs(x), 0, 0); }
FUNCTION f64 go_j1(f64 x) { return x < 0 ? -bessel(-x, 1, 0) : bessel(fabs(x), 1, 0); }
FUNCTION f64 go_y0(f64 x) { return x < 0 ? NOT_A_NUMBER : bessel(fabs(x), 0, 1); }
FUNCTION f64 go_y1(f64 x) { return x < 0 ? NOT_A_NUMBER : bessel(fabs(x), 1, 1); }
FUNCTION f64 go_erfcinv(f64 x) { return go_erfinv(1 - x); }
