"""Builds the network of links.pxd, and walks along it."""
import numpy as np

from libc.math cimport INFINITY, NAN, rint, sqrt
from libc.stdlib cimport free

from links cimport Links, Listed, Site, append, home_of, links_of, row_of, shift_of
from search cimport Cells, cells_of, position_of


cdef inline Site step_between(const Cells* cells, int first, int second, const double* vector) noexcept nogil:
    cdef double here[3]
    cdef double there[3]
    cdef double jump[3]
    cdef double turns
    cdef Site step = <Site> (second - first) * (<Site> 1 << 32)
    cdef int axis, k
    position_of(cells, first, here)
    position_of(cells, second, there)
    for k in range(3):
        jump[k] = here[k] + vector[k] - there[k]
    if jump[0] * jump[0] + jump[1] * jump[1] + jump[2] * jump[2] < 0.01:
        return step
    for axis in range(2, -1, -1):
        turns = rint(jump[axis] * cells.lattice.inverse[axis])
        for k in range(axis):
            jump[k] -= turns * cells.lattice.vector[axis][k]
        step += <Site> turns * (1 << 10 * axis)
    return step


def link(grid, const int[::1] first, const int[::1] second, const double[:, ::1] vectors):
    """Where each water's bonds start, their steps, and the points that the shifts count from.

    Each pair is entered in both directions, and only once however often it is listed.
    """
    cdef const Cells* cells = cells_of(grid)
    cdef int[::1] start = np.zeros(cells.count + 2, np.intc)
    cdef Site[::1] steps = np.empty(2 * first.shape[0], np.int64)
    cdef double[:, ::1] points = np.empty((cells.count, 3))
    cdef Py_ssize_t k, j, row, kept = 0, begun = 0, end
    cdef Site step
    cdef bint is_new
    with nogil:
        for k in range(first.shape[0]):
            start[first[k] + 2] += 1
            start[second[k] + 2] += 1
        for row in range(cells.count):
            start[row + 2] += start[row + 1]
            position_of(cells, row, &points[row, 0])
        for k in range(first.shape[0]):
            step = step_between(cells, first[k], second[k], &vectors[k, 0])
            steps[start[first[k] + 1]] = step
            start[first[k] + 1] += 1
            steps[start[second[k] + 1]] = -step
            start[second[k] + 1] += 1
        for row in range(cells.count):
            end = start[row + 1]
            for k in range(begun, end):
                step, is_new = steps[k], True
                for j in range(start[row], kept):
                    is_new &= steps[j] != step
                steps[kept] = step
                kept += is_new
            begun, start[row + 1] = end, kept
    return start.base[:cells.count + 1], steps.base[:kept], points.base


cdef inline void locate(
    Site site, const double[:, ::1] points, const double[:, ::1] lattice, double* out
) noexcept nogil:
    cdef int k
    for k in range(3):
        out[k] = (
            points[row_of(site), k] + shift_of(site, 0) * lattice[0, k] + shift_of(site, 1) * lattice[1, k]
            + shift_of(site, 2) * lattice[2, k]
        )


def site_positions(const Site[::1] sites, const double[:, ::1] points, const double[:, ::1] lattice):
    cdef double[:, ::1] out = np.empty((sites.shape[0], 3))
    cdef Py_ssize_t k
    with nogil:
        for k in range(sites.shape[0]):
            locate(sites[k], points, lattice, &out[k, 0])
    return out.base


def far_sites(network, const int[::1] centres):
    """The far end of each bond of the centres, in order."""
    cdef Links links = links_of(network)
    cdef Site[::1] out = np.empty(np.diff(network.start)[centres].sum(), np.int64)
    cdef Py_ssize_t k, bond, count = 0
    for k in range(centres.shape[0]):
        for bond in range(links.start[centres[k]], links.start[centres[k] + 1]):
            out[count] = home_of(centres[k]) + links.steps[bond]
            count += 1
    return out.base


def nearest_at_depth(
    network, const double[:, ::1] lattice, const int[::1] centres, int depth, double[::1] out
):
    """The least distance from each centre to a site that is exactly `depth` bonds away."""
    cdef Links links = links_of(network)
    cdef const double[:, ::1] points = network.points
    cdef Listed seen = Listed(NULL, 0, 0, False)
    cdef Py_ssize_t k, begun, end, place, other
    cdef int level, bond, row, axis
    cdef double least, square
    cdef double point[3]
    cdef Site site
    cdef bint is_new
    with nogil:
        for k in range(centres.shape[0]):
            site, seen.count, begun, least = home_of(centres[k]), 0, 0, INFINITY
            append(&seen, &site, 1)
            for level in range(1, depth + 1):
                end = seen.count
                for place in range(begun, end):
                    row = row_of(seen.items[place])
                    for bond in range(links.start[row], links.start[row + 1]):
                        site, is_new, square = seen.items[place] + links.steps[bond], True, 0.0
                        if level == depth:
                            locate(site, points, lattice, point)
                            for axis in range(3):
                                square += (point[axis] - points[centres[k], axis]) ** 2
                            if square >= least:
                                continue
                        for other in range(seen.count):
                            is_new &= seen.items[other] != site
                        if is_new and level == depth:
                            least = square
                        elif is_new:
                            append(&seen, &site, 1)
                begun = end
            out[k] = sqrt(least) if least < INFINITY else NAN
    free(seen.items)
    if seen.out_of_memory:
        raise MemoryError
