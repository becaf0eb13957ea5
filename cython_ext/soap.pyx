"""SOAP vectors, their distance to a reference, and their gradients. spectrum.pxd has the forward pass."""
from waterprint._kernels.memory import aligned_zeros

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from any_lanes cimport double8, float16, has_wide_lanes, lane_count, lanes, number_at, splat, widened
from gradient cimport Gradient, add_pair, begin_centre, gradient_of
from harmonics cimport harmonic_gradients, prepare_harmonics, solid_harmonics
from lanes cimport double4, load4, splat4, sum4, vectorised
from search cimport Found, cells_of, end_searches, start_search
from singles cimport float8, prefetch
from spectrum cimport (
    BATCH, PADDING, SPARE_ROWS, WIDEST_TILE, Product, Work, first_row, hermite_weights, interpolate,
    multiply, spectrum_at,
)

WIDE = has_wide_lanes()  # a test turns it off


cdef struct Task:
    # Spectra around `points`; or, with a `reference`, distances around those of them that `centres` lists.
    const double* points
    const int* centres
    Py_ssize_t count
    int per_row  # spectra
    const void* reference
    double* out
    Gradient* gradient


cdef inline void fill_spectra(Work* work, const Task* task, Found* found, lanes* spectrum) noexcept nogil:
    cdef Py_ssize_t point, k, size = work.features
    cdef double* out = task.out
    for point in range(task.count * task.per_row):
        for k in range(0, size, 24):
            prefetch(out + k)  # it arrives from memory while the spectrum is computed
        if not spectrum_at(work, task.points + 3 * point, found, spectrum):
            return
        if task.per_row == 3 and point % 3 == 2:
            for k in range(size):
                out[k] = abs(out[k - size] - number_at(spectrum, k))
                out[k - size] = (out[k - size] + number_at(spectrum, k)) / 2
        else:
            for k in range(size):
                out[k] = number_at(spectrum, k)
        out += size


cdef inline void pull_back_spectrum(Work* work) noexcept nogil:
    """From derivatives with respect to the spectrum, which it now holds, to those of the coefficients."""
    cdef const double* derivative = work.spectrum
    cdef int width = work.width, one, other, l, n, k, side
    cdef double* transposed = work.square + width * width
    cdef const double* source
    cdef double* target
    memset(work.coefficient_adjoints, 0, work.species_count * work.rows * width * sizeof(double))
    for one in range(work.species_count):
        for other in range(one, work.species_count):
            for l in range(work.degrees):
                memset(work.square, 0, 2 * width * width * sizeof(double))
                for n in range(work.n_max):
                    for k in range(n if one == other else 0, work.n_max):
                        work.square[n * width + k] = transposed[k * width + n] = derivative[0]
                        derivative += 1
                for side in range(2):
                    source = work.coefficients + first_row(work, other if side else one, l) * width
                    target = work.coefficient_adjoints + first_row(work, one if side else other, l) * width
                    multiply(
                        Product(2 * l + 1, width // 4, work.n_max, width, 1, width // 4, 3),
                        <double4*> target, <double4*> source,
                        <double4*> (work.square + side * width * width), False,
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
    cdef double4* angular = <double4*> work.angular
    cdef const double* radial
    cdef const double* adjoints
    cdef double4 by_value, by_rate, total
    cdef double r
    cdef int width = work.width, first, count, j, knot, l, row, n, axis
    for first in range(0, near.count, 4):
        count = min(4, near.count - first)
        solid_harmonics(&work.harmonics, near.x + first, near.y + first, near.z + first, angular, BATCH // 4)
        for j in range(count):
            r = sqrt(near.r2[first + j])
            knot = hermite_weights(work, r, values, rates)
            total = splat4(0.0)
            interpolate(work, knot, values, <double4*> work.radial)
            interpolate(work, knot, rates, <double4*> (work.radial + work.functions))
            for l in range(work.degrees):
                radial = work.radial + l * work.n_max
                adjoints = work.coefficient_adjoints + first_row(work, species, l) * width
                for row in range(l * l, (l + 1) * (l + 1)):
                    by_value = by_rate = splat4(0.0)
                    for n in range(0, width, 4):
                        by_value += load4(adjoints + n) * load4(radial + n)
                        by_rate += load4(adjoints + n) * load4(radial + work.functions + n)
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
        if not spectrum_at(work, &points[centres[row], 0], found, <double4*> work.spectrum):
            return
        memcpy(work.spectrum, &adjoints[row, 0], work.features * sizeof(double))
        pull_back(work, found, centres[row], gradient)


cdef inline double squared_gap(
    const lanes* a, double a_scale, const lanes* b, double b_scale, int count
) noexcept nogil:
    """Of two scaled vectors followed by PADDING zeros. Four running sums hide the latency of one."""
    cdef lanes total[4]
    cdef lanes gap
    cdef double result = 0
    cdef int k, j
    for j in range(4):
        total[j] = splat(0.0, a)
    for k in range(0, (count + lane_count(a) - 1) // lane_count(a), 4):
        for j in range(4):
            gap = a[k + j] * splat(a_scale, a) - b[k + j] * splat(b_scale, a)
            total[j] += gap * gap
    gap = total[0] + total[1] + total[2] + total[3]
    for k in range(lane_count(a)):
        result += number_at(&gap, k)
    return result


cdef inline void fill_distances(Work* work, const Task* task, Found* found, lanes* spectrum) noexcept nogil:
    """√(1 − cosine) is the distance between the unit vectors over √2, which keeps small values exact."""
    cdef const lanes* reference = <const lanes*> task.reference
    cdef double scale, distance, cosine
    cdef Py_ssize_t row
    cdef int k
    for row in range(task.count):
        if not spectrum_at(work, task.points + 3 * <Py_ssize_t> task.centres[row], found, spectrum):
            return
        scale = 1 / sqrt(squared_gap(spectrum, 1.0, reference, 0.0, work.features))
        task.out[row] = distance = sqrt(squared_gap(spectrum, scale, reference, 1.0, work.features) / 2)
        if lanes is double4:
            if task.gradient and distance > 0:
                cosine = 1 - distance * distance
                for k in range(work.features):
                    work.spectrum[k] = cosine * scale * work.spectrum[k] - number_at(reference, k)
                    work.spectrum[k] *= scale / (2 * distance)
                begin_centre(task.gradient, row)
                pull_back(work, found, task.centres[row], task.gradient)


cdef inline void perform(Work* work, const Task* task, Found* found, lanes* spectrum) noexcept nogil:
    if task.reference:
        fill_distances(work, task, found, spectrum)
    else:
        fill_spectra(work, task, found, spectrum)


cdef vectorised in_double(Work* work, const Task* task, Found* found) noexcept nogil:
    perform(work, task, found, <double4*> work.spectrum)


cdef widened in_wide_double(Work* work, const Task* task, Found* found) noexcept nogil:
    perform(work, task, found, <double8*> work.spectrum)


cdef vectorised in_single(Work* work, const Task* task, Found* found) noexcept nogil:
    perform(work, task, found, <float8*> work.spectrum)


cdef widened in_wide_single(Work* work, const Task* task, Found* found) noexcept nogil:
    perform(work, task, found, <float16*> work.spectrum)


cdef class Expansion:
    """One thread's means to compute SOAP among the grids of hydrogens, if any, and oxygens.

    It works in the precision of the basis's table. Gradients need double precision.
    """
    cdef Work work
    cdef object kept, table

    def __init__(self, basis, list grids):
        self.table = table = basis.table
        cdef Work* work = &self.work
        cdef int count = len(grids), species, n_max = basis.n_max
        work.table = <void*> <size_t> table.ctypes.data
        work.spacing, work.cutoff = basis.spacing, basis.cutoff
        work.degrees, work.functions = basis.l_max + 1, table.shape[2]
        work.width = n_max + WIDEST_TILE  # at most
        work.n_max, work.species_count = n_max, count
        work.rows = work.degrees * (work.degrees + SPARE_ROWS)
        work.features = work.degrees * (count * n_max) * (count * n_max + 1) // 2
        prepare_harmonics(&work.harmonics, work.degrees - 1)
        for species in range(count):
            work.species[species] = cells_of(grids[species])
        sizes = [
            (work.degrees * work.degrees + SPARE_ROWS) * BATCH,
            BATCH * work.functions + work.width,
            count * work.rows * work.width,
            count * work.rows * work.width,
            (work.degrees + 2) * (work.width + SPARE_ROWS) * work.width,
            work.features + PADDING,
        ]
        cdef double[::1] scratch = aligned_zeros((sum(sizes) + 8 * len(sizes),))
        cdef double* starts[6]
        cdef Py_ssize_t start = 0
        for place, size in enumerate(sizes):
            starts[place] = &scratch[start]
            start += size + -size % 8  # to the next cache line
        work.angular, work.radial, work.coefficients = starts[0], starts[1], starts[2]
        work.coefficient_adjoints, work.square, work.spectrum = starts[3], starts[4], starts[5]
        self.kept = scratch, grids

    cdef run(self, const Task* task):
        cdef Found[2] found = [start_search(), start_search()]
        cdef bint is_double = self.table.itemsize == 8, is_wide = WIDE and task.gradient == NULL
        with nogil:
            if is_double and is_wide:
                in_wide_double(&self.work, task, found)
            elif is_double:
                in_double(&self.work, task, found)
            elif is_wide:
                in_wide_single(&self.work, task, found)
            else:
                in_single(&self.work, task, found)
        end_searches(found, 2)

    def spectra(self, const double[:, :, ::1] centres, double[:, ::1] out):
        """One spectrum for each centre, or for three: the first, the others' mean, and their difference."""
        cdef Task task = Task(&centres[0, 0, 0], NULL, len(centres), centres.shape[1], NULL, &out[0, 0], NULL)
        self.run(&task)

    def pull_back(
        self, const double[:, ::1] oxygens, const int[::1] centres, const double[:, ::1] adjoints, accumulator
    ):
        """Add the gradient of Σ adjoints · spectra. The accumulator lists the oxygens, then the hydrogens."""
        cdef Gradient* gradient = gradient_of(accumulator)
        assert adjoints.shape[0] == centres.shape[0] and adjoints.shape[1] == self.work.features
        assert self.table.itemsize == 8
        cdef Found[2] found = [start_search(), start_search()]
        with nogil:
            pull_back_centres(&self.work, oxygens, centres, adjoints, found, gradient)
        end_searches(found, 2)

    def distances(
        self, const double[:, ::1] oxygens, const int[::1] centres, const double[::1] reference,
        double[::1] out, accumulator,
    ):
        """Each centre's distance to a unit vector, with its gradient from the same pass if asked."""
        assert accumulator is None or self.table.itemsize == 8
        padded = aligned_zeros((self.work.features + PADDING,), self.table.dtype)
        padded[:self.work.features] = reference
        cdef Task task
        if len(centres):
            task.points, task.centres, task.count, task.out = &oxygens[0, 0], &centres[0], len(out), &out[0]
            task.reference, task.gradient = <void*> <size_t> padded.ctypes.data, gradient_of(accumulator)
            self.run(&task)
