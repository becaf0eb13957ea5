"""Voronoi volumes. A cell that corner_walk.pxd gives up on is cut out by its neighbours, nearest first."""
from libc.math cimport INFINITY, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from corner_walk cimport Walk, walked_volume
from lanes cimport vectorised
from polyhedron cimport Polyhedron, cut, farthest2, make_room, on_hull, release, start_tetrahedron, volume
from search cimport NO_MEMORY, Cells, Found, cells_of, end_search, gather, position_of, start_search
from tree cimport Nearest, Nodes, find_nearest, nodes_of

cdef enum:
    SHELLS = 64

# Å. A cell that reaches this far along an open axis counts as unbounded.
cdef double OPEN_REACH = 1e5
# Of the first reach. A cell that needs more turns to the tree.
cdef double WIDEST_SEARCH = 1.6
# Å². Atoms this near share one cell.
cdef double COINCIDENT2 = 1e-12


cdef inline double enclosing_radius(const Cells* cells) noexcept nogil:
    cdef double diagonal2 = 0, width
    cdef int axis
    for axis in range(3):
        width = cells.lattice.vector[axis][axis]
        diagonal2 += width * width if width else 4 * OPEN_REACH * OPEN_REACH
    return 0.51 * sqrt(diagonal2)


cdef inline int cut_by_neighbours(Polyhedron* cell, Found* found, double inner, double outer) noexcept nogil:
    """Cut by the atoms between two radii, shell by shell. Returns how many lie on the centre itself.

    An atom beyond twice the farthest vertex cannot cut.
    """
    cdef int start[SHELLS + 2]
    cdef double shell2 = outer * outer / SHELLS, per_shell2 = 1 / shell2, reach2 = INFINITY
    cdef int k, j, shell, coincident = 0
    cdef bint shrunk = True
    memset(start, 0, sizeof(start))
    for k in range(found.count):
        start[<int> (found.r2[k] * per_shell2) + 1] += 1
    for shell in range(SHELLS):
        start[shell + 1] += start[shell]
    for k in range(found.count):
        shell = <int> (found.r2[k] * per_shell2)
        found.picked[start[shell]] = k
        start[shell] += 1
    for j in range(found.count):
        k = found.picked[j]
        if found.r2[k] - shell2 > reach2:
            break
        if found.r2[k] < COINCIDENT2:
            coincident += 1
        elif found.r2[k] < inner * inner:
            continue
        elif cut(cell, found.x[k], found.y[k], found.z[k]):
            shrunk = True
        elif shrunk:
            reach2, shrunk = 4 * farthest2(cell), False
    return coincident


cdef inline bint settle_far_vertices(
    Polyhedron* cell, const Nodes* nodes, const double* centre, double reach
) noexcept nogil:
    """Cut until no atom is nearer to any vertex than the centre is. Returns whether the cell is bounded."""
    cdef Nearest best
    cdef double query[3]
    cdef double x, y, z, r2
    cdef int vertex = 0
    while vertex < cell.slots:
        x, y, z = cell.x[vertex], cell.y[vertex], cell.z[vertex]
        r2 = x * x + y * y + z * z
        if cell.settled[vertex] or 4 * r2 <= reach * reach:
            vertex += 1
            continue
        query[0], query[1], query[2] = centre[0] + x, centre[1] + y, centre[2] + z
        best.r2 = r2 * (1 - 1e-10)  # short of the atoms that made this vertex, by more than a cut's margin
        find_nearest(nodes, query, &best)
        if best.found and cut(cell, x + best.vector[0], y + best.vector[1], z + best.vector[2]):
            vertex = 0
        elif on_hull(cell, vertex):
            return False
        else:
            cell.settled[vertex] = True
    return True


cdef inline double ordinary_volume(
    const Cells* cells, int atom, double first_reach, Walk* walk, Found* found
) noexcept nogil:
    """By the walk, or else 0. Neighbours beyond twice the farthest corner cannot matter."""
    cdef double reach = first_reach, size, needed
    cdef double centre[3]
    position_of(cells, atom, centre)
    while reach <= WIDEST_SEARCH * first_reach:
        gather(cells, centre, reach, atom, found)
        size = 0 if found.trouble else walked_volume(walk, found, &needed)
        needed = 2 * sqrt(needed) if size else 0.0
        if needed <= reach:
            cells.overruns[atom] = needed - first_reach
            return size
        reach = needed * (1 + 1e-9)
    return 0


cdef vectorised measure_cells(
    const Cells* cells, const Nodes* nodes, const int[::1] atoms, double first_reach,
    Walk* walk, Polyhedron* cell, Found* found, double[::1] out, Py_ssize_t* done,
) noexcept nogil:
    """Go on from atom `done`. Stops early at a cell that needs the tree, if there is none."""
    cdef double hull = enclosing_radius(cells), reach, needed
    cdef double centre[3]
    cdef int atom, sharers
    cdef bint bounded
    while done[0] < atoms.shape[0]:
        atom, reach, bounded = atoms[done[0]], first_reach, True
        out[done[0]] = ordinary_volume(cells, atom, first_reach, walk, found)
        if out[done[0]]:
            done[0] += 1
            continue
        position_of(cells, atom, centre)
        start_tetrahedron(cell, hull)
        gather(cells, centre, reach, atom, found)
        if found.trouble:
            return
        sharers = 1 + cut_by_neighbours(cell, found, 0.0, reach)
        needed = 2 * sqrt(farthest2(cell))
        if reach < needed <= WIDEST_SEARCH * reach:
            gather(cells, centre, needed, atom, found)
            cut_by_neighbours(cell, found, reach, needed)
        elif needed > reach:
            if nodes == NULL:
                return
            bounded = settle_far_vertices(cell, nodes, centre, reach)
        if cell.out_of_memory:
            found.trouble = NO_MEMORY
            return
        cells.overruns[atom] = 2 * sqrt(farthest2(cell)) - first_reach if bounded else INFINITY
        out[done[0]] = volume(cell) / sharers if bounded else INFINITY
        done[0] += 1


def voronoi_volumes(grid, make_tree, const int[::1] atoms, double first_reach, double[::1] out):
    """Fill `out` with the volumes of the given points of a grid; inf where a cell is unbounded.

    Most cells should close within `first_reach`. `make_tree` gives a `Tree` of the same points, and is
    called only if a cell reaches into empty space.
    """
    cdef const Cells* cells = cells_of(grid)
    cdef const Nodes* nodes = NULL
    cdef Py_ssize_t done = 0
    cdef Polyhedron cell
    memset(&cell, 0, sizeof(cell))
    cdef Found found = start_search()
    cdef Walk* walk = <Walk*> calloc(1, sizeof(Walk))
    try:
        if not (walk and make_room(&cell, 128)):
            raise MemoryError
        while True:
            with nogil:
                measure_cells(cells, nodes, atoms, first_reach, walk, &cell, &found, out, &done)
            if done == atoms.shape[0] or found.trouble:
                break
            tree = make_tree()
            nodes = nodes_of(tree)
    finally:
        free(walk)
        release(&cell)
        end_search(&found)
