"""One round of greedy selection: for every candidate column, the summed rank of the nearest neighbours.

Totals are doubled ranks in units of 1 / WHOLE. Integers add up alike in any order, so neither the order
of the rows nor the number of threads can change which candidate wins.
"""
import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from lanes cimport vectorised
from singles cimport (
    abs8, any8, bits8, bits_of, bits_of8, float8, float_of, floats_of8, lane8, less8, load8, max8, min8,
    prefetch, select8, splat8, sqrt8,
)

cdef enum:
    LANES = 16  # candidates that walk together
    STRIDE = 8  # neighbours between tests of whether to stop
    SHIFT = 30

BLOCK = LANES
PADDING = STRIDE
WHOLE = 1 << SHIFT

cdef float ROUNDING = 2e-6  # generous, for a few operations in single precision
# Neighbours are sorted on these leading bits of a float, which leaves the rest of a word for their index.
cdef uint32_t LEADING = 0xFFFF8000


cdef struct Neighbour:
    float squared  # its distance in the chosen columns
    uint32_t index
    int32_t rank


NEIGHBOUR = np.dtype([("squared", np.float32), ("index", np.uint32), ("rank", np.int32)])


cdef inline int32_t onward(const Neighbour* neighbour) noexcept nogil:
    """The bits of a squared distance that neither this neighbour nor any later one is below."""
    return bits_of(neighbour.squared) & LEADING


cdef inline int64_t mean_of(int64_t total, int64_t count) noexcept nogil:
    return total << SHIFT if count == 1 else (total << SHIFT) // count


def score_alone(
    const double[::1] column, const uint16_t[::1] order, double tie, const uint16_t[:, ::1] ranks
):
    """The total for a column by itself, whose nearest neighbours lie side by side in `order`."""
    cdef Py_ssize_t k, j, low, high, count = column.shape[0], single = 0
    cdef Py_ssize_t[::1] places = np.empty(count, np.intp)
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
                places[single] = order[k - 1] * count + order[low + high - k - 1]
                single += 1
            else:
                summed = -<int64_t> ranks[order[k - 1], order[k - 1]]
                for j in range(low - 1, high):
                    summed += ranks[order[k - 1], order[j]]
                total += mean_of(summed, high - low)
        # These look-ups miss the cache. In a loop of their own, many are under way at once.
        for k in range(single):
            total += mean_of((&ranks[0, 0])[places[k]], 1)
    return total


cdef vectorised measure_from(
    const double[:, ::1] chosen, Py_ssize_t i, double* sums, float* squared, uint32_t* keys
) noexcept nogil:
    cdef Py_ssize_t j, axis, count = chosen.shape[1]
    cdef double own
    for j in range(count):
        sums[j] = 0
    for axis in range(chosen.shape[0]):
        own = chosen[axis, i]
        for j in range(count):
            sums[j] += (chosen[axis, j] - own) * (chosen[axis, j] - own)
    sums[i] = INFINITY
    for j in range(count):
        squared[j] = <float> sums[j]
        keys[j] = (bits_of(squared[j]) & LEADING) | <uint32_t> j


def list_neighbours(
    const double[:, ::1] chosen, const Py_ssize_t[::1] rows, const uint16_t[:, ::1] ranks,
    Neighbour[:, ::1] neighbours,
):
    """For each of `rows`, list all points by their distance in the `chosen` columns, and then PADDING."""
    cdef Py_ssize_t r, k, count = chosen.shape[1]
    cdef uint32_t j
    cdef double[::1] sums = np.empty(count)
    cdef float[:, ::1] squared = np.empty((rows.shape[0], count), np.float32)
    cdef uint32_t[:, ::1] keys = np.empty_like(squared, np.uint32)
    with nogil:
        for r in range(rows.shape[0]):
            measure_from(chosen, rows[r], &sums[0], &squared[r, 0], &keys[r, 0])
    np.asarray(keys).sort()
    with nogil:
        for r in range(rows.shape[0]):
            for k in range(count):
                j = keys[r, k] & ~LEADING
                neighbours[r, k] = Neighbour(squared[r, j], j, ranks[rows[r], j])
            for k in range(count, count + STRIDE):
                neighbours[r, k] = Neighbour(INFINITY, 0, 0)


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
    const Neighbour* neighbour, double reach,
) noexcept nogil:
    """The mean rank of the nearest neighbours, which lie within the squared distance `reach`."""
    cdef const Neighbour* first = neighbour
    cdef double least = INFINITY
    cdef int64_t total = 0, count = 0
    while float_of(onward(neighbour)) <= reach:
        if neighbour.squared + (column[i] - column[neighbour.index]) ** 2 <= reach:
            least = min(least, joint_distance(chosen, column, i, neighbour.index))
        neighbour += 1
    while neighbour != first:
        neighbour -= 1
        if neighbour.squared + (column[i] - column[neighbour.index]) ** 2 <= reach:
            if joint_distance(chosen, column, i, neighbour.index) <= least + tie:
                total += neighbour.rank
                count += 1
    return mean_of(total, count)


cdef struct Race:
    # For eight candidates: the two least squared distances so far, and the rank of the nearest.
    bits8 best, second, rank


cdef inline Race entered(Race race, float8 gap, const Neighbour* neighbour) noexcept nogil:
    cdef bits8 squared = bits_of8(gap * gap + neighbour.squared)
    race.rank = select8(less8(squared, race.best), splat8(neighbour.rank), race.rank)
    race.second = min8(race.second, max8(race.best, squared))
    race.best = min8(race.best, squared)
    return race


cdef inline void walk(
    const float* block, Py_ssize_t i, const Neighbour* neighbour, Race* races
) noexcept nogil:
    """A further column only lengthens a distance, so stop at a neighbour already beyond every best."""
    cdef bits8 endless = splat8(bits_of(INFINITY))
    cdef Race low = Race(endless, endless, endless), high = low
    cdef float8 own_low = load8(block + i * LANES), own_high = load8(block + i * LANES + 8)
    cdef const float* other
    while any8(less8(splat8(onward(neighbour)), max8(low.best, high.best))):
        for _ in range(STRIDE):
            other = block + <Py_ssize_t> neighbour.index * LANES
            low = entered(low, load8(other) - own_low, neighbour)
            high = entered(high, load8(other + 8) - own_high, neighbour)
            neighbour += 1
    low.second = min8(low.second, splat8(onward(neighbour)))
    high.second = min8(high.second, splat8(onward(neighbour)))
    races[0], races[1] = low, high


cdef inline bits8 reach_of(Race race, float8 own, float8 ties) noexcept nogil:
    """The squared distance beyond which no neighbour can be the nearest or tie with it, despite rounding."""
    cdef float8 nearest = sqrt8(floats_of8(race.best))
    cdef float8 reach = nearest + (nearest + abs8(own)) * ROUNDING + (ties + ties)
    return bits_of8(reach * reach)


cdef vectorised _score_added(
    const float[:, :, ::1] blocks, const double[:, ::1] columns, const double[::1] ties,
    const double[:, ::1] chosen, const Py_ssize_t[::1] rows, const Neighbour[:, ::1] neighbours,
    int64_t[::1] totals,
) noexcept nogil:
    cdef Py_ssize_t b, r, i, c, half, lane, last = columns.shape[0] - 1
    cdef Race races[2]
    cdef bits8 sums[2]
    cdef bits8 reach, clear
    cdef float block_ties[LANES]
    for b in range(blocks.shape[0]):
        sums[0] = sums[1] = splat8(0)
        for lane in range(LANES):
            block_ties[lane] = ties[min(b * LANES + lane, last)]
        for r in range(rows.shape[0]):
            i = rows[r]
            prefetch(&neighbours[min(r + 4, rows.shape[0] - 1), 0])
            if b + 1 < blocks.shape[0]:
                prefetch(&blocks[b + 1, r * blocks.shape[1] // rows.shape[0], 0])
            walk(&blocks[b, 0, 0], i, &neighbours[r, 0], races)
            for half in range(2):
                reach = reach_of(races[half], load8(&blocks[b, i, 8 * half]), load8(block_ties + 8 * half))
                clear = less8(reach, races[half].second)
                sums[half] = sums[half] + (races[half].rank & clear)
                if any8(~clear):
                    for lane in range(8):
                        c = b * LANES + 8 * half + lane
                        if c <= last and not lane8(clear, lane):
                            totals[c] += walk_exactly(
                                chosen, &columns[c, 0], ties[c], i, &neighbours[r, 0],
                                float_of(lane8(reach, lane)),
                            )
        for lane in range(min(<Py_ssize_t> LANES, last + 1 - b * LANES)):
            totals[b * LANES + lane] += mean_of(lane8(sums[lane // 8], lane % 8), 1)


def score_added(
    const float[:, :, ::1] blocks, const double[:, ::1] columns, const double[::1] ties,
    const double[:, ::1] chosen, const Py_ssize_t[::1] rows, const Neighbour[:, ::1] neighbours,
):
    """The totals over `rows` for each of `columns` when it joins the `chosen`.

    `blocks` holds the columns in single precision, BLOCK side by side. Where that leaves a near tie,
    the walk is repeated in double precision.
    """
    cdef int64_t[::1] totals = np.zeros(columns.shape[0], np.int64)
    with nogil:
        _score_added(blocks, columns, ties, chosen, rows, neighbours, totals)
    return np.asarray(totals)
