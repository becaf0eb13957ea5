/* The few things that Cython cannot spell: vector types, and code chosen by processor at load time. */
#pragma once
#include <stdint.h>
#include <stdlib.h>

#if !defined(WATERPRINT_PORTABLE) && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#if __GNUC__ >= 12
#define VECTORISED __attribute__((flatten, target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED __attribute__((flatten, target_clones("avx2", "default")))
#endif
#else
#define VECTORISED __attribute__((flatten))
#endif

/* Element alignment, so that a lane may start anywhere in an array. */
typedef double double4 __attribute__((vector_size(32), aligned(8), may_alias));
typedef int64_t mask4 __attribute__((vector_size(32), aligned(8), may_alias));

#define load4(address) (*(const double4 *)(address))
#define store4(address, value) (*(double4 *)(address) = (value))
#define splat4(value) ((double4){(value), (value), (value), (value)})
#define less4(a, b) ((mask4)((a) < (b)))
#define select4(mask, yes, no) ((double4)(((mask) & (mask4)(yes)) | (~(mask) & (mask4)(no))))
#define lane(vector, index) ((vector)[index])

typedef int32_t int4 __attribute__((vector_size(16), aligned(4), may_alias));

#define load_ints(address) (*(const int4 *)(address))
#define store_ints(address, value) (*(int4 *)(address) = (value))
#define ints_from(first, step) ((int4){0, (step), 2 * (step), 3 * (step)} + (first))
#define truncate4(vector) __builtin_convertvector(vector, int4)

static inline double4 min4(double4 a, double4 b) { return select4(less4(a, b), a, b); }
static inline double4 max4(double4 a, double4 b) { return select4(less4(b, a), a, b); }

/* C has no root of vectors, but compilers turn this loop into one instruction. */
static inline double4 sqrt4(double4 squares) {
    double4 roots;
    for (int k = 0; k < 4; k++) roots[k] = __builtin_sqrt(squares[k]);
    return roots;
}

/* Lists first + k for each lane k that is set, and returns their number. It always writes four. */
static inline int list_lanes(mask4 mask, int first, int *out) {
    static const int4 lanes[16] = {
        {0}, {0}, {1}, {0, 1}, {2}, {0, 2}, {1, 2}, {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3},
    };
    typedef int64_t mask2 __attribute__((vector_size(16)));
    mask &= (mask4){0x11, 0x12, 0x14, 0x18};  /* a bit for the lane, and one to count it */
    mask2 halves = (mask2){mask[0], mask[1]} + (mask2){mask[2], mask[3]};
    int code = halves[0] + halves[1];
    store_ints(out, lanes[code & 15] + first);
    return code >> 4;
}
