"""Integrates weighted Gaussians over the pixels of an image."""
import numpy as np

from libc.math cimport M_SQRT1_2, ceil, erfc, floor

from lanes cimport vectorised

# In widths. The mass beyond it, 1e-12, is left out.
cdef double REACH = 7.0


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
    below = erfc((place - axis.first) * scale * M_SQRT1_2) / 2
    for k in range(axis.first, axis.last):
        above = erfc((place - k - 1) * scale * M_SQRT1_2) / 2
        axis.mass[k] = above - below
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
