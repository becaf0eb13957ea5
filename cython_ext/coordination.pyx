"""cn with its gradient, at the pace of a bias that needs them at every step.

The centres of one row of bins share a strip: all images near that row, sorted along x. A centre's
neighbours are then one run of the strip, and so are the sums that take their derivatives.
"""
import numpy as np

from libc.math cimport INFINITY
from libc.string cimport memset

from lanes cimport double4, load4, splat4, store4, sum4, vectorised
from search cimport (
    CROWDED, Cells, Found, Lattice, Pieces, add_run, bin_of, cells_of, copy_pieces, end_searches,
    image_of, is_crowded, position_of, reserve, start_search,
)
from gradient cimport Gradient, add_point, add_to, begin_centre, gradient_of, row_for
from switching cimport switched

cdef enum:
    MOST_CENTRES = 96  # to a strip, which then stays in the first-level cache
    REFINEMENT = 2  # of the strip's bins, beside the grid's


cdef struct Ruler:
    # Bins along x that run past both ends of a row. The outermost reach to infinity.
    double origin
    double per_width
    double last


cdef struct Strip:
    const Cells* cells
    double radius
    bint halved  # each pair is met from one end only
    Found* loose  # the images as they are met; `r2` holds their weights
    Found* points  # the same, sorted
    Found* adjoints  # the derivatives with respect to each of those; `r2` is scratch
    Ruler ruler
    int* start  # of each bin
    # The box around the centres.
    double low[3]
    double high[3]


cdef inline int place_of(Ruler ruler, double x) noexcept nogil:
    return <int> min(max((x - ruler.origin) * ruler.per_width, 0.0), ruler.last)


cdef inline int row_of(const Cells* cells, int centre) noexcept nogil:
    cdef int slot = cells.slot[centre]
    return bin_of(cells, 2, cells.z[slot]) * cells.shape[1] + bin_of(cells, 1, cells.y[slot])


cdef inline void enclose(Strip* strip, int row, const int* centres, int count) noexcept nogil:
    """Across x the box holds the whole row, so that no sum depends on how the centres were shared out."""
    cdef const Cells* cells = strip.cells
    cdef const int* start = cells.start + row * <Py_ssize_t> cells.shape[0]
    cdef int k
    for k in range(3):
        strip.low[k], strip.high[k] = INFINITY, -INFINITY
    for k in range(count):
        stretch(strip, 0, cells.x[cells.slot[centres[k]]])
    for k in range(start[0], start[cells.shape[0]]):
        stretch(strip, 1, cells.y[k])
        stretch(strip, 2, cells.z[k])


cdef inline void stretch(Strip* strip, int axis, double coordinate) noexcept nogil:
    strip.low[axis], strip.high[axis] = min(strip.low[axis], coordinate), max(strip.high[axis], coordinate)


cdef inline void collect_row(
    Strip* strip, int row, double x, double y, double z, double weight
) noexcept nogil:
    """Append the stretch of a row, shifted by (x, y, z), that lies beside the box."""
    cdef const Cells* cells = strip.cells
    cdef const int* start = cells.start + row * <Py_ssize_t> cells.shape[0]
    cdef double reach = 2 * strip.radius + cells.width[0], shift
    cdef double low = strip.low[0] - reach - x, high = strip.high[0] + reach - x
    cdef double[3] origin = [0, -y, -z]
    cdef int before = strip.loose.count, i, k
    cdef Pieces pieces
    pieces.count = 0
    for i in range(image_of(&cells.lattice, 0, low), image_of(&cells.lattice, 0, high) + 1):
        shift = i * cells.lattice.vector[0][0]
        origin[0] = -(x + shift)
        add_run(
            cells, &pieces, start[bin_of(cells, 0, low - shift)], start[bin_of(cells, 0, high - shift) + 1],
            origin, strip.loose,
        )
        copy_pieces(cells, &pieces, origin, strip.loose)
    for k in range(before, strip.loose.count, 4):
        store4(strip.loose.r2 + k, splat4(weight))


cdef inline void collect(Strip* strip, int own_row) noexcept nogil:
    """List the images in the rows around the box. If halved, the later rows count for the earlier too."""
    cdef const Cells* cells = strip.cells
    cdef const Lattice* lattice = &cells.lattice
    cdef double reach = 2 * strip.radius + 1e-9, y, z, weight = 1
    cdef double left = strip.low[1] - reach, right = strip.high[1] + reach
    cdef double bottom = strip.low[2] - reach, top = strip.high[2] + reach
    cdef int k, layer, j, row, ahead
    strip.loose.count = 0
    for k in range(image_of(lattice, 2, bottom), image_of(lattice, 2, top) + 1):
        z = k * lattice.vector[2][2]
        for layer in range(bin_of(cells, 2, bottom - z), bin_of(cells, 2, top - z) + 1):
            y = k * lattice.vector[2][1]
            for j in range(image_of(lattice, 1, left - y), image_of(lattice, 1, right - y) + 1):
                y = k * lattice.vector[2][1] + j * lattice.vector[1][1]
                for row in range(bin_of(cells, 1, left - y), bin_of(cells, 1, right - y) + 1):
                    if strip.halved:
                        ahead = k or layer - own_row // cells.shape[1] or j or row - own_row % cells.shape[1]
                        weight = 1 + (ahead > 0) - (ahead < 0)
                    if weight:
                        collect_row(
                            strip, layer * cells.shape[1] + row,
                            k * lattice.vector[2][0] + j * lattice.vector[1][0], y, z, weight,
                        )


cdef inline void sort_along(Strip* strip) noexcept nogil:
    """A counting sort of the images that are within reach of the box, followed by a lane of no weight."""
    cdef Found loose = strip.loose[0], points = strip.points[0]
    cdef int* start = strip.start
    cdef int* bins = loose.picked
    cdef int* kept = points.picked
    cdef double left = strip.low[1], right = strip.high[1], bottom = strip.low[2], top = strip.high[2]
    cdef double limit = 4.000001 * strip.radius * strip.radius, dy, dz
    cdef Ruler ruler = strip.ruler
    cdef int first_bin = place_of(ruler, strip.low[0] - 2 * strip.radius)
    cdef int last_bin = place_of(ruler, strip.high[0] + 2 * strip.radius)
    cdef int count = 0, k, j, place
    for k in range(loose.count):
        dy = loose.y[k] - min(max(loose.y[k], left), right)
        dz = loose.z[k] - min(max(loose.z[k], bottom), top)
        place = place_of(ruler, loose.x[k])
        bins[k] = place - <int> (0.0 if dy * dy + dz * dz < limit else ruler.last + 1)  # with no branch
    for k in range(loose.count):
        kept[count] = k
        count += <unsigned> (bins[k] - first_bin) <= <unsigned> (last_bin - first_bin)
    memset(start + first_bin, 0, (last_bin - first_bin + 3) * sizeof(int))
    for j in range(count):
        start[bins[kept[j]] + 2] += 1
    for place in range(first_bin + 2, last_bin + 2):
        start[place] += start[place - 1]
    for j in range(count):
        k = kept[j]
        place = start[bins[k] + 1]
        start[bins[k] + 1] += 1
        points.x[place], points.y[place], points.z[place] = loose.x[k], loose.y[k], loose.z[k]
        points.r2[place], points.index[place] = loose.r2[k], loose.index[k]
    for k in range(count, count + 4):
        points.x[k] = points.y[k] = points.z[k] = points.r2[k] = 0
    strip.points.count = count


cdef inline bint lay_strip(Strip* strip, int row, const int* centres, int count) noexcept nogil:
    enclose(strip, row, centres, count)
    collect(strip, row)
    count = strip.loose.count
    if strip.loose.trouble:
        return False
    if count > strip.points.capacity and not (
        reserve(strip.points, count) and reserve(strip.adjoints, count)
    ):
        return False
    sort_along(strip)
    cdef size_t size = (strip.points.count + 4) * sizeof(double)
    memset(strip.adjoints.x, 0, size)
    memset(strip.adjoints.y, 0, size)
    memset(strip.adjoints.z, 0, size)
    return True


cdef inline double coordination(const Strip* strip, int centre, Gradient* gradient) noexcept nogil:
    cdef Found points = strip.points[0], adjoints = strip.adjoints[0]
    cdef double point[3]
    position_of(strip.cells, centre, point)
    cdef double4 x = splat4(point[0]), y = splat4(point[1]), z = splat4(point[2])
    cdef double4 scale = splat4(1 / (strip.radius * strip.radius)), dx, dy, dz, derivative
    cdef double4 factor = splat4(4.0 * gradient.weight) * scale
    cdef double4 total = splat4(0.0), along_x = total, along_y = total, along_z = total
    cdef int first = strip.start[place_of(strip.ruler, point[0] - 2 * strip.radius)], k
    cdef int last = strip.start[place_of(strip.ruler, point[0] + 2 * strip.radius) + 1]
    # In one loop, the chain from a distance to its adjoint would be too long for the processor to overlap.
    for k in range(first, last, 4):
        dx, dy, dz = load4(points.x + k) - x, load4(points.y + k) - y, load4(points.z + k) - z
        store4(adjoints.r2 + k, (dx * dx + dy * dy + dz * dz) * scale)
    for k in range(first, last, 4):
        total += load4(points.r2 + k) * switched(load4(adjoints.r2 + k), &derivative)
        store4(adjoints.r2 + k, derivative)
    for k in range(first, last, 4):
        dx, dy, dz = load4(points.x + k) - x, load4(points.y + k) - y, load4(points.z + k) - z
        derivative = load4(adjoints.r2 + k) * (load4(points.r2 + k) * factor)
        store4(adjoints.x + k, load4(adjoints.x + k) + derivative * dx)
        store4(adjoints.y + k, load4(adjoints.y + k) + derivative * dy)
        store4(adjoints.z + k, load4(adjoints.z + k) + derivative * dz)
        along_x = along_x - derivative * dx
        along_y = along_y - derivative * dy
        along_z = along_z - derivative * dz
    cdef double[3] adjoint = [sum4(along_x), sum4(along_y), sum4(along_z)]
    add_point(gradient, centre, point, adjoint)
    return sum4(total) - 1  # the centre itself


cdef inline void hand_back(const Strip* strip, Gradient* gradient) noexcept nogil:
    """Add each image's derivatives to its point. The virial gathers apart, where it can stay in registers."""
    cdef Found points = strip.points[0], adjoints = strip.adjoints[0]
    cdef double[9] virial = [0, 0, 0, 0, 0, 0, 0, 0, 0]
    cdef double point[3]
    cdef double adjoint[3]
    cdef int k
    for k in range(points.count):
        point[0], point[1], point[2] = points.x[k], points.y[k], points.z[k]
        adjoint[0], adjoint[1], adjoint[2] = adjoints.x[k], adjoints.y[k], adjoints.z[k]
        add_to(row_for(gradient, points.index[k], 3), virial, point, adjoint)
    for k in range(9):
        gradient.virial[k] += virial[k]


cdef vectorised fill_coordination(
    Strip* strip, const int[::1] centres, double[::1] out, Gradient* gradient
) noexcept nogil:
    cdef Py_ssize_t first = 0, last, end, k
    cdef int row
    while first < centres.shape[0]:
        row, last = row_of(strip.cells, centres[first]), first + 1
        end = min(first + MOST_CENTRES, centres.shape[0])
        while last < end and row_of(strip.cells, centres[last]) == row:
            last += 1
        if not lay_strip(strip, row, &centres[first], last - first):
            return
        for k in range(first, last):
            begin_centre(gradient, k)
            out[k] = coordination(strip, centres[k], gradient)
            if is_crowded(out[k] / 2, strip.radius):
                strip.loose.trouble = CROWDED
                return
        hand_back(strip, gradient)
        first = last


def coordination_with_gradient(
    grid, const int[::1] centres, double radius, bint halved, double[::1] out, accumulator
):
    """Fill `out` and add to `gradient`, fastest for centres in the grid's order.

    If `halved`, a pair counts twice at one end and not at the other, so only sums over all points are right.
    """
    cdef const Cells* cells = cells_of(grid)
    cdef Gradient* gradient = gradient_of(accumulator)
    cdef double per_width = REFINEMENT * cells.per_width[0], margin = 2 * radius + cells.width[0]
    cdef int bins = REFINEMENT * cells.shape[0] + <int> (2 * margin * per_width) + 1
    cdef int[::1] start = np.empty(bins + 2, np.intc)
    cdef Found[3] lists = [start_search(), start_search(), start_search()]
    cdef Strip strip
    strip.cells, strip.radius, strip.halved, strip.start = cells, radius, halved, &start[0]
    strip.ruler = Ruler(cells.origin[0] - margin, per_width, bins - 1)
    strip.loose, strip.points, strip.adjoints = &lists[0], &lists[1], &lists[2]
    with nogil:
        fill_coordination(&strip, centres, out, gradient)
    end_searches(lists, 3)
