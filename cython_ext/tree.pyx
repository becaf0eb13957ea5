"""Builds the k-d tree that tree.pxd searches."""
import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

from lanes cimport vectorised
from search cimport lattice_from, wrap
from tree cimport Nearest, Node, Nodes, find_nearest

cdef int LEAF_SIZE = 16
# Å. Boxes are halved, so never splitting one this small bounds the depth.
cdef double SMALLEST_BOX = 1e-3


cdef class Tree:
    """Points in nested boxes. `lattice` is as for a `Grid`."""
    cdef Nodes nodes
    cdef object arrays

    def __init__(self, const double[:, ::1] points, const double[:, ::1] lattice):
        cdef int count = points.shape[0]
        cdef double[:, ::1] wrapped = np.concatenate([points, np.zeros((1, 3))])
        cdef double[::1] room = np.empty((2 * count + 1) * (sizeof(Node) // 8))
        self.arrays = wrapped, room
        self.nodes.lattice = lattice_from(lattice)
        self.nodes.node, self.nodes.points = <Node*> &room[0], &wrapped[0, 0]
        with nogil:
            build(&self.nodes, <Node*> &room[0], &wrapped[0, 0], count)

    @property
    def address(self):
        return <size_t> &self.nodes

    def distances(self, const double[:, ::1] queries, double[::1] out):
        """Fill `out` with each query's distance to the nearest point, which is inf in an empty tree."""
        cdef double[:, ::1] no_ways = None
        with nogil:
            measure(&self.nodes, queries, out, no_ways)

    def ways(self, const double[:, ::1] queries):
        """The vector from each query to the nearest point. The tree must not be empty."""
        cdef double[:, ::1] ways = np.empty((queries.shape[0], 3))
        cdef double[::1] no_distances = None
        with nogil:
            measure(&self.nodes, queries, no_distances, ways)
        return np.asarray(ways)


cdef vectorised build(const Nodes* nodes, Node* node, double* points, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k, split
    cdef int made = 1, done = 0, axis, longest
    cdef double middle
    cdef double moved[3]
    cdef Node* box
    for k in range(count):
        wrap(&nodes.lattice, points + 3 * k)
    node.first, node.last = 0, count
    while done < made:
        box = node + done
        done += 1
        box.child = longest = 0
        for axis in range(3):
            box.low[axis], box.high[axis] = INFINITY, -INFINITY
        for k in range(box.first, box.last):
            for axis in range(3):
                box.low[axis] = min(box.low[axis], points[3 * k + axis])
                box.high[axis] = max(box.high[axis], points[3 * k + axis])
        for axis in range(1, 3):
            if box.high[axis] - box.low[axis] > box.high[longest] - box.low[longest]:
                longest = axis
        if box.last - box.first <= LEAF_SIZE or box.high[longest] - box.low[longest] < SMALLEST_BOX:
            continue
        middle = (box.low[longest] + box.high[longest]) / 2
        split = box.first
        for k in range(box.first, box.last):
            memcpy(moved, points + 3 * k, sizeof(moved))
            for axis in range(3):
                points[3 * k + axis] = points[3 * split + axis]
            memcpy(points + 3 * split, moved, sizeof(moved))
            split += moved[longest] < middle
        box.child = made
        node[made].first, node[made].last = box.first, split
        node[made + 1].first, node[made + 1].last = split, box.last
        made += 2


cdef vectorised measure(
    const Nodes* nodes, const double[:, ::1] queries, double[::1] distances, double[:, ::1] ways
) noexcept nogil:
    cdef Nearest best = Nearest(INFINITY, [0, 0, 0], False)
    cdef Py_ssize_t k
    for k in range(queries.shape[0]):
        best.r2 = INFINITY
        find_nearest(nodes, &queries[k, 0], &best)
        if ways is None:
            distances[k] = sqrt(best.r2)
        else:
            memcpy(&ways[k, 0], best.vector, sizeof(best.vector))
