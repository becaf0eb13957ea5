"""q_tet, q6 and q6_avg over a soft set of nearest neighbours, with their gradients.

A neighbour's weight falls from 1 to 0 over a fixed width, around the radius at which the weights add up to
the wanted number. Where the last neighbour in and the first one out lie further apart than that width, the
values are the sharp ones.
"""
import numpy as np

from libc.math cimport M_PI, NAN, sqrt
from libc.string cimport memset

from harmonics cimport Harmonics, harmonic_gradients, prepare_harmonics, solid_harmonics
from lanes cimport double4, load4, padded4, splat4, store4, sum4, vectorised
from search cimport (
    CROWDED, Cells, Found, cells_of, end_search, gather, position_of, reach_of, sort_nearest, start_search,
    widen_to_nearest,
)
from gradient cimport Gradient, add_pair, begin_centre, gradient_of, row_for

cdef enum:
    MOST = 1024  # neighbours with any weight
    FIRST = 36  # the place of degree 6 among the harmonics
    ORDERS = 13
    PLACES = 49


cpdef enum Stage:
    TETRAHEDRAL
    SIXFOLD
    # The averaged q6 takes three passes.
    MOMENTS  # fills the moments
    AVERAGED  # gives the values, and the derivatives with respect to the weights and the moments
    BACKWARD  # carries the latter back to the atoms


cdef struct Soft:
    int count
    double r[MOST]
    double weight[MOST]
    double rate[MOST]  # of the weight, as the radius grows
    # The value's derivatives with respect to each weight and each direction.
    double by_weight[MOST]
    double by_direction[MOST][3]
    double harmonics[MOST * PLACES]  # [neighbour / 4][place][neighbour % 4]


cdef inline double weigh(Soft* soft, double radius, double fade, double* total_rate) noexcept nogil:
    cdef double total = 0, t
    cdef int k
    total_rate[0] = 0
    for k in range(soft.count):
        t = min(max((radius - soft.r[k]) / fade + 0.5, 0.0), 1.0)
        soft.weight[k], soft.rate[k] = t * t * (3 - 2 * t), 6 * t * (1 - t) / fade
        total += soft.weight[k]
        total_rate[0] += soft.rate[k]
    return total


cdef inline void share_weight(Soft* soft, int wanted, double fade) noexcept nogil:
    """Newton's method on the radius, within a bracket that only shrinks."""
    cdef double high = soft.r[wanted - 1] + fade / 2, radius = high, low, excess, rate
    if soft.count > wanted:
        low = soft.r[wanted] - fade / 2
        radius = (low + high) / 2
    else:
        low = high
    for _ in range(60):
        excess = weigh(soft, radius, fade, &rate) - wanted
        if abs(excess) < 1e-13:
            break
        if excess > 0:
            high = radius
        else:
            low = radius
        radius -= excess / rate
        if not low < radius < high:
            radius = (low + high) / 2
    while soft.weight[soft.count - 1] == 0:
        soft.count -= 1


cdef inline bint find_soft_nearest(
    const Cells* cells, int centre, int wanted, double fade, Found* near, Soft* soft
) noexcept nogil:
    """Weigh a centre's neighbours, and turn their vectors into directions. False if there are too few."""
    cdef double point[3]
    cdef double reach = reach_of(wanted) + fade
    cdef int k
    position_of(cells, centre, point)
    gather(cells, point, reach, centre, near)
    widen_to_nearest(cells, centre, reach, wanted, 0.0, near)
    if near.trouble or near.count < wanted or not near.r2[0]:
        return False
    reach = sqrt(near.r2[wanted - 1]) + fade
    if near.r2[near.count - 1] < reach * reach:
        gather(cells, point, reach, centre, near)
        if near.count > MOST:
            near.trouble = CROWDED
        if near.trouble:
            return False
        sort_nearest(near)
    soft.count = 0
    while soft.count < min(near.count, <int> MOST) and near.r2[soft.count] < reach * reach:
        soft.r[soft.count] = sqrt(near.r2[soft.count])
        soft.count += 1
    share_weight(soft, wanted, fade)
    for k in range(soft.count):
        near.x[k], near.y[k], near.z[k] = near.x[k] / soft.r[k], near.y[k] / soft.r[k], near.z[k] / soft.r[k]
    for k in range(soft.count, padded4(soft.count)):
        near.x[k] = near.y[k] = near.z[k] = soft.weight[k] = 0
    return True


cdef inline double tetrahedral_order(const Found* near, Soft* soft) noexcept nogil:
    """1 − 9/4 of the weighted mean of (cos φ + 1/3)² over the pairs."""
    cdef double strain = 0, pairs = 0, offset, adjoint
    cdef int j, k
    for j in range(soft.count):
        pairs += soft.weight[j] * (4 - soft.weight[j]) / 2
    for j in range(soft.count):
        soft.by_weight[j] = soft.by_direction[j][0] = soft.by_direction[j][1] = soft.by_direction[j][2] = 0
        for k in range(soft.count):
            if k != j:
                offset = near.x[j] * near.x[k] + near.y[j] * near.y[k] + near.z[j] * near.z[k] + 1.0 / 3
                soft.by_weight[j] += soft.weight[k] * offset * offset
                adjoint = -4.5 * soft.weight[j] * soft.weight[k] * offset / pairs
                soft.by_direction[j][0] += adjoint * near.x[k]
                soft.by_direction[j][1] += adjoint * near.y[k]
                soft.by_direction[j][2] += adjoint * near.z[k]
        strain += soft.weight[j] * soft.by_weight[j] / (2 * pairs)
    for j in range(soft.count):
        soft.by_weight[j] = -2.25 * (soft.by_weight[j] - strain * (4 - soft.weight[j])) / pairs
    return 1 - 2.25 * strain


cdef inline void mean_moments(
    const Harmonics* table, const Found* near, Soft* soft, int wanted, double* moments
) noexcept nogil:
    """q_6m, the weighted mean of Y_6m."""
    cdef double4 total[ORDERS]
    cdef double* batch
    cdef int first, m
    memset(total, 0, sizeof(total))
    for first in range(0, soft.count, 4):
        batch = soft.harmonics + first * PLACES
        solid_harmonics(table, near.x + first, near.y + first, near.z + first, <double4*> batch, 1)
        for m in range(ORDERS):
            total[m] += load4(soft.weight + first) * load4(batch + 4 * (FIRST + m))
    for m in range(ORDERS):
        moments[m] = sum4(total[m]) / wanted


cdef inline double invariant(const double* moments, double* adjoints) noexcept nogil:
    """√(4π/13 Σ_m q_6m²), and its derivatives with respect to the moments."""
    cdef double squares = 0, order
    cdef int m
    for m in range(ORDERS):
        squares += moments[m] * moments[m]
    order = sqrt(4 * M_PI / 13 * squares)
    for m in range(ORDERS):
        adjoints[m] = order * moments[m] / squares if squares else 0.0
    return order


cdef inline void pull_back_moments(
    const Harmonics* table, const Found* near, Soft* soft, int wanted, const double* adjoints
) noexcept nogil:
    """From derivatives with respect to the moments to those of the weights and directions."""
    cdef double weights[PLACES * 4]
    cdef double sideways[12]
    cdef double4 total
    cdef int first, m, j, axis
    memset(weights, 0, sizeof(weights))
    for m in range(ORDERS):
        store4(weights + 4 * (FIRST + m), splat4(adjoints[m] / wanted))
    for first in range(0, soft.count, 4):
        total = splat4(0.0)
        for m in range(4 * FIRST, 4 * PLACES, 4):
            total += load4(weights + m) * load4(soft.harmonics + first * PLACES + m)
        store4(soft.by_weight + first, total)
        harmonic_gradients(table, near.x + first, near.y + first, near.z + first, weights, 4, sideways)
        for j in range(4):
            for axis in range(3):
                soft.by_direction[first + j][axis] = soft.weight[first + j] * sideways[4 * axis + j]


cdef inline double averaged_order(
    const Found* near, Soft* soft, int centre, int wanted, const double* moments, Gradient* moment_adjoints
) noexcept nogil:
    """q6 of the weighted mean of a centre's moments and its neighbours'. Adds to any `moment_adjoints`."""
    cdef double mean[ORDERS]
    cdef double adjoints[ORDERS]
    cdef double order
    cdef double* sums
    cdef Py_ssize_t own = ORDERS * <Py_ssize_t> centre, other
    cdef int j, m
    for m in range(ORDERS):
        mean[m] = moments[own + m] / (wanted + 1)
    for j in range(soft.count):
        other = ORDERS * <Py_ssize_t> near.index[j]
        for m in range(ORDERS):
            mean[m] += soft.weight[j] * moments[other + m] / (wanted + 1)
    order = invariant(mean, adjoints)
    if moment_adjoints:
        sums = row_for(moment_adjoints, centre, ORDERS)
        for m in range(ORDERS):
            adjoints[m] /= wanted + 1
            sums[m] += moment_adjoints.weight * adjoints[m]
        for j in range(soft.count):
            other = ORDERS * <Py_ssize_t> near.index[j]
            sums = row_for(moment_adjoints, near.index[j], ORDERS)
            soft.by_weight[j] = 0
            memset(soft.by_direction[j], 0, 3 * sizeof(double))
            for m in range(ORDERS):
                soft.by_weight[j] += adjoints[m] * moments[other + m]
                sums[m] += moment_adjoints.weight * soft.weight[j] * adjoints[m]
    return order


cdef inline void add_derivatives(
    const Found* near, const Soft* soft, int centre, Gradient* gradient
) noexcept nogil:
    """A neighbour that moves out loses weight, which the radius hands on to the others."""
    cdef double handed_on = 0, total_rate = 0, along, outward
    cdef double unit[3]
    cdef double vector[3]
    cdef double derivative[3]
    cdef int k, axis
    for k in range(soft.count):
        handed_on += soft.rate[k] * soft.by_weight[k]
        total_rate += soft.rate[k]
    handed_on = handed_on / total_rate if total_rate else 0.0
    for k in range(soft.count):
        unit[0], unit[1], unit[2] = near.x[k], near.y[k], near.z[k]
        along = 0
        for axis in range(3):
            along += soft.by_direction[k][axis] * unit[axis]
        outward = soft.rate[k] * (handed_on - soft.by_weight[k]) - along / soft.r[k]
        for axis in range(3):
            vector[axis] = soft.r[k] * unit[axis]
            derivative[axis] = soft.by_direction[k][axis] / soft.r[k] + outward * unit[axis]
        add_pair(gradient, centre, near.index[k], vector, derivative)


cdef vectorised run_stage(
    Stage stage, const Cells* cells, const Harmonics* table, const int[::1] centres, int wanted, double fade,
    Found* near, Soft* soft, double[::1] out, Gradient* gradient, double* moments, Gradient* moment_adjoints,
) noexcept nogil:
    cdef double own[ORDERS]
    cdef double adjoints[ORDERS]
    cdef Py_ssize_t row, place
    for row in range(centres.shape[0]):
        place = ORDERS * <Py_ssize_t> centres[row]
        if not find_soft_nearest(cells, centres[row], wanted, fade, near, soft):
            if near.trouble:
                return
            out[row] = NAN
            continue
        begin_centre(gradient, row)
        begin_centre(moment_adjoints, row)
        if stage == Stage.TETRAHEDRAL:
            out[row] = tetrahedral_order(near, soft)
        elif stage == Stage.AVERAGED:
            out[row] = averaged_order(near, soft, centres[row], wanted, moments, moment_adjoints)
        else:
            mean_moments(table, near, soft, wanted, moments + place if stage == Stage.MOMENTS else &own[0])
            if stage == Stage.SIXFOLD:
                out[row] = invariant(own, adjoints)
            if gradient:
                pull_back_moments(
                    table, near, soft, wanted, &adjoints[0] if stage == Stage.SIXFOLD else moments + place
                )
        if gradient:
            add_derivatives(near, soft, centres[row], gradient)


def smooth_order(
    Stage stage, grid, const int[::1] centres, int wanted, double fade, double[::1] out,
    accumulator, double[:, ::1] moments=None, moment_adjoints=None,
):
    """Fill `out` over `wanted` neighbours, and add to any `accumulator`.

    `moments` has 13 columns for each point of the grid. The stage AVERAGED adds their adjoints to a second
    accumulator, and BACKWARD takes those in the place of `moments`.
    """
    cdef const Cells* cells = cells_of(grid)
    cdef Gradient* gradient = gradient_of(accumulator)
    cdef double[::1] room = np.empty(sizeof(Soft) // 8)
    cdef double* moment_data = NULL if moments is None else &moments[0, 0]
    cdef Gradient* moment_sums = gradient_of(moment_adjoints)
    cdef Harmonics table
    prepare_harmonics(&table, 6)
    cdef Found near = start_search()
    with nogil:
        run_stage(
            stage, cells, &table, centres, wanted, fade, &near, <Soft*> &room[0], out, gradient, moment_data,
            moment_sums,
        )
    end_search(&near)
