#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_F64
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

typedef char i8;
typedef long i64;
typedef ulong u64;

#define KERNEL kernel void
#define UNROLLED_KERNEL kernel void
#define FUNCTION static inline
#define RARE static __attribute__((noinline))
#define GLOBAL global
#define CONSTANT constant
#define RESTRICT restrict

#define THREAD ((int)get_local_id(0))
#define THREADS ((int)get_local_size(0))
#define GROUP_X ((i64)get_group_id(0))
#define GROUP_Y ((i64)get_group_id(1))
#define GROUP_Z ((i64)get_group_id(2))
#define GROUPS_X ((i64)get_num_groups(0))
#define GROUPS_Y ((i64)get_num_groups(1))
#define GROUPS_Z ((i64)get_num_groups(2))

#define f32_of(bits) as_float((uint)(bits))
#define f64_of(bits) as_double((ulong)(bits))
#define bits_of_f32 as_uint
#define bits_of_f64 as_ulong

#define atomic_add32 atomic_add
#define atomic_or32 atomic_or
#define atomic_add64 atom_add
#define atomic_swap64_if atom_cmpxchg
