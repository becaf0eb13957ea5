"""SOAP in three stages: the neighbours' harmonics, their expansion, and its power spectrum.

The radial functions come as a cubic Hermite table that is already orthonormal, so the ill-conditioned basis
never enters the sums.
"""
from waterprint._kernels.memory import aligned_zeros

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from harmonics cimport Harmonics, harmonic_gradients, prepare_harmonics, solid_harmonics
from lanes cimport double4, load4, splat4, store4, sum4, vectorised
from search cimport Cells, Found, cells_of, end_searches, gather, start_search, wrap
from gradient cimport Gradient, add_pair, begin_centre, gradient_of

cdef enum:
    TILE_ROWS = 3
    TILE_WIDTH = 12  # three lanes; with three rows, that fills the registers
    BATCH = 32  # neighbours at a time, to stay in the first-level cache
    PADDING = 32  # zeros after a spectrum, which cover what its last row overshoots

RADIAL_PADDING = TILE_WIDTH


cdef struct Work:
    Harmonics harmonics
    const Cells* species[2]
    int species_count
    const double* table  # [l][knot][value, derivative × spacing][n]
    int knots
    double spacing
    double cutoff
    int n_max
    int width  # n_max, padded
    int degrees
    int block  # the doubles in one species' coefficients
    int features
    # Scratch.
    double* angular  # [lm][neighbour]
    double* radial  # [neighbour][n], for one l
    double* coefficients  # [species][lm][n]
    double* coefficient_adjoints
    double* square  # [n][n']
    double* spectrum


cdef inline void add_tile(
    double* out, int out_row, const double* a, int a_row, int a_step, const double* b, int b_step, int steps,
    bint fresh,
) noexcept nogil:
    """One tile of a matrix product: out[i][j] (+)= Σ_k a[i][k] b[k][j]."""
    cdef double4 total[TILE_ROWS][3]
    cdef double4 factor
    cdef int i, j, k
    for i in range(TILE_ROWS):
        for j in range(3):
            total[i][j] = splat4(0.0) if fresh else load4(out + i * out_row + 4 * j)
    for k in range(steps):
        for i in range(TILE_ROWS):
            factor = splat4(a[i * a_row + k * a_step])
            for j in range(3):
                total[i][j] += factor * load4(b + k * b_step + 4 * j)
    for i in range(TILE_ROWS):
        for j in range(3):
            store4(out + i * out_row + 4 * j, total[i][j])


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


cdef inline const double* table_of(const Work* work, int l) noexcept nogil:
    return work.table + l * <Py_ssize_t> work.knots * 2 * work.width


cdef inline void interpolate(
    const double* table, int width, Py_ssize_t knot, const double* weights, double* out
) noexcept nogil:
    cdef const double* rows = table + knot * 2 * width
    cdef int n, k
    cdef double4 a = splat4(weights[0]), b = splat4(weights[1])
    cdef double4 c = splat4(weights[2]), d = splat4(weights[3])
    for n from 0 <= n < width by TILE_WIDTH:
        for k in range(n, n + TILE_WIDTH, 4):
            store4(out + k, a * load4(rows + k) + b * load4(rows + width + k)
                   + c * load4(rows + 2 * width + k) + d * load4(rows + 3 * width + k))


cdef inline void expand(Work* work, int width, const Found* near, double* coefficients) noexcept nogil:
    """c[lm][n] = Σ over neighbours of R_ln(r) r^l Y_lm."""
    cdef double weights[BATCH][4]
    cdef int knots[BATCH]
    cdef double* angular = work.angular
    cdef double* radial = work.radial
    cdef const double* table
    cdef int first, count, j, l, row, n
    memset(coefficients, 0, work.block * sizeof(double))
    for first from 0 <= first < near.count by BATCH:
        count = min(<int> BATCH, near.count - first)
        for j in range(count):
            knots[j] = hermite_weights(work, sqrt(near.r2[first + j]), weights[j], NULL)
        for j in range(first, first + count, 4):
            solid_harmonics(&work.harmonics, near.x + j, near.y + j, near.z + j, angular + j - first, BATCH)
        for l in range(work.degrees):
            table = table_of(work, l)
            for j in range(count):
                interpolate(table, width, knots[j], weights[j], radial + j * width)
            for row from l * l <= row < (l + 1) * (l + 1) by TILE_ROWS:
                for n from 0 <= n < width by TILE_WIDTH:
                    add_tile(
                        coefficients + (row + 2 * l) * width + n, width, angular + row * BATCH, BATCH, 1,
                        radial + n, width, count, False,
                    )


cdef inline double* degree_of(const Work* work, double* coefficients, int species, int l) noexcept nogil:
    """Each degree is followed by two spare rows, which take its last tile's overshoot."""
    return coefficients + species * work.block + (l * l + 2 * l) * work.width


cdef inline void power_spectrum(Work* work, int width, double* out) noexcept nogil:
    """p[n][n'] = Σ_m c[lm][n] c'[lm][n'], for each pair of species and each l; n' ≥ n within a species.

    PADDING zeros follow.
    """
    cdef int n_max = work.n_max, one, other, l, n, k, skipped
    cdef double* square = work.square
    cdef const double* left
    cdef const double* right
    for one in range(work.species_count):
        for other in range(one, work.species_count):
            for l in range(work.degrees):
                left = degree_of(work, work.coefficients, one, l)
                right = degree_of(work, work.coefficients, other, l)
                for n from 0 <= n < n_max by TILE_ROWS:
                    for k from 0 <= k < width by TILE_WIDTH:
                        add_tile(
                            square + n * width + k, width, left + n, 1, width, right + k, width, 2 * l + 1,
                            True,
                        )
                for n in range(n_max):
                    skipped = n if one == other else 0
                    for k from 0 <= k < width by 4:
                        store4(out + k, load4(square + n * width + skipped + k))
                    out += n_max - skipped
    memset(out, 0, PADDING * sizeof(double))


cdef inline void spectrum_of(Work* work, int width, const Found* found, double* out) noexcept nogil:
    cdef int species
    for species in range(work.species_count):
        expand(work, width, found + species, work.coefficients + species * work.block)
    power_spectrum(work, width, out)


cdef inline void spectrum_at(Work* work, const double* position, Found* found, double* out) noexcept nogil:
    cdef double point[3]
    cdef int species
    memcpy(point, position, sizeof(point))
    wrap(&work.species[0].lattice, point)
    for species in range(work.species_count):
        gather(work.species[species], point, work.cutoff, -1, found + species)
    # The usual width is spelled out, which takes the loops over it away.
    if work.width == TILE_WIDTH:
        spectrum_of(work, TILE_WIDTH, found, out)
    else:
        spectrum_of(work, work.width, found, out)


cdef vectorised fill_spectra(
    Work* work, const double[:, :, ::1] centres, Found* found, double[:, ::1] out
) noexcept nogil:
    cdef Py_ssize_t row, size = work.features
    cdef int k
    cdef bint spills
    cdef double* place
    cdef double* pair
    for row in range(centres.shape[0]):
        for k in range(centres.shape[1]):
            # The padding lands on spectra that are yet to come, except near the end.
            place = &out[row, k * size]
            spills = (out.shape[0] - row) * out.shape[1] < (k + 1) * size + PADDING
            spectrum_at(work, &centres[row, k, 0], found, work.spectrum if spills else place)
            if spills:
                memcpy(place, work.spectrum, size * sizeof(double))
        if centres.shape[1] == 3:
            pair = &out[row, size]
            for k in range(size):
                pair[k], pair[size + k] = (pair[k] + pair[size + k]) / 2, abs(pair[k] - pair[size + k])
        if found[0].trouble or found[1].trouble:
            return


cdef inline void pull_back_spectrum(Work* work) noexcept nogil:
    """From derivatives with respect to the spectrum, which it now holds, to those of the coefficients."""
    cdef const double* derivative = work.spectrum
    cdef int width = work.width, one, other, l, n, k, m, side
    cdef double* transposed = work.square + width * width
    cdef const double* source
    cdef double* target
    memset(work.coefficient_adjoints, 0, work.species_count * work.block * sizeof(double))
    for one in range(work.species_count):
        for other in range(one, work.species_count):
            for l in range(work.degrees):
                memset(work.square, 0, 2 * width * width * sizeof(double))
                for n in range(work.n_max):
                    for k in range(n if one == other else 0, work.n_max):
                        work.square[n * width + k] = transposed[k * width + n] = derivative[0]
                        derivative += 1
                for side in range(2):
                    source = degree_of(work, work.coefficients, other if side else one, l)
                    target = degree_of(work, work.coefficient_adjoints, one if side else other, l)
                    for m from 0 <= m < 2 * l + 1 by TILE_ROWS:
                        for k from 0 <= k < width by TILE_WIDTH:
                            add_tile(
                                target + m * width + k, width, source + m * width, width, 1,
                                work.square + side * width * width + k, width, work.n_max, False,
                            )


cdef inline void pull_back_expansion(
    Work* work, int species, const Found* near, Gradient* gradient, int centre, int first_atom
) noexcept nogil:
    """From derivatives with respect to one species' coefficients to those of its atoms, four at a time."""
    cdef double values[4]
    cdef double rates[4]
    cdef double outward[4]
    cdef double sideways[12]
    cdef double vector[3]
    cdef double derivative[3]
    cdef double* weights = work.angular + 4
    cdef const double* adjoints
    cdef double4 by_value, by_rate, total
    cdef double r
    cdef int width = work.width, first, count, j, knot, l, row, n, axis
    for first in range(0, near.count, 4):
        count = min(4, near.count - first)
        solid_harmonics(&work.harmonics, near.x + first, near.y + first, near.z + first, work.angular, BATCH)
        for j in range(count):
            r = sqrt(near.r2[first + j])
            knot = hermite_weights(work, r, values, rates)
            total = splat4(0.0)
            for l in range(work.degrees):
                interpolate(table_of(work, l), width, knot, values, work.radial)
                interpolate(table_of(work, l), width, knot, rates, work.radial + width)
                adjoints = degree_of(work, work.coefficient_adjoints, species, l)
                for row in range(l * l, (l + 1) * (l + 1)):
                    by_value = by_rate = splat4(0.0)
                    for n in range(0, width, 4):
                        by_value += load4(adjoints + n) * load4(work.radial + n)
                        by_rate += load4(adjoints + n) * load4(work.radial + width + n)
                    weights[row * BATCH + j] = sum4(by_value)
                    total += by_rate * splat4(work.angular[row * BATCH + j])
                    adjoints += width
            outward[j] = sum4(total) / r if r > 0 else 0.0
        harmonic_gradients(
            &work.harmonics, near.x + first, near.y + first, near.z + first, weights, BATCH, sideways
        )
        for j in range(count):
            vector[0], vector[1], vector[2] = near.x[first + j], near.y[first + j], near.z[first + j]
            for axis in range(3):
                derivative[axis] = sideways[4 * axis + j] + outward[j] * vector[axis]
            add_pair(gradient, centre, first_atom + near.index[first + j], vector, derivative)


cdef inline void pull_back(Work* work, const Found* found, int centre, Gradient* gradient) noexcept nogil:
    """The backward pass of the latest centre, from the adjoints of its spectrum in `work.spectrum`."""
    cdef int oxygen = work.species_count - 1, species
    pull_back_spectrum(work)
    for species in range(work.species_count):
        pull_back_expansion(
            work, species, found + species, gradient, centre,
            0 if species == oxygen else work.species[oxygen].count,
        )


cdef vectorised pull_back_centres(
    Work* work, const double[:, ::1] points, const int[::1] centres, const double[:, ::1] adjoints,
    Found* found, Gradient* gradient,
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(centres.shape[0]):
        spectrum_at(work, &points[centres[row], 0], found, work.spectrum)
        if found[0].trouble or found[1].trouble:
            return
        memcpy(work.spectrum, &adjoints[row, 0], work.features * sizeof(double))
        pull_back(work, found, centres[row], gradient)


cdef inline double squared_gap(
    const double* a, double a_scale, const double* b, double b_scale, int count
) noexcept nogil:
    """Of two scaled vectors followed by PADDING zeros. Four running sums hide the latency of one."""
    cdef double4 total[4]
    cdef double4 gap
    cdef int k, j
    for j in range(4):
        total[j] = splat4(0.0)
    for k in range(0, count, 16):
        for j in range(4):
            gap = load4(a + k + 4 * j) * splat4(a_scale) - load4(b + k + 4 * j) * splat4(b_scale)
            total[j] += gap * gap
    return sum4(total[0] + total[1] + total[2] + total[3])


cdef vectorised fill_distances(
    Work* work, const double[:, ::1] points, const int[::1] centres, const double* reference, Found* found,
    double[::1] out, Gradient* gradient,
) noexcept nogil:
    """√(1 − cosine) is the distance between the unit vectors over √2, which keeps small values exact."""
    cdef int k
    cdef double* spectrum = work.spectrum
    cdef double scale, distance, cosine
    cdef Py_ssize_t row
    for row in range(centres.shape[0]):
        spectrum_at(work, &points[centres[row], 0], found, spectrum)
        if found[0].trouble or found[1].trouble:
            return
        scale = 1 / sqrt(squared_gap(spectrum, 1.0, reference, 0.0, work.features))
        out[row] = distance = sqrt(squared_gap(spectrum, scale, reference, 1.0, work.features) / 2)
        if gradient and distance > 0:
            cosine = 1 - distance * distance
            for k in range(work.features):
                spectrum[k] = (cosine * scale * spectrum[k] - reference[k]) * (scale / (2 * distance))
            begin_centre(gradient, row)
            pull_back(work, found, centres[row], gradient)


cdef class Expansion:
    """One thread's means to compute SOAP among the grids of hydrogens, if any, and oxygens."""
    cdef Work work
    cdef object kept

    def __init__(self, basis, list grids):
        cdef const double[:, :, :, ::1] table = basis.table
        cdef Work* work = &self.work
        cdef int count = len(grids), species, n_max = basis.n_max
        work.table, work.spacing, work.cutoff = &table[0, 0, 0, 0], basis.spacing, basis.cutoff
        work.degrees, work.knots, work.width = table.shape[0], table.shape[1], table.shape[3]
        work.n_max, work.species_count = n_max, count
        work.block = work.degrees * (work.degrees + 2) * work.width
        work.features = work.degrees * (count * n_max) * (count * n_max + 1) // 2
        prepare_harmonics(&work.harmonics, work.degrees - 1)
        for species in range(count):
            work.species[species] = cells_of(grids[species])
        self.kept = [table, grids]
        work.angular = self.scratch((work.degrees * work.degrees + 2) * BATCH)
        work.radial = self.scratch(BATCH * work.width)
        work.coefficients = self.scratch(count * work.block)
        work.coefficient_adjoints = self.scratch(count * work.block)
        work.square = self.scratch(2 * work.width * work.width)
        work.spectrum = self.scratch(work.features + PADDING)

    cdef double* scratch(self, Py_ssize_t size) except NULL:
        cdef double[::1] array = aligned_zeros((size,))
        self.kept.append(array)
        return &array[0]

    def spectra(self, const double[:, :, ::1] centres, double[:, ::1] out):
        """One spectrum for each centre, or for three: the first, the others' mean, and their difference."""
        cdef Found[2] found = [start_search(), start_search()]
        with nogil:
            fill_spectra(&self.work, centres, found, out)
        end_searches(found, 2)

    def pull_back(
        self, const double[:, ::1] oxygens, const int[::1] centres, const double[:, ::1] adjoints, accumulator
    ):
        """Add the gradient of Σ adjoints · spectra. The accumulator lists the oxygens, then the hydrogens."""
        cdef Gradient* gradient = gradient_of(accumulator)
        assert adjoints.shape[0] == centres.shape[0] and adjoints.shape[1] == self.work.features
        cdef Found[2] found = [start_search(), start_search()]
        with nogil:
            pull_back_centres(&self.work, oxygens, centres, adjoints, found, gradient)
        end_searches(found, 2)

    def distances(
        self, const double[:, ::1] oxygens, const int[::1] centres, const double[::1] reference,
        double[::1] out, accumulator,
    ):
        """Each centre's distance to a unit vector, with its gradient from the same pass if asked."""
        cdef double* padded = self.scratch(self.work.features + PADDING)
        cdef Gradient* gradient = gradient_of(accumulator)
        memcpy(padded, &reference[0], self.work.features * sizeof(double))
        cdef Found[2] found = [start_search(), start_search()]
        with nogil:
            fill_distances(&self.work, oxygens, centres, padded, found, out, gradient)
        end_searches(found, 2)
