"""One source for 4 or 8 doubles, and 8 or 16 floats. An argument named `kind` only chooses the type.

A function declared `cdef widened` is compiled for AVX-512, and may be called only if `has_wide_lanes()`.
"""
from lanes cimport double4, load4, splat4
from singles cimport float8


cdef extern from "singles.h" nogil:
    ctypedef void widened "WIDENED void"
    # To Cython, any numbers that differ from the others.
    ctypedef long double float16
    ctypedef long long double8

    bint has_wide_lanes()
    float8 splat_floats8(float value)
    float16 splat16(float value)
    double8 splat_doubles8(double value)
    double8 load_doubles8(const double* address)
    float8 narrowed8(const double* address)
    float16 narrowed16(const double* address)


ctypedef fused lanes:
    double4
    double8
    float8
    float16


cdef inline int lane_count(const lanes* kind) noexcept nogil:
    if lanes is double4:
        return 4
    elif lanes is float16:
        return 16
    else:
        return 8


cdef inline lanes splat(double value, const lanes* kind) noexcept nogil:
    if lanes is double4:
        return splat4(value)
    elif lanes is double8:
        return splat_doubles8(value)
    elif lanes is float8:
        return splat_floats8(<float> value)
    else:
        return splat16(<float> value)


cdef inline lanes from_doubles(const double* address, const lanes* kind) noexcept nogil:
    if lanes is double4:
        return load4(address)
    elif lanes is double8:
        return load_doubles8(address)
    elif lanes is float8:
        return narrowed8(address)
    else:
        return narrowed16(address)


cdef inline double number_at(const lanes* row, Py_ssize_t place) noexcept nogil:
    if lanes is double4 or lanes is double8:
        return (<const double*> row)[place]
    else:
        return (<const float*> row)[place]


cdef inline lanes* shifted(const lanes* row, Py_ssize_t numbers) noexcept nogil:
    """Lanes may start at any number."""
    return <lanes*> (<char*> row + numbers * <Py_ssize_t> (sizeof(lanes) // lane_count(row)))
