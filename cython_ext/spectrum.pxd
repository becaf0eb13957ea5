"""SOAP in three stages: the neighbours' harmonics, their expansion, and its power spectrum.

The radial functions come as a cubic Hermite table that is already orthonormal, so the ill-conditioned basis
never enters the sums, and single precision holds 10⁻⁶ of a spectrum's norm.
"""
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from any_lanes cimport lane_count, lanes, number_at, shifted, splat
from harmonics cimport Harmonics, solid_harmonics
from lanes cimport double4
from search cimport Cells, Found, gather, wrap
from singles cimport float8

cdef enum:
    WIDEST_TILE = 16  # radial functions
    SPARE_ROWS = 8  # after each degree, for its last tile's overshoot
    BATCH = 32  # neighbours at a time, to stay in the first-level cache
    PADDING = 64  # numbers after a spectrum, which cover what its last row overshoots


cdef struct Work:
    Harmonics harmonics
    const Cells* species[2]
    int species_count
    const void* table  # [knot][value, derivative × spacing][l][n]
    int functions  # in a row of that, padded
    double spacing
    double cutoff
    int n_max
    int width  # n_max, padded
    int degrees
    int rows  # of one species' coefficients
    int features
    # Scratch, in the table's precision.
    double* angular  # [lm][neighbour]
    double* radial  # [neighbour][l][n]
    double* coefficients  # [species][lm][n]
    double* coefficient_adjoints
    double* square  # [l][n][n']
    double* spectrum


cdef inline int tile_columns(const lanes* kind) noexcept nogil:
    return 3 if lanes is double4 else 2 if lanes is float8 else 1


cdef inline int fit_width(Work* work, const lanes* kind) noexcept nogil:
    """Pad the rows of coefficients to whole tiles. Returns their length in lanes."""
    cdef int tile = tile_columns(kind) * lane_count(kind)
    work.width = (work.n_max + tile - 1) // tile * tile
    return work.width // lane_count(kind)


cdef struct Product:
    # out[i][j] = Σ_k a[i][k] b[k][j]. The strides of `a` count single numbers, and the others lanes.
    int rows
    int width
    int steps
    Py_ssize_t a_row
    Py_ssize_t a_step
    Py_ssize_t b_step
    int tile_rows  # a constant, so that a tile's sums stay in registers


cdef inline void add_tile(
    Product shape, lanes* out, const lanes* a, const lanes* b, bint fresh
) noexcept nogil:
    cdef lanes total[SPARE_ROWS + 1][3]
    cdef lanes factor
    cdef Py_ssize_t i, j, k
    for i in range(shape.tile_rows):
        for j in range(tile_columns(out)):
            total[i][j] = splat(0.0, out) if fresh else out[i * shape.width + j]
    for k in range(shape.steps):
        for i in range(shape.tile_rows):
            factor = splat(number_at(a, i * shape.a_row + k * shape.a_step), out)
            for j in range(tile_columns(out)):
                total[i][j] += factor * b[k * shape.b_step + j]
    for i in range(shape.tile_rows):
        for j in range(tile_columns(out)):
            out[i * shape.width + j] = total[i][j]


cdef inline void multiply(
    Product shape, lanes* out, const lanes* a, const lanes* b, bint fresh
) noexcept nogil:
    """Unless `fresh`, it adds to `out`. It overshoots the rows to the end of a tile."""
    cdef int row = 0, column
    while row < shape.rows:
        column = 0
        while column < shape.width:
            add_tile(
                shape, out + row * shape.width + column, shifted(a, row * shape.a_row), b + column, fresh
            )
            column += tile_columns(out)
        row += shape.tile_rows


cdef inline int hermite_weights(
    const Work* work, double r, double* values, double* derivatives
) noexcept nogil:
    """The weights of the four table rows from the returned knot on, for a value and for its derivative."""
    cdef double place = r / work.spacing
    cdef int knot = <int> place
    cdef double t = place - knot, u = 1 - t
    values[0], values[1] = (1 + 2 * t) * u * u, t * u * u
    values[2], values[3] = (1 + 2 * u) * t * t, -u * t * t
    if derivatives:
        derivatives[0], derivatives[1] = -6 * t * u / work.spacing, u * (1 - 3 * t) / work.spacing
        derivatives[2], derivatives[3] = -derivatives[0], t * (1 - 3 * u) / work.spacing
    return knot


cdef inline void interpolate(
    const Work* work, Py_ssize_t knot, const double* weights, lanes* out
) noexcept nogil:
    """Every radial function, or its derivative, at one distance."""
    cdef Py_ssize_t size = work.functions // lane_count(out), k
    cdef const lanes* rows = <const lanes*> work.table + knot * 2 * size
    cdef lanes a = splat(weights[0], out), b = splat(weights[1], out)
    cdef lanes c = splat(weights[2], out), d = splat(weights[3], out)
    for k in range(size):
        out[k] = a * rows[k] + b * rows[size + k] + c * rows[2 * size + k] + d * rows[3 * size + k]


cdef inline int first_row(const Work* work, int species, int l) noexcept nogil:
    return species * work.rows + l * (l + SPARE_ROWS)


cdef inline int degree_at(int place) noexcept nogil:
    return (place >= 1) + (place >= 4) + (place >= 9) + (place >= 16) + (place >= 25) + (place >= 36)


cdef inline void add_across_degrees(
    const Work* work, int first, int columns, int count, lanes* coefficients, bint fresh
) noexcept nogil:
    """The sums for up to 25 harmonics below degree 7 in one pass, which fills AVX-512's 32 registers.

    The sums stand in `columns` columns, since compilers unroll only short loops.
    """
    cdef lanes total[6][5]
    cdef const lanes* angular = <lanes*> work.angular
    cdef const lanes* radial = <lanes*> work.radial
    cdef int rows = 25 // columns, i, j, place
    cdef Py_ssize_t n_max = work.n_max, k
    for i in range(rows):
        for j in range(columns):
            total[i][j] = splat(0.0, angular)
    for k in range(count):
        for i in range(rows):
            for j in range(columns):
                place = first + i * columns + j
                total[i][j] += (
                    shifted(radial, degree_at(place) * n_max)[0]
                    * splat(number_at(angular, place * BATCH + k), angular)
                )
        radial = shifted(radial, work.functions)
    for i in range(rows):
        for j in range(columns):
            place = first + i * columns + j
            place += degree_at(place) * SPARE_ROWS
            coefficients[place] = total[i][j] if fresh else coefficients[place] + total[i][j]


cdef inline void expand(Work* work, int width, const Found* near, lanes* coefficients) noexcept nogil:
    """c[lm][n] = Σ over neighbours of R_ln(r) r^l Y_lm. Columns past n_max are of no use."""
    cdef double weights[BATCH][4]
    cdef int knots[BATCH]
    cdef lanes* angular = <lanes*> work.angular
    cdef lanes* radial = <lanes*> work.radial
    cdef int stride = BATCH // lane_count(angular), first, count, j, l, done
    cdef int size = work.functions // lane_count(radial)
    cdef int tile_rows = 3 if lanes is double4 else 5 if lanes is float8 else 9
    for first from 0 <= first < max(near.count, 1) by BATCH:
        count = min(<int> BATCH, near.count - first)
        for j in range(count):
            knots[j] = hermite_weights(work, sqrt(near.r2[first + j]), weights[j], NULL)
        for j in range(count):
            interpolate(work, knots[j], weights[j], radial + j * size)
        j = first
        while j < first + count:
            solid_harmonics(
                &work.harmonics, near.x + j, near.y + j, near.z + j, shifted(angular, j - first), stride
            )
            j += lane_count(angular)
        done = 0
        if sizeof(lanes) == 64 and width == 1 and work.degrees >= 7:
            add_across_degrees(work, 0, 5, count, coefficients, first == 0)
            add_across_degrees(work, 25, 4, count, coefficients, first == 0)
            done = 7
        for l in range(done, work.degrees):
            multiply(
                Product(2 * l + 1, width, count, BATCH, 1, size, tile_rows),
                coefficients + first_row(work, 0, l) * width, angular + l * l * stride,
                shifted(radial, l * work.n_max), first == 0,
            )


cdef inline void power_spectrum(Work* work, int width, lanes* out) noexcept nogil:
    """p[n][n'] = Σ_m c[lm][n] c'[lm][n'], for each pair of species and each l; n' ≥ n within a species.

    PADDING zeros follow.
    """
    cdef int n_max = work.n_max, size = (n_max + SPARE_ROWS) * width, one, other, l, n, k, skipped
    cdef int tile_rows = 3 if lanes is double4 else 5
    cdef const lanes* coefficients = <lanes*> work.coefficients
    cdef lanes* square = <lanes*> work.square
    for one in range(work.species_count):
        for other in range(one, work.species_count):
            for l in range(work.degrees):
                multiply(
                    Product(n_max, width, 2 * l + 1, 1, width * lane_count(out), width, tile_rows),
                    square + l * size, coefficients + first_row(work, one, l) * width,
                    coefficients + first_row(work, other, l) * width, True,
                )
            for l in range(work.degrees):
                for n in range(n_max):
                    skipped = n if one == other else 0
                    for k in range(width):
                        out[k] = shifted(square + l * size + n * width, skipped)[k]
                    out = shifted(out, n_max - skipped)
    memset(out, 0, PADDING // lane_count(out) * sizeof(lanes))


cdef inline void spectrum_of(Work* work, int width, const Found* found, lanes* out) noexcept nogil:
    cdef int species
    for species in range(work.species_count):
        expand(work, width, found + species, <lanes*> work.coefficients + species * work.rows * width)
    power_spectrum(work, width, out)


cdef inline bint spectrum_at(Work* work, const double* position, Found* found, lanes* out) noexcept nogil:
    """Returns whether the searches succeeded."""
    cdef double point[3]
    cdef int species, width = fit_width(work, out)
    memcpy(point, position, sizeof(point))
    wrap(&work.species[0].lattice, point)
    for species in range(work.species_count):
        gather(work.species[species], point, work.cutoff, -1, found + species)
        if found[species].trouble:
            return False
    # The usual width is spelled out, which takes the loops over it away.
    if width == tile_columns(out):
        spectrum_of(work, tile_columns(out), found, out)
    else:
        spectrum_of(work, width, found, out)
    return True
