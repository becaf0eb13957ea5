"""Histograms of the distances from centres to the points of a grid, over all images."""
import numpy as np

from libc.stdint cimport int64_t

from lanes cimport less4, list_lanes, load4, min4, splat4, sqrt4, store_ints, truncate4, vectorised
from search cimport Cells, Found, cells_of, end_search, scan, start_search, wrap


cdef struct Molecules:
    # For each point or centre: its molecule, and the vector to it from that molecule's oxygen.
    const int* labels
    const double* offsets


def pair_counts(
    grid, const int[::1] labels, const double[:, ::1] offsets, const double[:, ::1] centres,
    const int[::1] centre_labels, const double[:, ::1] centre_offsets, double width, int bins,
    double own_reach,
):
    """Count the pairs in each bin, but for those inside one molecule, which lie within `own_reach`.

    A molecule's periodic images are other molecules. Centres that are near in space should follow each other.
    """
    cdef const Cells* cells = cells_of(grid)
    # One histogram for each lane, so that no count waits for the one before. The last bin is for the rest.
    cdef int64_t[:, ::1] counts = np.zeros((4, bins + 1), np.int64)
    cdef Found found = start_search()
    if centres.shape[0] and labels.shape[0]:
        with nogil:
            count_all(
                cells, Molecules(&labels[0], &offsets[0, 0]), centres,
                Molecules(&centre_labels[0], &centre_offsets[0, 0]), width, bins, own_reach, &found,
                &counts[0, 0],
            )
    end_search(&found)
    return np.asarray(counts).sum(axis=0)[:bins]


cdef inline void bin_four(const double* squares, double per_width, int bins, int* places) noexcept nogil:
    store_ints(places, truncate4(min4(sqrt4(load4(squares)) * splat4(per_width), splat4(<double> bins))))


cdef vectorised count_all(
    const Cells* cells, Molecules points, const double[:, ::1] centres, Molecules own, double width, int bins,
    double own_reach, Found* found, int64_t* counts,
) noexcept nogil:
    cdef double[3] centre
    cdef double per_width = 1 / width, x, y, z
    cdef const double* here
    cdef const double* there
    cdef int* places
    cdef int[4] four
    cdef int near, k, lane, j, count
    cdef Py_ssize_t row
    for row in range(centres.shape[0]):
        centre[0], centre[1], centre[2] = centres[row, 0], centres[row, 1], centres[row, 2]
        wrap(&cells.lattice, centre)
        scan(cells, centre, bins * width, found)
        if found.trouble:
            return
        count, places, near = found.count, found.picked, 0
        for k in range(0, count, 4):
            bin_four(found.r2 + k, per_width, bins, places + k)
        for k in range(0, count, 4):
            for lane in range(4):
                counts[lane * (bins + 1) + places[k + lane]] += 1
        for k in range(0, count, 4):
            near += list_lanes(less4(load4(found.r2 + k), splat4(own_reach * own_reach)), k, places + near)
        for j in range(near):
            k = places[j]
            if points.labels[found.index[k]] == own.labels[row]:
                here, there = own.offsets + 3 * row, points.offsets + 3 * <Py_ssize_t> found.index[k]
                x = found.x[k] - there[0] + here[0]
                y = found.y[k] - there[1] + here[1]
                z = found.z[k] - there[2] + here[2]
                if x * x + y * y + z * z < 1e-4:
                    bin_four(found.r2 + k, per_width, bins, four)
                    counts[four[0]] -= 1
