"""Integrates weighted Gaussians over the pixels of an image."""
import numpy as np

from libc.math cimport M_PI, M_SQRT1_2, ceil, erfc, exp, floor, sqrt

from lanes cimport vectorised

cdef enum:
    REACH = 7  # in widths; the mass beyond it, 1e-12, is left out
    KNOTS_PER_WIDTH = 256  # cubics between these are within 4e-13 of the normal distribution
    KNOTS = 2 * REACH * KNOTS_PER_WIDTH + 2

# The cumulative normal distribution from -REACH, and its derivative for a step of one knot.
cdef double[KNOTS] cumulative
cdef double[KNOTS] derivative


cdef void tabulate() noexcept:
    cdef double x
    cdef int knot
    for knot in range(KNOTS):
        x = <double> knot / KNOTS_PER_WIDTH - REACH
        cumulative[knot] = erfc(-x * M_SQRT1_2) / 2
        derivative[knot] = exp(-x * x / 2) / sqrt(2 * M_PI) / KNOTS_PER_WIDTH


tabulate()


cdef inline double mass_below(double x) noexcept nogil:
    """Hermite interpolation, which is much faster than erfc."""
    cdef double place = min(max((x + REACH) * KNOTS_PER_WIDTH, 0.0), KNOTS - 2.0)
    cdef int knot = <int> place
    cdef double t = place - knot, rise = cumulative[knot + 1] - cumulative[knot]
    cdef double bend = (1 - t) * (derivative[knot] - rise) + t * (rise - derivative[knot + 1])
    return cumulative[knot] + t * (rise + (1 - t) * bend)


cdef struct Axis:
    double low
    double step
    int pixels
    double sigma
    # One Gaussian's mass in each pixel from first to last.
    double* mass
    int first
    int last


cdef inline void spread(Axis* axis, double centre) noexcept nogil:
    cdef double place = (centre - axis.low) / axis.step, scale = axis.step / axis.sigma
    cdef double below, above
    cdef int k
    axis.first = <int> min(max(floor(place - REACH / scale), 0.0), axis.pixels)
    axis.last = <int> min(max(ceil(place + REACH / scale), 0.0), axis.pixels)
    below = mass_below((axis.first - place) * scale)
    for k in range(axis.first, axis.last):
        above = mass_below((k + 1 - place) * scale)
        axis.mass[k] = max(above - below, 0.0)
        below = above


cdef vectorised deposit(
    const double[::1] x, const double[::1] y, const double[::1] weights,
    Axis* rows, Axis* columns, double[:, ::1] image,
) noexcept nogil:
    cdef Py_ssize_t k
    cdef int i, j
    cdef double share
    cdef double* row
    for k in range(weights.shape[0]):
        spread(rows, x[k])
        spread(columns, y[k])
        for i in range(rows.first, rows.last):
            share, row = weights[k] * rows.mass[i], &image[i, 0]
            for j in range(columns.first, columns.last):
                row[j] += share * columns.mass[j]


def integrate_gaussians(
    const double[::1] x, const double[::1] y, const double[::1] weights, double sigma,
    const double[::1] x_edges, const double[::1] y_edges,
):
    """The image, indexed [x, y], whose pixels lie between evenly spaced edges."""
    cdef double[:, ::1] image = np.zeros((x_edges.shape[0] - 1, y_edges.shape[0] - 1))
    cdef double[:, ::1] masses = np.empty((2, max(image.shape[0], image.shape[1])))
    cdef Axis rows = Axis(x_edges[0], x_edges[1] - x_edges[0], image.shape[0], sigma, &masses[0, 0], 0, 0)
    cdef Axis columns = Axis(y_edges[0], y_edges[1] - y_edges[0], image.shape[1], sigma, &masses[1, 0], 0, 0)
    with nogil:
        deposit(x, y, weights, &rows, &columns, image)
    return np.asarray(image)
