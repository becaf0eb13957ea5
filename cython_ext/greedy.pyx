"""One round of greedy selection: for every candidate column, the summed rank of the nearest neighbours.

Totals are doubled ranks in units of 1 / WHOLE. Integers add up alike in any order, so neither the order
of the rows nor the number of threads can change which candidate wins.
"""
import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t

from lanes cimport vectorised
from singles cimport (
    any8, bits8, bits_of, bits_of8, float8, float_of, floats_of8, lane8, less8, load8, max8, min8, select8,
    splat8,
)

cdef enum:
    LANES = 16  # candidates that walk together
    STRIDE = 8  # neighbours between tests of whether to stop
    SHIFT = 30

BLOCK = LANES
WHOLE = 1 << SHIFT

cdef float ROUNDING = 2e-6  # generous, for a few operations in single precision


# A neighbour is one sortable word: its squared distance as a float, then its index, then its doubled rank.
cdef inline float present_of(uint64_t neighbour) noexcept nogil:
    return float_of(<int32_t> (neighbour >> 32))


cdef inline Py_ssize_t index_of(uint64_t neighbour) noexcept nogil:
    return <uint16_t> (neighbour >> 16)


cdef inline int64_t mean_of(int64_t total, int64_t count) noexcept nogil:
    return total << SHIFT if count == 1 else (total << SHIFT) // count


def score_alone(
    const double[::1] column, const Py_ssize_t[::1] order, double tie, const uint16_t[:, ::1] ranks
):
    """The total for a column by itself, whose nearest neighbours lie side by side in `order`."""
    cdef Py_ssize_t k, j, low, high, count = column.shape[0]
    cdef double[::1] line = np.full(count + 2, INFINITY)
    cdef double reach
    cdef int64_t total = 0, summed
    with nogil:
        line[0] = -INFINITY
        for k in range(count):
            line[k + 1] = column[order[k]]
        for k in range(1, count + 1):
            reach = min(line[k] - line[k - 1], line[k + 1] - line[k]) + tie
            low, high = k - (line[k] - line[k - 1] <= reach), k + (line[k + 1] - line[k] <= reach)
            while line[k] - line[low - 1] <= reach:
                low -= 1
            while line[high + 1] - line[k] <= reach:
                high += 1
            if high - low == 1:
                summed = ranks[order[k - 1], order[low + high - k - 1]]
            else:
                summed = -<int64_t> ranks[order[k - 1], order[k - 1]]
                for j in range(low - 1, high):
                    summed += ranks[order[k - 1], order[j]]
            total += mean_of(summed, high - low)
    return total


cdef vectorised _list_neighbours(
    const double[:, ::1] chosen, const Py_ssize_t[::1] rows, const uint16_t[:, ::1] ranks,
    double[::1] squared, uint64_t[:, ::1] neighbours,
) noexcept nogil:
    cdef Py_ssize_t r, i, j, axis, count = chosen.shape[1]
    cdef double own
    for r in range(rows.shape[0]):
        i = rows[r]
        for j in range(count):
            squared[j] = 0
        for axis in range(chosen.shape[0]):
            own = chosen[axis, i]
            for j in range(count):
                squared[j] += (chosen[axis, j] - own) * (chosen[axis, j] - own)
        squared[i] = INFINITY
        for j in range(count):
            neighbours[r, j] = <uint64_t> bits_of(<float> squared[j]) << 32 | j << 16 | ranks[i, j]
        for j in range(count, neighbours.shape[1]):
            neighbours[r, j] = neighbours[r, i]


def list_neighbours(const double[:, ::1] chosen, const Py_ssize_t[::1] rows, const uint16_t[:, ::1] ranks):
    """For each of `rows`, all points in order of distance in the `chosen` columns, then endless padding."""
    cdef double[::1] squared = np.empty(chosen.shape[1])
    cdef uint64_t[:, ::1] neighbours = np.empty((rows.shape[0], chosen.shape[1] + STRIDE), np.uint64)
    with nogil:
        _list_neighbours(chosen, rows, ranks, squared, neighbours)
    listed = np.asarray(neighbours)
    listed.sort()
    return listed


cdef inline double joint_distance(
    const double[:, ::1] chosen, const double* column, Py_ssize_t i, Py_ssize_t j
) noexcept nogil:
    cdef double squared = (column[i] - column[j]) ** 2
    cdef Py_ssize_t axis
    for axis in range(chosen.shape[0]):
        squared += (chosen[axis, i] - chosen[axis, j]) ** 2
    return sqrt(squared)


cdef inline int64_t walk_exactly(
    const double[:, ::1] chosen, const double* column, double tie, Py_ssize_t i,
    const uint64_t* neighbours, double reach,
) noexcept nogil:
    """The mean rank of the nearest neighbours, which lie within the squared distance `reach`."""
    cdef Py_ssize_t k, j, end = 0
    cdef double least = INFINITY
    cdef int64_t total = 0, count = 0
    while present_of(neighbours[end]) <= reach:
        j = index_of(neighbours[end])
        if present_of(neighbours[end]) + (column[i] - column[j]) ** 2 <= reach:
            least = min(least, joint_distance(chosen, column, i, j))
        end += 1
    for k in range(end):
        j = index_of(neighbours[k])
        if present_of(neighbours[k]) + (column[i] - column[j]) ** 2 <= reach:
            if joint_distance(chosen, column, i, j) <= least + tie:
                total += <uint16_t> neighbours[k]
                count += 1
    return mean_of(total, count)


cdef struct Race:
    # For eight candidates: the two least squared distances so far, and the low half of the nearest's word.
    bits8 best, second, winner


cdef inline Race entered(Race race, float8 gap, uint64_t neighbour) noexcept nogil:
    cdef bits8 squared = bits_of8(gap * gap + present_of(neighbour))
    race.winner = select8(less8(squared, race.best), splat8(<int32_t> neighbour), race.winner)
    race.second = min8(race.second, max8(race.best, squared))
    race.best = min8(race.best, squared)
    return race


cdef inline Py_ssize_t walk(
    const float* block, Py_ssize_t i, const uint64_t* neighbours, Race* races
) noexcept nogil:
    """A further column only lengthens a distance, so stop at a neighbour already beyond every best."""
    cdef bits8 endless = splat8(bits_of(INFINITY))
    cdef Race low = Race(endless, endless, endless), high = low
    cdef float8 own_low = load8(block + i * LANES), own_high = load8(block + i * LANES + 8)
    cdef const float* other
    cdef Py_ssize_t k = 0, step
    while any8(less8(splat8(neighbours[k] >> 32), max8(low.best, high.best))):
        for step in range(STRIDE):
            other = block + index_of(neighbours[k + step]) * LANES
            low = entered(low, load8(other) - own_low, neighbours[k + step])
            high = entered(high, load8(other + 8) - own_high, neighbours[k + step])
        k += STRIDE
    races[0], races[1] = low, high
    return k


cdef vectorised _score_added(
    const float[:, :, ::1] blocks, const double[:, ::1] columns, const double[::1] ties,
    const double[:, ::1] chosen, const Py_ssize_t[::1] rows, const uint64_t[:, ::1] neighbours,
    int64_t[::1] totals,
) noexcept nogil:
    cdef Py_ssize_t b, r, i, c, end
    cdef int lane
    cdef Race races[2]
    cdef float best, second, slack, reach
    for b in range(blocks.shape[0]):
        for r in range(rows.shape[0]):
            i = rows[r]
            end = walk(&blocks[b, 0, 0], i, &neighbours[r, 0], races)
            for lane in range(min(<Py_ssize_t> LANES, columns.shape[0] - b * LANES)):
                c = b * LANES + lane
                best = sqrt(float_of(lane8(races[lane >> 3].best, lane & 7)))
                second = float_of(lane8(races[lane >> 3].second, lane & 7))
                slack = ROUNDING * (best + fabs(blocks[b, i, lane])) + 2 * ties[c]
                reach = (best + slack) * (best + slack)
                if min(second, present_of(neighbours[r, end])) > reach:
                    totals[c] += mean_of(<uint16_t> lane8(races[lane >> 3].winner, lane & 7), 1)
                else:
                    totals[c] += walk_exactly(chosen, &columns[c, 0], ties[c], i, &neighbours[r, 0], reach)


def score_added(
    const float[:, :, ::1] blocks, const double[:, ::1] columns, const double[::1] ties,
    const double[:, ::1] chosen, const Py_ssize_t[::1] rows, const uint64_t[:, ::1] neighbours,
):
    """The totals over `rows` for each of `columns` when it joins the `chosen`.

    `blocks` holds the columns in single precision, BLOCK side by side. Where that leaves a near tie,
    the walk is repeated in double precision.
    """
    cdef int64_t[::1] totals = np.zeros(columns.shape[0], np.int64)
    with nogil:
        _score_added(blocks, columns, ties, chosen, rows, neighbours, totals)
    return np.asarray(totals)
