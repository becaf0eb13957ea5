"""Neighbours over all periodic images, from a cell list.

A lattice whose vectors form a lower triangle tiles space with rectangular bricks, however skewed it is.
Points are wrapped into one brick and sorted into rows along x, so a search reads a few contiguous runs.
"""
from libc.math cimport cbrt, floor, sqrt
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from lanes cimport double4, less4, load4, mask4, mask_lane, splat4, store4


cdef struct Lattice:
    double vector[3][3]  # lower triangular; zero along an open axis
    double inverse[3]  # of the diagonal; zero along an open axis


cdef struct Cells:
    Lattice lattice
    double origin[3]
    double width[3]
    double per_width[3]
    int shape[3]
    bint finite  # no axis is periodic, so a search can run out of points
    int count
    const int* start  # of each bin, in the sorted arrays
    const int* index  # a sorted point's place in the input
    const int* slot  # an input point's place in the sorted arrays
    const double* x
    const double* y
    const double* z


cdef enum Trouble:
    NONE
    NO_MEMORY
    CROWDED


cdef struct Found:
    # Vectors from the centre, squared distances, and places in the input. Room for 8 more always remains.
    double* x
    double* y
    double* z
    double* r2
    int* index
    int* picked  # scratch
    int count
    int capacity
    Trouble trouble


cdef inline Lattice lattice_from(const double[:, ::1] vectors) noexcept:
    cdef Lattice lattice
    cdef int axis
    memcpy(lattice.vector, &vectors[0, 0], sizeof(lattice.vector))
    for axis in range(3):
        lattice.inverse[axis] = 1 / vectors[axis, axis] if vectors[axis, axis] > 0 else 0.0
    return lattice


cdef inline const Cells* cells_of(grid) except NULL:
    """The inside of a `Grid`, valid while that lives."""
    return <const Cells*> <size_t> grid.address


cdef inline bint regrow(void* address, size_t size) noexcept nogil:
    """Resize the block that the pointer at `address` owns; on failure it is left as it was."""
    cdef void* block = realloc((<void**> address)[0], size)
    if block != NULL:
        (<void**> address)[0] = block
    return block != NULL


cdef inline bint reserve(Found* found, int count) noexcept nogil:
    cdef size_t room = 2 * <size_t> count + 64
    if (regrow(&found.x, room * 8) and regrow(&found.y, room * 8) and regrow(&found.z, room * 8)
            and regrow(&found.r2, room * 8) and regrow(&found.index, room * 4)
            and regrow(&found.picked, room * 4)):
        found.capacity = room - 8
        return True
    found.trouble = NO_MEMORY
    return False


cdef inline Found start_search() except *:
    """Room for one thread's results, which `end_search` frees."""
    cdef Found found
    memset(&found, 0, sizeof(found))
    if not reserve(&found, 256):
        end_search(&found)
    return found


cdef inline void end_search(Found* found) except *:
    """Free the room, and raise what stopped the search."""
    free(found.x)
    free(found.y)
    free(found.z)
    free(found.r2)
    free(found.index)
    free(found.picked)
    if found.trouble == NO_MEMORY:
        raise MemoryError
    if found.trouble == CROWDED:
        from waterprint.errors import WaterprintError
        raise WaterprintError(
            "atoms are packed far more densely than in any matter: do they lie on top of each other, "
            "or are lengths in nm where Å is expected?"
        )


cdef inline void wrap(const Lattice* lattice, double* point) noexcept nogil:
    """Move a point into the brick."""
    cdef int axis, k
    cdef double turns
    for axis in range(2, -1, -1):
        turns = floor(point[axis] * lattice.inverse[axis])
        for k in range(axis + 1):
            point[k] -= turns * lattice.vector[axis][k]


cdef inline int image_of(const Lattice* lattice, int axis, double coordinate) noexcept nogil:
    return <int> floor(coordinate * lattice.inverse[axis])


cdef inline int bin_of(const Cells* cells, int axis, double coordinate) noexcept nogil:
    """The outermost bins reach to infinity, so strays on an open axis need no bins of their own."""
    cdef double place = (coordinate - cells.origin[axis]) * cells.per_width[axis]
    return <int> min(max(place, 0.0), cells.shape[axis] - 1.0)


cdef inline double gap_to_bin(const Cells* cells, int axis, double coordinate, int bin) noexcept nogil:
    cdef double low = cells.origin[axis] + bin * cells.width[axis]
    cdef double below = low - coordinate if bin > 0 else 0.0
    cdef double above = coordinate - low - cells.width[axis] if bin < cells.shape[axis] - 1 else 0.0
    return max(max(below, above) - 1e-9, 0.0)


cdef inline void position_of(const Cells* cells, int index, double* point) noexcept nogil:
    cdef int slot = cells.slot[index]
    point[0] = cells.x[slot]
    point[1] = cells.y[slot]
    point[2] = cells.z[slot]


cdef inline void copy_run(
    const Cells* cells, int first, int last, double x, double y, double z, Found* found
) noexcept nogil:
    """Append sorted points first to last as vectors from (x, y, z), eight at a time, overshooting."""
    cdef int count = found.count
    cdef int done = 0, k
    if count + last - first > found.capacity and not reserve(found, count + last - first):
        return
    cdef double* to_x = found.x + count
    cdef double* to_y = found.y + count
    cdef double* to_z = found.z + count
    cdef int* to_index = found.index + count
    while True:
        for k in range(done, done + 8, 4):
            store4(to_x + k, load4(cells.x + first + k) - splat4(x))
            store4(to_y + k, load4(cells.y + first + k) - splat4(y))
            store4(to_z + k, load4(cells.z + first + k) - splat4(z))
        memcpy(to_index + done, cells.index + first + done, 8 * sizeof(int))
        done += 8
        if done >= last - first:
            break
    found.count = count + last - first


cdef inline void scan_layer(
    const Cells* cells, int layer, double x, double y, double z, double room, Found* found
) noexcept nogil:
    """Append the candidates of one layer of bins; `room` is the squared radius left for x and y."""
    cdef const Lattice* lattice = &cells.lattice
    cdef double reach = sqrt(room), gap, half, image_x, image_y, row_x
    cdef int j, i, row
    cdef const int* start
    for j in range(image_of(lattice, 1, y - reach), image_of(lattice, 1, y + reach) + 1):
        image_x = x - j * lattice.vector[1][0]
        image_y = y - j * lattice.vector[1][1]
        for row in range(bin_of(cells, 1, image_y - reach), bin_of(cells, 1, image_y + reach) + 1):
            gap = gap_to_bin(cells, 1, image_y, row)
            half = sqrt(max(room - gap * gap, 0.0)) + 1e-9
            start = cells.start + (layer * cells.shape[1] + row) * <Py_ssize_t> cells.shape[0]
            for i in range(image_of(lattice, 0, image_x - half), image_of(lattice, 0, image_x + half) + 1):
                row_x = image_x - i * lattice.vector[0][0]
                copy_run(
                    cells, start[bin_of(cells, 0, row_x - half)], start[bin_of(cells, 0, row_x + half) + 1],
                    row_x, image_y, z, found,
                )


cdef inline void scan(const Cells* cells, const double* point, double radius, Found* found) noexcept nogil:
    """Find every image within `radius` of a point, and some beyond it.

    The last lane is filled with entries that lie far away.
    """
    cdef const Lattice* lattice = &cells.lattice
    cdef Py_ssize_t layer_size = cells.shape[0] * <Py_ssize_t> cells.shape[1]
    cdef double z, gap
    cdef double4 dx, dy, dz
    cdef int k, layer
    found.count = 0
    for k in range(image_of(lattice, 2, point[2] - radius), image_of(lattice, 2, point[2] + radius) + 1):
        z = point[2] - k * lattice.vector[2][2]
        for layer in range(bin_of(cells, 2, z - radius), bin_of(cells, 2, z + radius) + 1):
            if cells.start[layer * layer_size] < cells.start[(layer + 1) * layer_size]:
                gap = gap_to_bin(cells, 2, z, layer)
                scan_layer(
                    cells, layer, point[0] - k * lattice.vector[2][0], point[1] - k * lattice.vector[2][1],
                    z, max(radius * radius - gap * gap, 0.0), found,
                )
    store4(found.x + found.count, splat4(1e12))
    store4(found.y + found.count, splat4(0.0))
    store4(found.z + found.count, splat4(0.0))
    for k in range(0, found.count, 4):
        dx, dy, dz = load4(found.x + k), load4(found.y + k), load4(found.z + k)
        store4(found.r2 + k, dx * dx + dy * dy + dz * dz)


cdef inline void keep_within(Found* found, double radius, int skipped) noexcept nogil:
    """Drop what lies at or beyond `radius`, and point `skipped` itself, though not its images."""
    cdef double* x = found.x
    cdef double* y = found.y
    cdef double* z = found.z
    cdef double* r2 = found.r2
    cdef int* index = found.index
    cdef int* picked = found.picked
    cdef double limit = radius * radius, distance2
    cdef int near = 0, kept = 0, k, j, which
    for k in range(found.count):
        picked[near] = k
        near += r2[k] < limit
    for j in range(near):
        k = picked[j]
        distance2, which = r2[k], index[k]
        x[kept], y[kept], z[kept], r2[kept], index[kept] = x[k], y[k], z[k], distance2, which
        kept += (which != skipped) | (distance2 > 1e-6)
    found.count = kept
    store4(r2 + kept, splat4(1e300))
    # Ten times the density of diamond: past it, the work would grow as the square of the atoms.
    if kept > 64 + 8 * limit * radius:
        found.trouble = CROWDED


cdef inline void gather(
    const Cells* cells, const double* point, double radius, int skipped, Found* found
) noexcept nogil:
    """Find every image nearer than `radius` to a point, but for point `skipped` (-1 for none) itself.

    Callers stop once `found.trouble` is set.
    """
    scan(cells, point, radius, found)
    keep_within(found, radius, skipped)


cdef inline int count_below(Found* found, double limit) noexcept nogil:
    """How many of the squared distances that `keep_within` left lie below `limit`."""
    cdef mask4 total = less4(splat4(0.0), splat4(0.0))
    cdef int k
    for k in range(0, found.count, 4):
        total -= less4(load4(found.r2 + k), splat4(limit))
    return mask_lane(total, 0) + mask_lane(total, 1) + mask_lane(total, 2) + mask_lane(total, 3)


cdef inline void sort_nearest(Found* found) noexcept nogil:
    """Order a short list by distance. An entry's place is the count of nearer ones, found with no branch."""
    cdef int count = found.count, k, place
    if 2 * count + 4 > found.capacity and not reserve(found, 2 * count + 4):
        return
    cdef int* taken = found.picked  # places already given to equal distances
    cdef int spare = count + 4
    memset(taken, 0, count * sizeof(int))
    for k in range(count):
        place = count_below(found, found.r2[k])
        taken[place] += 1
        place += spare + taken[place] - 1
        found.x[place], found.y[place], found.z[place] = found.x[k], found.y[k], found.z[k]
        found.r2[place], found.index[place] = found.r2[k], found.index[k]
    for k in range(count):
        found.x[k], found.y[k], found.z[k] = found.x[spare + k], found.y[spare + k], found.z[spare + k]
        found.r2[k], found.index[k] = found.r2[spare + k], found.index[spare + k]


cdef inline double reach_of(int neighbours) noexcept nogil:
    """A little more than the radius that holds so many oxygens in water."""
    return 0.35 + cbrt(neighbours / 0.135)


cdef inline void widen_to_nearest(
    const Cells* cells, int centre, double radius, int wanted, double inner, Found* found
) noexcept nogil:
    """Turn what was gathered within `radius` into a sorted list of a point's nearest neighbours.

    It holds at least `wanted` of them and one beyond `inner`, however far, unless the system has no more.
    """
    cdef double point[3]
    cdef double low = 0.0, middle
    cdef int needed
    position_of(cells, centre, point)
    while not found.trouble:
        needed = max(wanted, count_below(found, inner * inner) + 1)
        if found.count >= needed or (cells.finite and found.count == cells.count - 1):
            break
        radius *= 1.25
        gather(cells, point, radius, centre, found)
    if found.trouble:
        return
    # From far away, the last widening can take in a whole droplet.
    while found.count > needed + 48 and radius - low > 1e-9 * radius:
        middle = (low + radius) / 2
        if count_below(found, middle * middle) >= needed:
            radius = middle
            keep_within(found, radius, -1)
        else:
            low = middle
    sort_nearest(found)
