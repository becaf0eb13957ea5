"""Eight floats at a time. Positive floats order as their bits do, and integers compare faster."""
from libc.stdint cimport int32_t


cdef extern from "singles.h" nogil:
    ctypedef float float8
    ctypedef int32_t bits8

    float8 load8(const float* address)
    bits8 load_bits8(const int* address)
    bits8 bits_of8(float8 vector)
    float8 floats_of8(bits8 vector)
    float8 abs8(float8 vector)
    float8 sqrt8(float8 squares)
    bits8 splat8(int32_t value)
    bits8 less8(bits8 a, bits8 b)
    bits8 select8(bits8 mask, bits8 yes, bits8 no)
    bits8 min8(bits8 a, bits8 b)
    bits8 max8(bits8 a, bits8 b)
    int32_t largest8(bits8 vector)
    int32_t sum8(bits8 vector)
    bint any8(bits8 mask)
    int32_t lane8(bits8 vector, int index)
    int32_t bits_of(float value)
    float float_of(int32_t bits)
    void prefetch(const void* start)
