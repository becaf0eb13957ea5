"""Bond-orientational order: the mean spherical harmonics of the directions to a water's neighbours."""
from libc.math cimport sqrt

from harmonics cimport Harmonics, prepare_harmonics, solid_harmonics
from lanes cimport double4, load4, splat4, store4, sum4, vectorised
from search cimport (
    Cells, Found, cells_of, end_search, gather, position_of, reach_of, start_search, widen_to_nearest,
)

cdef enum:
    PLACES = 49  # the harmonics up to degree 6


cdef inline void mean_harmonics(
    const Harmonics* table, Found* near, int count, int degrees, double* mean
) noexcept nogil:
    cdef double batch[PLACES * 4]
    cdef double total[PLACES * 4]
    cdef int places = (table.degree + 1) * (table.degree + 1), k, l, place
    cdef double scale
    for k in range(count):
        scale = 1 / sqrt(near.r2[k])
        near.x[k], near.y[k], near.z[k] = near.x[k] * scale, near.y[k] * scale, near.z[k] * scale
    # Past degree 0, the harmonics of a zero vector vanish.
    store4(near.x + count, splat4(0.0))
    store4(near.y + count, splat4(0.0))
    store4(near.z + count, splat4(0.0))
    solid_harmonics(table, near.x, near.y, near.z, <double4*> total, 1)
    for k in range(4, count, 4):
        solid_harmonics(table, near.x + k, near.y + k, near.z + k, <double4*> batch, 1)
        for place in range(0, 4 * places, 4):
            store4(total + place, load4(total + place) + load4(batch + place))
    scale = 1.0 / count
    for l in range(table.degree + 1):
        if degrees >> l & 1:
            for place in range(l * l, (l + 1) * (l + 1)):
                mean[0] = sum4(load4(total + 4 * place)) * scale
                mean += 1


cdef vectorised fill_moments(
    const Cells* cells, const Harmonics* table, const int[::1] centres, double cutoff, int degrees,
    Found* found, double[:, ::1] moments, int[:, ::1] neighbours,
) noexcept nogil:
    cdef int wanted = neighbours.shape[1], count, centre, k
    cdef double reach = cutoff or reach_of(wanted)
    cdef double point[3]
    cdef Py_ssize_t row
    for row in range(centres.shape[0]):
        centre = centres[row]
        position_of(cells, centre, point)
        gather(cells, point, reach, centre, found)
        if not cutoff:
            widen_to_nearest(cells, centre, reach, wanted, 0.0, found)
        if found.trouble:
            return
        count = found.count if cutoff else wanted if found.count >= wanted else 0
        mean_harmonics(table, found, count, degrees, &moments[row, 0])
        for k in range(wanted):
            neighbours[row, k] = found.index[k] if count == wanted else -1


def bond_moments(
    grid, const int[::1] centres, tuple degrees, double cutoff,
    double[:, ::1] moments, int[:, ::1] neighbours,
):
    """Fill `moments` with each centre's q_lm for the `degrees`, which rise and are at most 6.

    The neighbours are those within `cutoff` or, if that is 0, as many of the nearest as `neighbours` has
    columns. They are listed only where there are exactly that many, and -1 stands otherwise.
    """
    cdef const Cells* cells = cells_of(grid)
    cdef Harmonics table
    prepare_harmonics(&table, max(degrees))
    cdef int degree_bits = sum([1 << l for l in degrees])
    cdef Found found = start_search()
    with nogil:
        fill_moments(cells, &table, centres, cutoff, degree_bits, &found, moments, neighbours)
    end_search(&found)
