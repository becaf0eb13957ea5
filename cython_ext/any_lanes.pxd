"""One source for four doubles, eight floats or sixteen. An argument named `kind` only chooses the type.

A function declared `cdef widened` is compiled for AVX-512, and may be called only if `has_wide_lanes()`.
"""
from lanes cimport double4, load4, splat4
from singles cimport float8


cdef extern from "singles.h" nogil:
    ctypedef void widened "WIDENED void"
    ctypedef long double float16  # to Cython, any number that differs from the other two

    bint has_wide_lanes()
    float8 spread8(float value)
    float16 spread16(float value)
    float8 narrowed8(const double* address)
    float16 narrowed16(const double* address)


ctypedef fused lanes:
    double4
    float8
    float16


cdef inline int lane_count(const lanes* kind) noexcept nogil:
    if lanes is double4:
        return 4
    elif lanes is float8:
        return 8
    else:
        return 16


cdef inline lanes spread(double value, const lanes* kind) noexcept nogil:
    if lanes is double4:
        return splat4(value)
    elif lanes is float8:
        return spread8(<float> value)
    else:
        return spread16(<float> value)


cdef inline lanes from_doubles(const double* address, const lanes* kind) noexcept nogil:
    if lanes is double4:
        return load4(address)
    elif lanes is float8:
        return narrowed8(address)
    else:
        return narrowed16(address)


cdef inline double number_at(const lanes* row, Py_ssize_t place) noexcept nogil:
    if lanes is double4:
        return (<const double*> row)[place]
    else:
        return (<const float*> row)[place]


cdef inline lanes* shifted(const lanes* row, Py_ssize_t numbers) noexcept nogil:
    """Lanes may start at any number."""
    return <lanes*> (<char*> row + numbers * <Py_ssize_t> (sizeof(lanes) // lane_count(row)))
