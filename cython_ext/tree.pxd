"""The nearest point over all periodic images, from a k-d tree.

Unlike the cell list, it stays quick when the answer lies far away across empty space.
"""
from libc.math cimport sqrt
from libc.string cimport memcpy

from search cimport Lattice, image_of, wrap


cdef struct Node:
    double low[3]  # the tight box around its points
    double high[3]
    int first
    int last
    int child  # the first of two in a row; 0 in a leaf


cdef struct Nodes:
    Lattice lattice
    const Node* node
    const double* points  # three for each, wrapped, in the leaves' order


cdef struct Nearest:
    double r2  # on entry, only points nearer than this count
    double vector[3]  # from the query
    bint found


cdef inline const Nodes* nodes_of(tree) except NULL:
    """The inside of a `Tree`, valid while that lives."""
    return <const Nodes*> <size_t> tree.address


cdef inline double gap2_to_box(const Node* node, const double* point) noexcept nogil:
    cdef double total = 0, gap
    cdef int axis
    for axis in range(3):
        gap = max(max(node.low[axis] - point[axis], point[axis] - node.high[axis]), 0.0)
        total += gap * gap
    return total


cdef inline void descend(const Nodes* nodes, const double* point, Nearest* best) noexcept nogil:
    """Search one image, the nearer child first."""
    cdef int pending[256]
    cdef double pending_gap2[256]
    cdef int depth = 1, k, farther
    cdef const Node* node
    cdef const double* other
    cdef double x, y, z
    cdef double gap2[2]
    pending[0], pending_gap2[0] = 0, gap2_to_box(nodes.node, point)
    while depth:
        depth -= 1
        if pending_gap2[depth] >= best.r2:
            continue
        node = nodes.node + pending[depth]
        if node.child:
            for k in range(2):
                gap2[k] = gap2_to_box(nodes.node + node.child + k, point)
            farther = gap2[1] > gap2[0]
            pending[depth], pending_gap2[depth] = node.child + farther, gap2[farther]
            pending[depth + 1], pending_gap2[depth + 1] = node.child + 1 - farther, gap2[1 - farther]
            depth += 2
            continue
        for k in range(node.first, node.last):
            other = nodes.points + 3 * <Py_ssize_t> k
            x, y, z = other[0] - point[0], other[1] - point[1], other[2] - point[2]
            if x * x + y * y + z * z < best.r2:
                best.r2, best.found = x * x + y * y + z * z, True
                best.vector[0], best.vector[1], best.vector[2] = x, y, z


cdef inline void find_nearest(const Nodes* nodes, const double* query, Nearest* best) noexcept nogil:
    cdef const Lattice* lattice = &nodes.lattice
    cdef double home[3]
    cdef double image[3]
    cdef double reach[3]
    cdef double diagonal2 = 0, x, y
    cdef int axis, i, j, k
    best.found = False
    memcpy(home, query, sizeof(home))
    wrap(lattice, home)
    descend(nodes, home, best)
    # A point's nearest image lies within half the diagonal of the brick's first axes.
    for axis in range(3):
        diagonal2 += lattice.vector[axis][axis] * lattice.vector[axis][axis]
        reach[axis] = sqrt(max(min(best.r2, diagonal2 / 4), 0.0)) + 1e-9
    for k in range(image_of(lattice, 2, home[2] - reach[2]), image_of(lattice, 2, home[2] + reach[2]) + 1):
        image[2] = home[2] - k * lattice.vector[2][2]
        y = home[1] - k * lattice.vector[2][1]
        for j in range(image_of(lattice, 1, y - reach[1]), image_of(lattice, 1, y + reach[1]) + 1):
            image[1] = y - j * lattice.vector[1][1]
            x = home[0] - k * lattice.vector[2][0] - j * lattice.vector[1][0]
            for i in range(image_of(lattice, 0, x - reach[0]), image_of(lattice, 0, x + reach[0]) + 1):
                image[0] = x - i * lattice.vector[0][0]
                if i or j or k:
                    descend(nodes, image, best)
