# distutils: language = c++
"""The soft Information Imbalance of weighted columns, and its gradient.

Row i weighs its K nearest by p_j ∝ exp(−d²_j / λ), where λ is a fixed share of the spread of their d². Its
loss is Σ p_j rank_j. As λ follows the weights, their overall scale does not matter.
"""
import numpy as np

from libc.math cimport INFINITY, exp, sqrt
from libcpp.algorithm cimport nth_element
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from lanes cimport vectorised

cdef enum:
    WIDTH = 8  # columns are padded to a multiple of this
    STRIPES = 64
    MOST_NEIGHBOURS = STRIPES

PADDING = WIDTH


cdef vectorised list_nearest(
    float[:, ::1] products, const float[::1] norms, const Py_ssize_t[::1] rows, Py_ssize_t[:, ::1] out,
    pair[float, int]* near,
) noexcept nogil:
    """The K-th least among the minima of interleaved stripes bounds the K-th least of all, and closely."""
    cdef float least[STRIPES]
    cdef float* gaps
    cdef const float* own = &norms[0]
    cdef float limit
    cdef Py_ssize_t row, first, size = norms.shape[0], whole = size - size % STRIPES, wanted = out.shape[1]
    cdef int k, count, hits
    for row in range(rows.shape[0]):
        gaps = &products[row, 0]
        gaps[rows[row]] = -INFINITY
        for k in range(STRIPES):
            least[k] = INFINITY
        for first from 0 <= first < whole by STRIPES:
            for k in range(STRIPES):
                gaps[first + k] = own[first + k] - 2 * gaps[first + k]
                least[k] = min(least[k], gaps[first + k])
        for k in range(size - whole):
            gaps[whole + k] = own[whole + k] - 2 * gaps[whole + k]
            least[k] = min(least[k], gaps[whole + k])
        nth_element(&least[0], &least[wanted - 1], &least[0] + STRIPES)
        limit, count = least[wanted - 1], 0
        for first in range(0, size, 16):
            hits = first + 16 > size
            for k in range(0 if hits else 16):
                hits |= gaps[first + k] <= limit
            for k in range(first, min(first + 16, size) if hits else first):
                near[count].first, near[count].second = gaps[k], k
                count += gaps[k] <= limit
        nth_element(near, near + wanted - 1, near + count)
        for k in range(wanted):
            out[row, k] = near[k].second


def nearest_rows(float[:, ::1] products, const float[::1] norms, const Py_ssize_t[::1] rows, int count):
    """The `count` nearest of each of `rows`, in no order, from its products with all. Overwrites those."""
    cdef Py_ssize_t[:, ::1] out = np.empty((rows.shape[0], count), np.intp)
    cdef vector[pair[float, int]] near = vector[pair[float, int]](norms.shape[0] + 1)
    assert 0 < count <= min(<int> MOST_NEIGHBOURS, norms.shape[0] - 1)
    with nogil:
        list_nearest(products, norms, rows, out, near.data())
    return out.base


cdef inline double squared_distance(
    const float* a, const float* b, const float* squares, Py_ssize_t columns
) noexcept nogil:
    cdef float sums[WIDTH]
    cdef float gap
    cdef double total = 0
    cdef Py_ssize_t first
    cdef int k
    for k in range(WIDTH):
        sums[k] = 0
    for first from 0 <= first < columns by WIDTH:
        for k in range(WIDTH):
            gap = a[first + k] - b[first + k]
            sums[k] += squares[first + k] * gap * gap
    for k in range(WIDTH):
        total += sums[k]
    return total


cdef vectorised add_rows(
    const float[:, ::1] x, const float[::1] squares, const Py_ssize_t[::1] rows,
    const Py_ssize_t[:, ::1] near, const double[:, ::1] ranks, double softness, double* loss, float* gradient,
) noexcept nogil:
    cdef double lengths[MOST_NEIGHBOURS]
    cdef double shares[MOST_NEIGHBOURS]
    cdef Py_ssize_t row, column, columns = x.shape[1]
    cdef int count = near.shape[1], k
    cdef double mean, variance, width, total, own, lever
    cdef float factor, gap
    cdef const float* a
    cdef const float* b
    for row in range(rows.shape[0]):
        a, mean, variance, total, own, lever = &x[rows[row], 0], 0, 0, 0, 0, 0
        for k in range(count):
            lengths[k] = squared_distance(a, &x[near[row, k], 0], &squares[0], columns)
            mean += lengths[k] / count
        for k in range(count):
            lengths[k] -= mean
            variance += lengths[k] * lengths[k] / count
        variance += 1e-10 * mean * mean + 1e-40  # where all lie equally far
        width = softness * sqrt(variance)
        for k in range(count):
            shares[k] = exp(-lengths[k] / width)
            total += shares[k]
            own += shares[k] * ranks[row, k]
        own /= total
        loss[0] += own
        for k in range(count):
            shares[k] *= (own - ranks[row, k]) / (total * width)
            lever += shares[k] * lengths[k] / (count * variance)
        for k in range(count):
            b, factor = &x[near[row, k], 0], shares[k] - lever * lengths[k]
            for column in range(columns):
                gap = a[column] - b[column]
                gradient[column] += factor * gap * gap


def soft_loss(
    const float[:, ::1] x, const float[::1] squares, const Py_ssize_t[::1] rows,
    const Py_ssize_t[:, ::1] near, const double[:, ::1] ranks, double softness,
):
    """The loss summed over `rows`, and its derivatives with respect to the squared weights."""
    cdef float[::1] gradient = np.zeros(x.shape[1], np.float32)
    cdef double loss = 0
    assert x.shape[1] % WIDTH == 0 and near.shape[1] <= MOST_NEIGHBOURS
    with nogil:
        add_rows(x, squares, rows, near, ranks, softness, &loss, &gradient[0])
    return loss, gradient.base
