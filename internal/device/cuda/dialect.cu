#define HAS_F64

typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void __launch_bounds__(256)
// Left alone, the compiler saves registers by putting off loads, and memory then idles.
#define UNROLLED_KERNEL extern "C" __global__ void __launch_bounds__(256, 2)
#define FUNCTION static __device__ __forceinline__
#define RARE static __device__ __noinline__
#define GLOBAL
#define CONSTANT static __device__ const
#define RESTRICT __restrict__

#define THREAD ((int)threadIdx.x)
#define THREADS ((int)blockDim.x)
#define GROUP_X ((i64)blockIdx.x)
#define GROUP_Y ((i64)blockIdx.y)
#define GROUP_Z ((i64)blockIdx.z)
#define GROUPS_X ((i64)gridDim.x)
#define GROUPS_Y ((i64)gridDim.y)
#define GROUPS_Z ((i64)gridDim.z)

#define f32_of(bits) __uint_as_float((unsigned)(bits))
#define f64_of(bits) __longlong_as_double((i64)(bits))
#define bits_of_f32 __float_as_uint
#define bits_of_f64(x) ((u64)__double_as_longlong(x))

#define atomic_add32 atomicAdd
#define atomic_or32 atomicOr
#define atomic_add64 atomicAdd
#define atomic_swap64_if atomicCAS
