"""Neighbours over all periodic images, from a cell list.

A lattice whose vectors form a lower triangle tiles space with rectangular bricks, however skewed it is.
Points are wrapped into one brick and sorted into rows along x, so a search reads a few contiguous runs.
"""
from libc.math cimport INFINITY, cbrt, floor, sqrt
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from lanes cimport (
    double4, ints_from, less4, list_lanes, load4, load_ints, mask4, mask_lane, max4, min4, padded4, select4,
    splat4, sqrt4, store4, store_ints, truncate4,
)

cdef enum:
    MOST_PIECES = 64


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
    int* start  # of each bin, in the sorted arrays
    int* index  # a sorted point's place in the input
    int* slot  # an input point's place in the sorted arrays
    double* x
    double* y
    double* z
    # For each point, by how much a search from it has run past its usual radius. Last, the longest usual one.
    double* overruns


cdef enum Trouble:
    NONE
    NO_MEMORY
    CROWDED


cdef struct Found:
    # Vectors from the centre, squared distances, and places in the input. Room for 16 more always remains.
    double* x
    double* y
    double* z
    double* r2
    int* index
    int* picked  # scratch
    int count
    int capacity
    Trouble trouble
    int wanted  # neighbours in the latest search for the nearest
    double usual  # their `reach_of`, kept because a cube root is slow


cdef struct Pieces:
    # Runs of sorted points, cut into fours. Listing them first spares the copy a branch for each run.
    int first[MOST_PIECES + 4]
    int end[MOST_PIECES + 4]  # of the piece's run
    int count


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
        found.capacity = room - 16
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
    end_searches(found, 1)


cdef inline void end_searches(Found* found, int count) except *:
    """Free the room, and raise what stopped a search."""
    cdef Trouble trouble = NONE
    cdef int k
    for k in range(count):
        free(found[k].x)
        free(found[k].y)
        free(found[k].z)
        free(found[k].r2)
        free(found[k].index)
        free(found[k].picked)
        trouble = trouble or found[k].trouble
    if trouble == NO_MEMORY:
        raise MemoryError
    if trouble == CROWDED:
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


cdef inline double4 gaps_to_bins(
    const Cells* cells, int axis, double coordinate, double4 bins
) noexcept nogil:
    cdef double4 zero = splat4(0.0), width = splat4(cells.width[axis])
    cdef double4 below = bins * width - splat4(coordinate - cells.origin[axis]), above = -below - width
    below = select4(less4(zero, bins), below, zero)
    above = select4(less4(bins, splat4(cells.shape[axis] - 1.0)), above, zero)
    return max4(max4(below, above) - splat4(1e-9), zero)


cdef inline void position_of(const Cells* cells, int index, double* point) noexcept nogil:
    cdef int slot = cells.slot[index]
    point[0] = cells.x[slot]
    point[1] = cells.y[slot]
    point[2] = cells.z[slot]


cdef inline void copy_pieces(
    const Cells* cells, Pieces* pieces, const double* point, Found* found
) noexcept nogil:
    """Empty the list, appending its points as vectors from `point`."""
    cdef int count = found.count, listed = pieces.count, k, first
    pieces.count = 0
    if count + 4 * listed > found.capacity and not reserve(found, count + 4 * listed):
        return
    # Copies, whose pointers the stores below cannot be suspected of changing.
    cdef Found to = found[0]
    cdef Cells source = cells[0]
    cdef double4 x = splat4(point[0]), y = splat4(point[1]), z = splat4(point[2]), dx, dy, dz
    for k in range(listed):
        first = pieces.first[k]
        dx, dy, dz = load4(source.x + first) - x, load4(source.y + first) - y, load4(source.z + first) - z
        store4(to.x + count, dx)
        store4(to.y + count, dy)
        store4(to.z + count, dz)
        store4(to.r2 + count, dx * dx + dy * dy + dz * dz)
        store_ints(to.index + count, load_ints(source.index + first))
        count += min(pieces.end[k] - first, 4)
    found.count = count


cdef inline void add_run(
    const Cells* cells, Pieces* pieces, int first, int end, const double* point, Found* found
) noexcept nogil:
    """List the sorted points from `first` to `end`, if any. A full list is copied."""
    cdef int count
    while True:
        count = pieces.count
        store_ints(pieces.first + count, ints_from(first, 4))
        store_ints(pieces.end + count, ints_from(end, 0))
        pieces.count = count + min((end - first + 3) >> 2, 4)
        if pieces.count > MOST_PIECES:
            copy_pieces(cells, pieces, point, found)
        first += 16
        if first >= end:
            return


cdef inline void scan_brick(
    const Cells* cells, const double* point, double radius, Found* found
) noexcept nogil:
    """Append the candidates of the brick itself, from four rows at a time."""
    cdef Py_ssize_t row_size = cells.shape[0], layer_size = row_size * cells.shape[1]
    cdef int first_row = bin_of(cells, 1, point[1] - radius), last_row = bin_of(cells, 1, point[1] + radius)
    cdef int first_layer = bin_of(cells, 2, point[2] - radius)
    cdef int last_layer = bin_of(cells, 2, point[2] + radius)
    # A chord may miss a periodic row, but not an open one, whose outermost bins reach to infinity.
    cdef double endless = cells.lattice.inverse[0] == 0
    cdef double4 zero = splat4(0.0), size = splat4(<double> row_size), per_width = splat4(cells.per_width[0])
    cdef double4 middle = splat4(point[0] - cells.origin[0]) * per_width, gaps, room, left, half, low, high
    cdef double[4] steps = [0, 1, 2, 3]
    cdef int lows[4]
    cdef int highs[4]
    cdef int row, layer, k
    cdef const int* start
    cdef Pieces pieces
    pieces.count = 0
    for row in range(first_row, last_row + 1, 4):
        gaps = gaps_to_bins(cells, 1, point[1], splat4(<double> row) + load4(steps))
        room = splat4(radius * radius) - gaps * gaps
        for layer in range(first_layer, last_layer + 1):
            if cells.start[layer * layer_size] == cells.start[(layer + 1) * layer_size]:
                continue
            gaps = gaps_to_bins(cells, 2, point[2], splat4(<double> layer))
            left = room - gaps * gaps
            half = (sqrt4(max4(left, zero)) + splat4(1e-9)) * per_width
            low = min4(max4(middle - half, zero), size - splat4(endless))
            high = min4(max4(middle + half + splat4(1.0), splat4(endless)), size)
            store_ints(lows, truncate4(low))
            store_ints(highs, truncate4(select4(less4(zero, left), high, low)))
            start = cells.start + layer * layer_size + row * row_size
            for k in range(min(4, last_row + 1 - row)):
                add_run(cells, &pieces, start[lows[k]], start[highs[k]], point, found)
                start += row_size
    copy_pieces(cells, &pieces, point, found)


cdef inline void scan(const Cells* cells, const double* point, double radius, Found* found) noexcept nogil:
    """Find every image within `radius` of a point, and some beyond it.

    The last lane of distances is filled with ones that are out of any reach.
    """
    cdef const Lattice* lattice = &cells.lattice
    cdef double moved[3]
    cdef double x, y
    cdef int k, j, i
    found.count = 0
    for k in range(image_of(lattice, 2, point[2] - radius), image_of(lattice, 2, point[2] + radius) + 1):
        y, moved[2] = point[1] - k * lattice.vector[2][1], point[2] - k * lattice.vector[2][2]
        for j in range(image_of(lattice, 1, y - radius), image_of(lattice, 1, y + radius) + 1):
            x = point[0] - k * lattice.vector[2][0] - j * lattice.vector[1][0]
            moved[1] = y - j * lattice.vector[1][1]
            for i in range(image_of(lattice, 0, x - radius), image_of(lattice, 0, x + radius) + 1):
                moved[0] = x - i * lattice.vector[0][0]
                scan_brick(cells, moved, radius, found)
    store4(found.r2 + found.count, splat4(1e24))


cdef inline bint is_crowded(double count, double radius) noexcept nogil:
    """Ten times the density of diamond: past it, the work would grow as the square of the atoms."""
    return count > 64 + 8 * radius * radius * radius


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
    for k in range(0, found.count, 4):
        near += list_lanes(less4(load4(r2 + k), splat4(limit)), k, picked + near)
    for j in range(near):
        k = picked[j]
        distance2, which = r2[k], index[k]
        x[kept], y[kept], z[kept], r2[kept], index[kept] = x[k], y[k], z[k], distance2, which
        kept += (which != skipped) | (distance2 > 1e-6)
    found.count = kept
    store4(r2 + kept, splat4(1e300))
    if is_crowded(kept, radius):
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
    cdef int count = found.count, spare = padded4(count) + 4, k, j, place
    if 2 * spare > found.capacity and not reserve(found, 2 * spare):
        return
    cdef Found at = found[0]
    cdef double[4] steps = [0, 1, 2, 3]
    cdef double4 own, other, places, order
    for k in range(0, count, 4):
        own, places, order = load4(at.r2 + k), splat4(0.0), splat4(<double> k) + load4(steps)
        for j in range(count):
            other = splat4(at.r2[j])
            # Equal distances keep their order.
            places += select4(
                less4(other, own) | (~less4(own, other) & less4(splat4(<double> j), order)),
                splat4(1.0), splat4(0.0),
            )
        store_ints(at.picked + k, truncate4(places))
        store4(at.x + spare + k, load4(at.x + k))
        store4(at.y + spare + k, load4(at.y + k))
        store4(at.z + spare + k, load4(at.z + k))
        store4(at.r2 + spare + k, own)
        store_ints(at.index + spare + k, load_ints(at.index + k))
    for k in range(count):
        place = at.picked[k]
        at.x[place], at.y[place], at.z[place] = at.x[spare + k], at.y[spare + k], at.z[spare + k]
        at.r2[place], at.index[place] = at.r2[spare + k], at.index[spare + k]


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
    cdef int needed = wanted
    if wanted != found.wanted:
        found.wanted, found.usual = wanted, reach_of(wanted)
    position_of(cells, centre, point)
    while not found.trouble:
        if inner:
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
    radius = sqrt(found.r2[needed - 1]) if needed <= found.count else INFINITY
    cells.overruns[centre] = max(cells.overruns[centre], radius - found.usual)
    if found.usual > cells.overruns[cells.count]:
        cells.overruns[cells.count] = found.usual
