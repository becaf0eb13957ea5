"""Collects the gradient of a weighted sum over centres. accumulator.pyx makes the structure."""
from libc.stdlib cimport calloc

cdef enum:
    BLOCK_ROWS = 256
    WIDEST_ROW = 16


cdef struct Gradient:
    int width  # numbers for each point
    double* total  # a row for each point; NULL where rows are kept in blocks
    const int* places  # each point's rank in space, so that a thread's points fill few blocks
    double** blocks  # made when first touched
    double lost[WIDEST_ROW]  # takes the additions once memory has run out
    bint out_of_memory
    const double* weights  # one for each centre; NULL for ones
    double weight  # the present centre's
    double virial[9]  # -Σ d ⊗ ∂s/∂d, by rows


cdef inline Gradient* gradient_of(accumulator) except? NULL:
    """The inside of an `Accumulator`, valid while that lives. NULL for None."""
    return NULL if accumulator is None else <Gradient*> <size_t> accumulator.address


cdef inline void begin_centre(Gradient* gradient, Py_ssize_t row) noexcept nogil:
    """What is added from now on belongs to this centre."""
    if gradient and gradient.weights:
        gradient.weight = gradient.weights[row]


cdef inline double* row_for(Gradient* gradient, Py_ssize_t point, int width) noexcept nogil:
    if gradient.total:
        return gradient.total + width * point
    cdef unsigned int place = gradient.places[point]
    cdef double** block = gradient.blocks + place // BLOCK_ROWS
    if not block[0]:
        block[0] = <double*> calloc(BLOCK_ROWS * width, sizeof(double))
        if not block[0]:
            gradient.out_of_memory = True
            return gradient.lost
    return block[0] + width * (place % BLOCK_ROWS)


cdef inline void add_point(
    Gradient* gradient, Py_ssize_t point, const double* position, const double* derivative
) noexcept nogil:
    """Add a derivative, already weighted, with respect to one image of a point.

    A term's positions must share an origin.
    """
    add_to(row_for(gradient, point, 3), gradient.virial, position, derivative)


cdef inline void add_to(
    double* row, double* virial, const double* position, const double* derivative
) noexcept nogil:
    cdef int i, j
    for i in range(3):
        row[i] += derivative[i]
        for j in range(3):
            virial[3 * i + j] -= position[i] * derivative[j]


cdef inline void add_pair(
    Gradient* gradient, Py_ssize_t centre, Py_ssize_t neighbour, const double* vector,
    const double* derivative,
) noexcept nogil:
    """Add the derivative with respect to the vector from a centre to a neighbour."""
    cdef double weight = gradient.weight
    cdef double[3] weighted = [weight * derivative[0], weight * derivative[1], weight * derivative[2]]
    cdef double* row = row_for(gradient, centre, 3)
    cdef int i
    add_point(gradient, neighbour, vector, weighted)
    for i in range(3):
        row[i] -= weighted[i]


cdef inline void add_radial(
    Gradient* gradient, Py_ssize_t centre, Py_ssize_t neighbour, double x, double y, double z, double scale
) noexcept nogil:
    """The same, for a term of the distance alone. `scale` is its derivative over the distance."""
    cdef double[3] vector = [x, y, z]
    cdef double[3] derivative = [scale * x, scale * y, scale * z]
    add_pair(gradient, centre, neighbour, vector, derivative)
