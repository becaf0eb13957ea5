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
