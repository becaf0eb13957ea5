/* Eight or sixteen single-precision numbers at a time, and their bits as integers. */
#pragma once
#include <stdint.h>
#include <stdlib.h>

#if !defined(WATERPRINT_PORTABLE) && defined(__x86_64__)
#define WIDENED __attribute__((flatten, target("avx512f,avx512vl,avx512dq,avx512bw,fma")))
#define has_wide_lanes() \
    (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
#else
#define WIDENED
#define has_wide_lanes() 0
#endif

typedef float float8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef int32_t bits8 __attribute__((vector_size(32), aligned(4), may_alias));

typedef float float16 __attribute__((vector_size(64), aligned(4), may_alias));
typedef double double8 __attribute__((vector_size(64), aligned(8), may_alias));
typedef double double16 __attribute__((vector_size(128), aligned(8), may_alias));

/* GCC builds these lane by lane, unless it knows from the start that the vector fits a register. */
static inline WIDENED float16 splat16(float value) { return value - (float16){0}; }
static inline WIDENED double8 splat_doubles8(double value) { return value - (double8){0}; }

#define load_doubles8(address) (*(const double8 *)(address))
#define splat_floats8(v) ((float8){(v), (v), (v), (v), (v), (v), (v), (v)})
#define narrowed8(address) __builtin_convertvector(*(const double8 *)(address), float8)
#define narrowed16(address) __builtin_convertvector(*(const double16 *)(address), float16)
#define load8(address) (*(const float8 *)(address))
#define load_bits8(address) (*(const bits8 *)(address))
#define bits_of8(vector) ((bits8)(vector))
#define floats_of8(vector) ((float8)(vector))
#define abs8(vector) ((float8)((bits8)(vector) & INT32_MAX))
#define splat8(value) ((bits8){0} + (int32_t)(value))
#define less8(a, b) ((bits8)((a) < (b)))
#define select8(mask, yes, no) (((mask) & (yes)) | (~(mask) & (no)))
#define lane8(vector, index) ((vector)[index])

/* C has no minimum or root of vectors, but compilers turn these loops into one instruction. */
static inline bits8 min8(bits8 a, bits8 b) {
    bits8 least;
    for (int k = 0; k < 8; k++) least[k] = a[k] < b[k] ? a[k] : b[k];
    return least;
}

static inline bits8 max8(bits8 a, bits8 b) {
    bits8 most;
    for (int k = 0; k < 8; k++) most[k] = a[k] > b[k] ? a[k] : b[k];
    return most;
}

static inline int32_t largest8(bits8 a) {
    int32_t most = a[0];
    for (int k = 0; k < 8; k++) most = a[k] > most ? a[k] : most;
    return most;
}

static inline int32_t sum8(bits8 a) {
    int32_t sum = 0;
    for (int k = 0; k < 8; k++) sum += a[k];
    return sum;
}

static inline float8 sqrt8(float8 squares) {
    float8 roots;
    for (int k = 0; k < 8; k++) roots[k] = __builtin_sqrtf(squares[k]);
    return roots;
}

static inline int any8(bits8 mask) {
    typedef int64_t wide __attribute__((vector_size(32)));
    wide pairs = (wide)mask;
    return ((pairs[0] | pairs[2]) | (pairs[1] | pairs[3])) != 0;
}

/* The first three cache lines of a list. */
static inline void prefetch(const void *start) {
    for (int line = 0; line < 3; line++) __builtin_prefetch((const char *)start + 64 * line);
}

static inline int32_t bits_of(float value) { return (union { float value; int32_t bits; }){value}.bits; }
static inline float float_of(int32_t bits) { return (union { int32_t bits; float value; }){bits}.value; }
