"""Builds the cell list that search.pxd searches."""
import numpy as np

from libc.math cimport NAN, cbrt, floor, sqrt
from libc.string cimport memcpy

from lanes cimport vectorised
from search cimport (
    NO_MEMORY, Cells, Found, bin_of, cells_of, end_search, gather, keep_within, lattice_from, position_of,
    reach_of, reserve, scan, start_search, widen_to_nearest, wrap,
)

# Bins are this much finer along x, where a search pays nothing for their number.
cdef double X_REFINEMENT = 4.0


cdef class Grid:
    """Points sorted into bins.

    `lattice` is lower triangular, with a row of zeros for an open axis, and `spacing` is the wanted distance
    between rows of bins. `order` lists the points so that those near in the list are near in space,
    and `slots` gives each point's place in that list.
    """
    cdef Cells cells
    cdef object integers, doubles
    cdef readonly object order, slots, overruns

    def __init__(self, const double[:, ::1] points, const double[:, ::1] lattice, double spacing):
        cdef int count = points.shape[0], axis
        cdef Cells* cells = &self.cells
        cdef double extent[3]
        cells.lattice = lattice_from(lattice)
        cells.count = count
        cells.finite = True
        for axis in range(3):
            if lattice[axis, axis] > 0:
                cells.finite = False
                extent[axis] = lattice[axis, axis]
            elif count:
                sample = np.sort(np.asarray(points)[::1 + count // 4096, axis])
                strays = len(sample) // 500
                cells.origin[axis] = sample[strays]
                extent[axis] = max(sample[len(sample) - 1 - strays] - sample[strays], spacing)
            else:
                extent[axis] = spacing
        cdef Py_ssize_t bins = choose_bins(cells, extent, spacing)

        # Searches read up to eight entries past the end.
        cdef Py_ssize_t padded = count + 8
        self.integers, self.doubles = np.zeros(2 * padded + bins + 2, np.intc), np.zeros(4 * padded)
        self.overruns = self.doubles[3 * padded:3 * padded + count + 1]
        self.order, self.slots = self.integers[:count], self.integers[padded:padded + count]
        cdef int[::1] integers = self.integers
        cdef double[::1] doubles = self.doubles
        cells.index, cells.slot, cells.start = &integers[0], &integers[padded], &integers[2 * padded]
        cells.x, cells.y, cells.z = &doubles[0], &doubles[padded], &doubles[2 * padded]
        cells.overruns = &doubles[3 * padded]
        with nogil:
            sort_into_bins(cells, points, bins)

    def __len__(self):
        return self.cells.count

    @property
    def address(self):
        return <size_t> &self.cells

    def pairs(self, const int[::1] centres, double radius, bint with_vectors=False,
              const double[:, ::1] points=None):
        """The neighbours within `radius` of some points of this grid, or else of `points`, over all images.

        Returns offsets, indices, and distances or else vectors. Centre k owns entries offsets[k] to
        offsets[k + 1].
        """
        cdef Py_ssize_t[::1] offsets = np.zeros(centres.shape[0] + 1, np.intp)
        cdef const double* elsewhere = NULL
        if points is not None and points.shape[0]:
            elsewhere = &points[0, 0]
        cdef Found found = start_search(), listed = start_search()
        try:
            with nogil:
                list_pairs(&self.cells, centres, elsewhere, radius, with_vectors, &found, &listed, offsets)
            indices = np.array(<int[:listed.count + 1]> listed.index)[:listed.count]
            if not with_vectors:
                return np.asarray(offsets), indices, np.sqrt(viewed(listed.r2, listed.count))
            parts = (
                viewed(listed.x, listed.count), viewed(listed.y, listed.count), viewed(listed.z, listed.count)
            )
            return np.asarray(offsets), indices, np.column_stack(parts)
        finally:
            end_search(&listed)
            end_search(&found)

    def nearest(
        self, const int[::1] centres, const int[::1] visits, int[:, ::1] indices, double[:, :, ::1] vectors,
        double[:, ::1] distances,
    ):
        """Fill the rows `visits` with their centres' nearest neighbours in order, or with -1 and NaN."""
        cdef Found found = start_search()
        with nogil:
            list_nearest(&self.cells, centres, visits, &found, indices, vectors, distances)
        end_search(&found)


cdef viewed(double* numbers, Py_ssize_t count):
    return np.asarray(<double[:count + 1]> numbers)[:count]


cdef Py_ssize_t choose_bins(Cells* cells, const double* extent, double spacing) noexcept:
    """Widen the bins of a mostly empty cell until their number is in proportion to the points."""
    cdef double most = max(64.0 * cells.count, 262144.0), bins
    cdef double along[3]
    cdef int axis
    while True:
        for axis in range(3):
            along[axis] = max(floor(extent[axis] / spacing * (X_REFINEMENT if axis == 0 else 1.0)), 1.0)
        bins = along[0] * along[1] * along[2]
        if bins <= min(most, 1e9):
            break
        spacing *= max(cbrt(bins / most), 1.1)
    for axis in range(3):
        cells.shape[axis] = <int> along[axis]
        cells.width[axis] = extent[axis] / along[axis]
        cells.per_width[axis] = along[axis] / extent[axis]
    return <Py_ssize_t> bins


cdef vectorised sort_into_bins(Cells* cells, const double[:, ::1] points, Py_ssize_t bins) noexcept nogil:
    """A counting sort. `slot` first holds each point's bin."""
    cdef int* start = cells.start
    cdef int* slot = cells.slot
    cdef double point[3]
    cdef Py_ssize_t i, bin
    cdef int axis, place
    for i in range(cells.count):
        memcpy(point, &points[i, 0], sizeof(point))
        wrap(&cells.lattice, point)
        bin = 0
        for axis in range(2, -1, -1):
            bin = bin * cells.shape[axis] + bin_of(cells, axis, point[axis])
        slot[i] = bin
        start[bin + 2] += 1
    for bin in range(2, bins + 2):
        start[bin] += start[bin - 1]
    for i in range(cells.count):
        memcpy(point, &points[i, 0], sizeof(point))
        wrap(&cells.lattice, point)
        place = start[slot[i] + 1]
        start[slot[i] + 1] += 1
        slot[i], cells.index[place] = place, i
        cells.x[place], cells.y[place], cells.z[place] = point[0], point[1], point[2]


cdef vectorised list_pairs(
    const Cells* cells, const int[::1] centres, const double* points, double radius, bint with_vectors,
    Found* found, Found* listed, Py_ssize_t[::1] offsets,
) noexcept nogil:
    cdef double point[3]
    cdef Py_ssize_t k
    for k in range(centres.shape[0]):
        if points:
            memcpy(point, points + 3 * <Py_ssize_t> centres[k], sizeof(point))
            wrap(&cells.lattice, point)
        else:
            position_of(cells, centres[k], point)
        gather(cells, point, radius, -1 if points else centres[k], found)
        if listed.count > 500_000_000:
            listed.trouble = NO_MEMORY
        elif listed.count + found.count > listed.capacity:
            reserve(listed, listed.count + found.count)
        if found.trouble or listed.trouble:
            return
        memcpy(listed.index + listed.count, found.index, found.count * sizeof(int))
        memcpy(listed.r2 + listed.count, found.r2, found.count * sizeof(double))
        if with_vectors:
            memcpy(listed.x + listed.count, found.x, found.count * sizeof(double))
            memcpy(listed.y + listed.count, found.y, found.count * sizeof(double))
            memcpy(listed.z + listed.count, found.z, found.count * sizeof(double))
        listed.count += found.count
        offsets[k + 1] = listed.count


cdef vectorised list_nearest(
    const Cells* cells, const int[::1] centres, const int[::1] visits, Found* found, int[:, ::1] indices,
    double[:, :, ::1] vectors, double[:, ::1] distances,
) noexcept nogil:
    cdef int wanted = indices.shape[1], row, k
    cdef double reach = reach_of(wanted)
    cdef double point[3]
    cdef Py_ssize_t visit
    for visit in range(visits.shape[0]):
        row = visits[visit]
        position_of(cells, centres[row], point)
        gather(cells, point, reach, centres[row], found)
        widen_to_nearest(cells, centres[row], reach, wanted, 0.0, found)
        if found.trouble:
            return
        for k in range(wanted):
            if k < found.count:
                indices[row, k], distances[row, k] = found.index[k], sqrt(found.r2[k])
                vectors[row, k, 0] = found.x[k]
                vectors[row, k, 1] = found.y[k]
                vectors[row, k, 2] = found.z[k]
            else:
                indices[row, k] = -1
                distances[row, k] = vectors[row, k, 0] = vectors[row, k, 1] = vectors[row, k, 2] = NAN


cdef inline int nearest_to(
    const Cells* cells, const double* point, double radius, Found* found
) noexcept nogil:
    """Its place in `found`, or -1."""
    cdef double least = radius * radius, r2
    cdef int k, best = -1
    scan(cells, point, radius, found)
    if found.count > 256:
        keep_within(found, radius, -1)
    for k in range(found.count):
        r2 = found.r2[k]
        best += (k - best) * (r2 < least)
        least = min(least, r2)
    return best


cdef vectorised find_nearest(
    const Cells* cells, const double[:, ::1] points, double likely, double radius,
    Found* found, int[::1] nearest, double[:, ::1] vectors,
) noexcept nogil:
    cdef double point[3]
    cdef Py_ssize_t i
    cdef int best
    for i in range(points.shape[0]):
        memcpy(point, &points[i, 0], sizeof(point))
        wrap(&cells.lattice, point)
        best = nearest_to(cells, point, likely, found)
        if best < 0 and likely < radius:
            best = nearest_to(cells, point, radius, found)
        if found.trouble:
            return
        if best < 0:
            nearest[i] = -1
            vectors[i, 0] = vectors[i, 1] = vectors[i, 2] = 0
        else:
            nearest[i] = found.index[best]
            vectors[i, 0], vectors[i, 1], vectors[i, 2] = found.x[best], found.y[best], found.z[best]


def group_by_owner(const int[::1] owners, int count):
    """A stable counting sort of the entries whose owner is in range(count), and where each owner's start."""
    cdef int[::1] start = np.zeros(count + 2, np.intc)
    cdef Py_ssize_t[::1] entries = np.empty(owners.shape[0], np.intp)
    cdef Py_ssize_t k
    with nogil:
        for k in range(owners.shape[0]):
            if 0 <= owners[k] < count:
                start[owners[k] + 2] += 1
        for k in range(count):
            start[k + 2] += start[k + 1]
        for k in range(owners.shape[0]):
            if 0 <= owners[k] < count:
                entries[start[owners[k] + 1]] = k
                start[owners[k] + 1] += 1
    return entries.base[:start[count]], start.base[:count + 1]


def nearest_within(
    Grid grid, const double[:, ::1] points, double likely, double radius,
    int[::1] nearest, double[:, ::1] vectors,
):
    """For each point, the nearest point of the grid (-1 if none), and the way there.

    A first, quicker search goes only as far as is `likely`.
    """
    cdef const Cells* cells = cells_of(grid)
    cdef Found found = start_search()
    with nogil:
        find_nearest(cells, points, likely, radius, &found, nearest, vectors)
    end_search(&found)
