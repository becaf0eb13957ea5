"""Collects the gradient of a descriptor's sum over centres."""
from libc.string cimport memset

from lanes cimport double4, lane, load4, sum4
from search cimport Found


cdef struct Slopes:
    double* atoms  # three for each point of a grid; NULL where no gradient is wanted
    double* virial  # -Σ d ⊗ ∂s/∂d, by rows


cdef inline Slopes slopes_in(double[:, ::1] gradient) noexcept:
    """An array's first three rows take the virial, and the rest the points. None takes nothing."""
    cdef Slopes slopes = Slopes(NULL, NULL)
    if gradient is not None:
        slopes.virial = &gradient[0, 0]
        slopes.atoms = slopes.virial + 9
    return slopes


cdef inline void add_pair(
    Slopes slopes, Py_ssize_t centre, Py_ssize_t neighbour, const double* vector, const double* slope
) noexcept nogil:
    """Add the derivative with respect to the vector from a centre to a neighbour."""
    cdef int i, j
    for i in range(3):
        slopes.atoms[3 * neighbour + i] += slope[i]
        slopes.atoms[3 * centre + i] -= slope[i]
        for j in range(3):
            slopes.virial[3 * i + j] -= vector[i] * slope[j]


cdef inline void add_radial(
    Slopes slopes, Py_ssize_t centre, Py_ssize_t neighbour, double x, double y, double z, double slope_over_r
) noexcept nogil:
    """The same, for a term that depends on the distance alone."""
    cdef double[3] vector = [x, y, z]
    cdef double[3] slope = [slope_over_r * x, slope_over_r * y, slope_over_r * z]
    add_pair(slopes, centre, neighbour, vector, slope)


cdef struct RadialSums:
    # What many such terms add to their centre and to the virial, four at a time.
    double4 centre[3]
    double4 virial[3][3]


cdef inline void start_radial_sums(RadialSums* sums) noexcept nogil:
    memset(sums, 0, sizeof(RadialSums))


cdef inline void add_radial4(
    Slopes slopes, RadialSums* sums, const Found* near, int first, double4 slope_over_r
) noexcept nogil:
    cdef double4[3] vector = [load4(near.x + first), load4(near.y + first), load4(near.z + first)]
    cdef double4 slope[3]
    cdef int i, j
    for i in range(3):
        slope[i] = slope_over_r * vector[i]
        sums.centre[i] += slope[i]
        for j in range(i + 1):
            sums.virial[i][j] += slope[i] * vector[j]
    for j in range(min(4, near.count - first)):
        for i in range(3):
            slopes.atoms[3 * <Py_ssize_t> near.index[first + j] + i] += lane(slope[i], j)


cdef inline void end_radial_sums(Slopes slopes, const RadialSums* sums, Py_ssize_t centre) noexcept nogil:
    cdef int i, j
    for i in range(3):
        slopes.atoms[3 * centre + i] -= sum4(sums.centre[i])
        for j in range(3):
            slopes.virial[3 * i + j] -= sum4(sums.virial[max(i, j)][min(i, j)])
