"""Nearest neighbours and ranks, from blocks of a matrix product.

Points are scaled to a range of 1. A product in single precision only brackets a distance, so each
comparison that the bracket leaves open is settled from the points themselves. Ranks are doubled, which
makes mid-ranks whole numbers.
"""
import numpy as np

from libc.math cimport INFINITY, fmax, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.string cimport memcpy

from lanes cimport double4, load4, splat4, sum4, vectorised
from singles cimport bits_of, float_of

cdef double tie = 1e-9
TIE = tie

# A squared distance this far below the points' squared norms has lost too many digits in the product.
cdef double CANCELLED = 1e-4


cdef inline double distance(const double[:, ::1] points, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef const double* p = &points[i, 0]
    cdef const double* q = &points[j, 0]
    cdef Py_ssize_t k, width = points.shape[1], whole = width & ~7
    cdef double4 even = splat4(0.0), odd = even, gap
    for k in range(0, whole, 8):
        gap = load4(p + k) - load4(q + k)
        even = even + gap * gap
        gap = load4(p + k + 4) - load4(q + k + 4)
        odd = odd + gap * gap
    cdef double total = sum4(even + odd)
    for k in range(whole, width):
        total += (p[k] - q[k]) * (p[k] - q[k])
    return sqrt(total)


cdef vectorised _shrink(double[:, ::1] points, double span, double[::1] norms) noexcept nogil:
    cdef Py_ssize_t i, k, width = points.shape[1], whole = width & ~3
    cdef double4 squares
    cdef double* point
    for i in range(points.shape[0]):
        point, squares = &points[i, 0], splat4(0.0)
        for k in range(width):
            point[k] /= span
        for k in range(0, whole, 4):
            squares += load4(point + k) * load4(point + k)
        norms[i] = sum4(squares)
        for k in range(whole, width):
            norms[i] += point[k] * point[k]


def shrink(double[:, ::1] points, double span, double[::1] norms):
    """Divide the points by `span` in place, and fill in their squared norms."""
    with nogil:
        _shrink(points, span, norms)


def to_singles(const double[:, ::1] points, const Py_ssize_t[::1] columns):
    cdef float[:, ::1] singles = np.empty((points.shape[0], columns.shape[0]), np.float32)
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(points.shape[0]):
            for k in range(columns.shape[0]):
                singles[i, k] = <float> points[i, columns[k]]
    return np.asarray(singles)


def summed_squares(const double[:, ::1] points, const Py_ssize_t[::1] columns):
    cdef double[::1] sums = np.empty(points.shape[0])
    cdef Py_ssize_t i, k
    cdef double total
    with nogil:
        for i in range(points.shape[0]):
            total = 0
            for k in range(columns.shape[0]):
                total += points[i, columns[k]] * points[i, columns[k]]
            sums[i] = total
    return np.asarray(sums)


cdef struct Row:
    # One point's products with a run of others, and the squared norms, rounded down and up.
    const float* products
    const float* low
    const float* high
    float own_low, own_high


cdef inline Row row_of(
    const float[:, ::1] tile, const float[:, ::1] norms, Py_ssize_t row, Py_ssize_t i, Py_ssize_t left
) noexcept nogil:
    return Row(&tile[row, 0], &norms[0, left], &norms[1, left], norms[0, i], norms[1, i])


cdef inline float at_least(Row row, Py_ssize_t k) noexcept nogil:
    return row.own_low + row.low[k] - (row.products[k] + row.products[k])


cdef inline float at_most(Row row, Py_ssize_t k) noexcept nogil:
    return row.own_high + row.high[k] - (row.products[k] + row.products[k])


cdef inline void insert(double* distances, int* indices, int size, double d, int j) noexcept nogil:
    cdef int place = size - 1
    if d >= distances[place]:
        return
    while place and distances[place - 1] > d:
        distances[place], indices[place] = distances[place - 1], indices[place - 1]
        place -= 1
    distances[place], indices[place] = d, j


cdef vectorised _keep_nearest(
    const float[:, ::1] tile, Py_ssize_t top, Py_ssize_t left, const float[:, ::1] norms,
    const double[:, ::1] points, double[:, ::1] distances, int[:, ::1] indices,
) noexcept nogil:
    cdef Py_ssize_t r, i, k, width = tile.shape[1]
    cdef int kept = distances.shape[1], within
    cdef int32_t least
    cdef float reach
    cdef Row row
    for r in range(tile.shape[0]):
        i = top + r
        if distances[i, kept - 1] <= tie:
            continue  # Full of duplicates, which nothing can displace.
        row = row_of(tile, norms, r, i, left)
        reach, within = (distances[i, 0] + tie) ** 2, 0
        for k in range(width):
            within += at_least(row, k) <= reach
        if not within:
            continue
        least = bits_of(INFINITY)
        for k in range(width):
            least = min(least, bits_of(at_most(row, k)))
        reach = (min(distances[i, 0], sqrt(float_of(max(least, 0)))) + tie) ** 2
        for k in range(width):
            if at_least(row, k) <= reach and left + k != i:
                insert(&distances[i, 0], &indices[i, 0], kept, distance(points, i, left + k), left + k)


def keep_nearest(
    const float[:, ::1] tile, Py_ssize_t top, Py_ssize_t left, const float[:, ::1] norms,
    const double[:, ::1] points, double[:, ::1] distances, int[:, ::1] indices,
):
    """Add to each point's sorted list those of the tile that may be, or tie with, its nearest."""
    with nogil:
        _keep_nearest(tile, top, left, norms, points, distances, indices)


cdef vectorised _count_nearer(
    const float[:, ::1] tile, Py_ssize_t top, Py_ssize_t left, const float[:, ::1] norms,
    const double[:, ::1] points, const Py_ssize_t[::1] start, const double[::1] lengths,
    Py_ssize_t[::1] ranks,
) noexcept nogil:
    cdef Py_ssize_t r, i, k, pair, width = tile.shape[1]
    cdef int surely, possibly
    cdef float inner, outer
    cdef double d
    cdef Row row
    for r in range(tile.shape[0]):
        i = top + r
        row = row_of(tile, norms, r, i, left)
        for pair in range(start[i], start[i + 1]):
            inner, outer = fmax(lengths[pair] - tie, 0) ** 2, (lengths[pair] + tie) ** 2
            surely = possibly = 0
            for k in range(width):
                surely += at_most(row, k) < inner
                possibly += at_least(row, k) <= outer
            ranks[pair] += 2 * surely
            if possibly == surely:
                continue
            for k in range(width):
                if (at_least(row, k) <= outer) & (at_most(row, k) >= inner):
                    d = distance(points, i, left + k)
                    ranks[pair] += (d < lengths[pair] - tie) + (d <= lengths[pair] + tie)


def count_nearer(
    const float[:, ::1] tile, Py_ssize_t top, Py_ssize_t left, const float[:, ::1] norms,
    const double[:, ::1] points, const Py_ssize_t[::1] start, const double[::1] lengths,
    Py_ssize_t[::1] ranks,
):
    """Add 2 to a pair's rank for each point of the tile that is nearer than its length, and 1 for a tie.

    Point i owns the pairs from start[i] to start[i + 1].
    """
    with nogil:
        _count_nearer(tile, top, left, norms, points, start, lengths, ranks)


def pair_lengths(const double[:, ::1] points, const Py_ssize_t[::1] first, const Py_ssize_t[::1] second):
    cdef double[::1] lengths = np.empty(first.shape[0])
    cdef Py_ssize_t pair
    with nogil:
        for pair in range(first.shape[0]):
            lengths[pair] = distance(points, first[pair], second[pair])
    return np.asarray(lengths)


cdef vectorised _to_distances(
    double[:, ::1] products, const Py_ssize_t[::1] rows, const double[::1] norms, const double[:, ::1] points
) noexcept nogil:
    cdef Py_ssize_t r, i, j, count = products.shape[1]
    cdef double own, squared
    cdef double* row
    for r in range(rows.shape[0]):
        i, row = rows[r], &products[r, 0]
        own = norms[i]
        for j in range(count):
            squared = own + norms[j] - 2 * row[j]
            row[j] = sqrt(squared) if squared >= CANCELLED * (own + norms[j]) else -1
        for j in range(count):
            if row[j] < 0:
                row[j] = distance(points, i, j)
        row[i] = INFINITY


def to_distances(
    double[:, ::1] products, const Py_ssize_t[::1] rows, const double[::1] norms, const double[:, ::1] points
):
    """Turn products of `rows` with all points into distances, in place; infinite from a point to itself."""
    with nogil:
        _to_distances(products, rows, norms, points)


def mid_ranks(const double[:, ::1] distances):
    """The doubled rank of each distance within its row."""
    cdef Py_ssize_t r, j, below, through, count = distances.shape[1]
    cdef uint64_t index = (1 << int(count).bit_length()) - 1, bits
    cdef uint64_t[:, ::1] keys = np.empty_like(distances, np.uint64)
    cdef uint32_t[:, ::1] ranks = np.empty_like(distances, np.uint32)
    cdef double[::1] ordered = np.full(count + 1, np.nan)

    # Sorting is much faster than arg-sorting, so the index rides in digits far below the tolerance.
    with nogil:
        for r in range(distances.shape[0]):
            for j in range(count):
                memcpy(&bits, &distances[r, j], sizeof(bits))
                keys[r, j] = (bits & ~index) | j
    np.asarray(keys).sort()
    with nogil:
        for r in range(distances.shape[0]):
            for j in range(count):
                ordered[j] = distances[r, keys[r, j] & index]
            below = through = 0
            for j in range(count):
                while ordered[below] < ordered[j] - tie:
                    below += 1
                while ordered[through] <= ordered[j] + tie:
                    through += 1
                ranks[r, keys[r, j] & index] = below + through + 1
    return np.asarray(ranks)
