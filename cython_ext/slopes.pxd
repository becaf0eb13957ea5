"""Collects the gradient of a descriptor's sum over centres."""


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


cdef inline void add_point(
    Slopes slopes, Py_ssize_t point, const double* position, const double* slope
) noexcept nogil:
    """Add the derivative with respect to one image of a point. A term's positions must share an origin."""
    cdef int i, j
    for i in range(3):
        slopes.atoms[3 * point + i] += slope[i]
        for j in range(3):
            slopes.virial[3 * i + j] -= position[i] * slope[j]


cdef inline void add_pair(
    Slopes slopes, Py_ssize_t centre, Py_ssize_t neighbour, const double* vector, const double* slope
) noexcept nogil:
    """Add the derivative with respect to the vector from a centre to a neighbour."""
    cdef int i
    add_point(slopes, neighbour, vector, slope)
    for i in range(3):
        slopes.atoms[3 * centre + i] -= slope[i]


cdef inline void add_radial(
    Slopes slopes, Py_ssize_t centre, Py_ssize_t neighbour, double x, double y, double z, double slope_over_r
) noexcept nogil:
    """The same, for a term that depends on the distance alone."""
    cdef double[3] vector = [x, y, z]
    cdef double[3] slope = [slope_over_r * x, slope_over_r * y, slope_over_r * z]
    add_pair(slopes, centre, neighbour, vector, slope)
