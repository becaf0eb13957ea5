"""A convex polyhedron around the origin that planes cut down.

Three edges meet at every vertex, so vertex v owns half-edges 4v to 4v + 2. A cut puts each new vertex on an
old edge and links them by walking the faces, so rounding can never break the surface's topology.
"""
from libc.stdlib cimport free

from lanes cimport any4, double4, lane, less4, load4, mask4, select4, splat4, store4
from search cimport regrow


cdef struct Polyhedron:
    # For each vertex. A free slot lies at the origin, which no plane cuts off.
    double* x
    double* y
    double* z
    double* height  # above the cutting plane
    bint* settled  # the caller's mark; a new vertex starts without it
    int* vacant
    int* lost
    # For each half-edge.
    int* twin  # -1 in a free slot
    int* face
    int* severed
    double* sites  # for each face, the neighbour whose bisector it is
    int slots
    int vacancies
    int faces
    int capacity
    bint out_of_memory


cdef enum:
    HULL_FACES = 4  # those of the starting tetrahedron


cdef inline bint make_room(Polyhedron* cell, int needed) noexcept nogil:
    if needed <= cell.capacity:
        return True
    cdef size_t room = 2 * <size_t> needed + 4
    if (regrow(&cell.x, room * 8) and regrow(&cell.y, room * 8) and regrow(&cell.z, room * 8)
            and regrow(&cell.height, room * 8) and regrow(&cell.settled, room * 4)
            and regrow(&cell.vacant, room * 4) and regrow(&cell.lost, room * 4)
            and regrow(&cell.twin, room * 16) and regrow(&cell.face, room * 16)
            and regrow(&cell.severed, room * 16) and regrow(&cell.sites, room * 24)):
        cell.capacity = room - 4
    else:
        cell.out_of_memory = True
    return not cell.out_of_memory


cdef inline void release(Polyhedron* cell) noexcept nogil:
    cdef void* blocks[11]
    blocks[:] = [
        cell.x, cell.y, cell.z, cell.height, cell.settled, cell.vacant, cell.lost, cell.twin, cell.face,
        cell.severed, cell.sites,
    ]
    cdef int k
    for k in range(11):
        free(blocks[k])


cdef inline int following(int half_edge) noexcept nogil:
    """The next half-edge out of the same vertex."""
    return half_edge + 1 if (half_edge & 3) < 2 else half_edge - 2


cdef inline void start_tetrahedron(Polyhedron* cell, double inner_radius) noexcept nogil:
    """Vertex v's k-th edge leads to vertex v ^ (k + 1), and face f lies opposite vertex f."""
    cdef double corner = 1.7320508075688772 * inner_radius
    cdef int vertex, k
    for vertex in range(4):
        cell.x[vertex] = -corner if vertex & 1 else corner
        cell.y[vertex] = -corner if vertex & 2 else corner
        cell.z[vertex] = -corner if vertex == 1 or vertex == 2 else corner
        cell.settled[vertex] = False
        for k in range(3):
            cell.twin[4 * vertex + k] = 4 * (vertex ^ (k + 1)) + k
            cell.face[4 * vertex + k] = vertex ^ ((k + 1) % 3 + 1)
    cell.slots, cell.vacancies, cell.faces = 4, 0, HULL_FACES


cdef inline bint reaches_past(Polyhedron* cell, double x, double y, double z, double level) noexcept nogil:
    """Find every vertex's height above a plane, and whether any is positive."""
    cdef mask4 above = less4(splat4(0.0), splat4(0.0))
    cdef double4 height
    cdef double* heights = cell.height
    cdef const double* xs = cell.x
    cdef const double* ys = cell.y
    cdef const double* zs = cell.z
    cdef int k
    for k in range(0, cell.slots, 4):
        height = load4(xs + k) * splat4(x) - splat4(level) + load4(ys + k) * splat4(y)
        height += load4(zs + k) * splat4(z)
        store4(heights + k, height)
        above |= less4(splat4(0.0), height)
    return any4(above)


cdef inline void vacate(Polyhedron* cell, int vertex) noexcept nogil:
    cell.x[vertex] = cell.y[vertex] = cell.z[vertex] = 0
    cell.twin[4 * vertex] = -1
    cell.vacant[cell.vacancies] = vertex
    cell.vacancies += 1


cdef inline bint cut(Polyhedron* cell, double x, double y, double z) noexcept nogil:
    """Cut off what lies nearer to (x, y, z) than to the origin, and say whether there was any."""
    # The margin keeps a plane that only touches, as in a perfect lattice, from cutting.
    cdef double level = (x * x + y * y + z * z) * (0.5 + 1e-12)
    if not reaches_past(cell, x, y, z, level) or not make_room(cell, max(4 * cell.slots, cell.faces + 1)):
        return False
    cdef const double* height = cell.height
    cdef int* twin = cell.twin
    cdef int* face = cell.face
    cdef int* lost = cell.lost
    cdef int* severed = cell.severed
    cdef int losses = 0, cuts = 0, k, edge, back, gone, kept, new
    cdef double share
    for k in range(cell.slots):
        lost[losses] = k
        losses += height[k] > 0
    for k in range(losses):
        for edge in range(4 * lost[k], 4 * lost[k] + 3):
            severed[cuts] = edge
            cuts += height[twin[edge] >> 2] <= 0
    while cell.vacancies < cuts:
        for k in range(cell.slots + 3, cell.slots - 1, -1):
            vacate(cell, k)
            cell.height[k] = 0
        cell.slots += 4

    for k in range(cuts):
        edge = severed[k]
        back = twin[edge]
        gone, kept = edge >> 2, back >> 2
        new = cell.vacant[cell.vacancies - 1 - k]
        share = height[kept] / (height[kept] - height[gone])
        cell.x[new] = cell.x[kept] + share * (cell.x[gone] - cell.x[kept])
        cell.y[new] = cell.y[kept] + share * (cell.y[gone] - cell.y[kept])
        cell.z[new] = cell.z[kept] + share * (cell.z[gone] - cell.z[kept])
        cell.settled[new] = False
        twin[4 * new], twin[back], twin[edge] = back, 4 * new, 4 * new
        face[4 * new], face[4 * new + 1], face[4 * new + 2] = face[edge], face[back], cell.faces
    cell.vacancies -= cuts
    for k in range(cuts):
        new = twin[severed[k]]
        back = twin[following(severed[k])]
        while height[back >> 2] > 0:
            back = twin[following(back)]
        twin[new + 1], twin[back + 2] = back + 2, new + 1
    for k in range(losses):
        vacate(cell, lost[k])
    cell.sites[3 * cell.faces], cell.sites[3 * cell.faces + 1], cell.sites[3 * cell.faces + 2] = x, y, z
    cell.faces += 1
    return True


cdef inline double farthest2(const Polyhedron* cell) noexcept nogil:
    """The squared distance of the farthest vertex."""
    cdef double4 most = splat4(0.0), x, y, z, r2
    cdef int k
    for k in range(0, cell.slots, 4):
        x, y, z = load4(cell.x + k), load4(cell.y + k), load4(cell.z + k)
        r2 = x * x + y * y + z * z
        most = select4(less4(most, r2), r2, most)
    return max(max(lane(most, 0), lane(most, 1)), max(lane(most, 2), lane(most, 3)))


cdef inline bint on_hull(const Polyhedron* cell, int vertex) noexcept nogil:
    return min(cell.face[4 * vertex], cell.face[4 * vertex + 1], cell.face[4 * vertex + 2]) < HULL_FACES


cdef inline double volume(const Polyhedron* cell) noexcept nogil:
    """A sum of tetrahedra, each spanned by the origin, a half-edge and the foot of its face."""
    cdef double total = 0, x, y, z
    cdef const double* site
    cdef int vertex, edge, other
    for vertex in range(cell.slots):
        if cell.twin[4 * vertex] < 0:
            continue
        for edge in range(4 * vertex, 4 * vertex + 3):
            other = cell.twin[edge] >> 2
            site = cell.sites + 3 * cell.face[edge]
            x = cell.y[vertex] * cell.z[other] - cell.z[vertex] * cell.y[other]
            y = cell.z[vertex] * cell.x[other] - cell.x[vertex] * cell.z[other]
            z = cell.x[vertex] * cell.y[other] - cell.y[vertex] * cell.x[other]
            total += x * site[0] + y * site[1] + z * site[2]
    return abs(total) / 12
