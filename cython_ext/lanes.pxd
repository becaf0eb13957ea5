"""Four doubles at a time. Arithmetic on `double4` compiles to vector instructions.

A function declared `cdef vectorised name(...) noexcept nogil` returns nothing and is compiled twice, for
AVX2 and for any processor, with all that it calls inlined. The loader picks one.
"""
from libc.stdint cimport int64_t


cdef extern from "lanes.h" nogil:
    ctypedef void vectorised "VECTORISED void"
    ctypedef double double4
    ctypedef int64_t mask4
    ctypedef int int4

    # Macros, which may evaluate an argument more than once.
    double4 load4(const double* address)
    void store4(double* address, double4 value)
    double4 splat4(double value)
    mask4 less4(double4 a, double4 b)
    double4 select4(mask4 mask, double4 yes, double4 no)
    double lane(double4 vector, int index)
    int64_t mask_lane "lane"(mask4 mask, int index)
    int4 load_ints(const int* address)
    void store_ints(int* address, int4 value)
    int4 ints_from(int first, int step)
    int4 truncate4(double4 vector)

    double4 min4(double4 a, double4 b)
    double4 max4(double4 a, double4 b)
    double4 sqrt4(double4 squares)
    int list_lanes(mask4 mask, int first, int* out)


cdef inline double sum4(double4 vector) noexcept nogil:
    return (lane(vector, 0) + lane(vector, 2)) + (lane(vector, 1) + lane(vector, 3))


cdef inline bint any4(mask4 mask) noexcept nogil:
    return (mask_lane(mask, 0) | mask_lane(mask, 2) | mask_lane(mask, 1) | mask_lane(mask, 3)) != 0


cdef inline int padded4(int count) noexcept nogil:
    return (count + 3) & ~3
