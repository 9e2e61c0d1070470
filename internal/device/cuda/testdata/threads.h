// Lets g++ compile a CUDA source that has no barrier and no shared memory. Its
// threads run one after another, last first.

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

static struct { unsigned x, y, z; } threadIdx, blockDim, blockIdx, gridDim;

#define BOTH(name) static float name(float x) { return __builtin_##name##f(x); } UNARY(name)
#define UNARY(f) static double f(double x) { return __builtin_##f(x); }
#define BINARY(f) static double f(double x, double y) { return __builtin_##f(x, y); }
BOTH(fabs) BOTH(sqrt) BOTH(floor) BOTH(ceil) BOTH(trunc) BOTH(rint)
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt) UNARY(cos) UNARY(cosh)
UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2)
UNARY(logb) UNARY(sin) UNARY(sinh) UNARY(tan) UNARY(tanh) UNARY(tgamma)
BINARY(atan2) BINARY(copysign) BINARY(fmax) BINARY(fmin) BINARY(fmod) BINARY(hypot) BINARY(nextafter) BINARY(pow) BINARY(remainder)
#define fma __builtin_fma
#define frexp __builtin_frexp
#define ldexp __builtin_ldexp

#define __uint_as_float(x) __builtin_bit_cast(float, x)
#define __longlong_as_double(x) __builtin_bit_cast(double, x)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define __double_as_longlong(x) __builtin_bit_cast(long long, x)

template <class T> static T atomicAdd(T *at, T value) { T old = *at; *at += value; return old; }
template <class T> static T atomicOr(T *at, T value) { T old = *at; *at |= value; return old; }
template <class T> static T atomicCAS(T *at, T expected, T value) { T old = *at; *at = old == expected ? value : old; return old; }

template <class T> struct Parameter {
	static constexpr unsigned pointers = 0, word_bytes = sizeof(T);
	static T from(void *argument) { return *(T *)argument; }
};
template <class T> struct Parameter<T *> {
	static constexpr unsigned pointers = 1, word_bytes = 0;
	static T *from(void *argument) { return (T *)argument; }
};

// As in standin.cc.
struct CUfunc_st { void (*launch)(const unsigned *, void **); unsigned pointers, word_bytes; };

template <class... P> struct Launcher {
	static inline void (*kernel)(P...);
	Launcher(P... arguments) { kernel(arguments...); } // braces evaluate them in order
	static void launch(const unsigned *shape, void **arguments) {
		gridDim = {shape[0], shape[1], shape[2]}, blockDim = {shape[3], 1, 1};
		for (blockIdx.z = gridDim.z; blockIdx.z-- > 0;)
			for (blockIdx.y = gridDim.y; blockIdx.y-- > 0;)
				for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;)
					for (threadIdx.x = blockDim.x; threadIdx.x-- > 0;) {
						void **next = arguments;
						Launcher{Parameter<P>::from(*next++)...};
					}
	}
};

template <class... P> static CUfunc_st *describe_kernel(void (*kernel)(P...)) {
	static CUfunc_st function = {Launcher<P...>::launch, (Parameter<P>::pointers + ...), (Parameter<P>::word_bytes + ...)};
	Launcher<P...>::kernel = kernel;
	return &function;
}

#define DESCRIBE extern "C" CUfunc_st *describe() { return describe_kernel(run); }
