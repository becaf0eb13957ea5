# distutils: language = c++
"""Reduces a boundary matrix over Z/2, which pairs the birth of each class with its death."""
import numpy as np

from libcpp.algorithm cimport sort
from libcpp.vector cimport vector


cdef extern from "<algorithm>" namespace "std" nogil:
    int* set_symmetric_difference(int* first, int* last, int* other_first, int* other_last, int* out)


def pair_cells(const int[::1] faces, const int[::1] cofaces, const unsigned char[::1] creates):
    """For each face, the earliest coface that kills its class, or -1.

    The matrix is the sum of a 1 at each (faces[k], cofaces[k]), both numbered in the order of entry. Faces
    with no flag in `creates` are known to kill a class themselves. Coboundaries are reduced, latest face
    first, which unlike reducing boundaries takes a time in proportion to the size of a liquid.
    """
    cdef int[::1] killers = np.full(creates.shape[0], -1, np.intc)
    cdef vector[vector[int]] columns = vector[vector[int]](creates.shape[0])
    cdef vector[int] victim = vector[int](np.max(cofaces, initial=0) + 1, -1), total
    cdef vector[int]* column
    cdef vector[int]* other
    cdef int* end
    cdef Py_ssize_t k
    cdef int face
    with nogil:
        for k in range(faces.shape[0]):
            if creates[faces[k]]:
                columns[faces[k]].push_back(cofaces[k])
        for face in range(creates.shape[0] - 1, -1, -1):
            column = &columns[face]
            sort_and_cancel(column)
            while not column.empty() and victim[column.front()] >= 0:
                other = &columns[victim[column.front()]]
                total.resize(column.size() + other.size())
                end = set_symmetric_difference(
                    column.data(), column.data() + column.size(),
                    other.data(), other.data() + other.size(), total.data(),
                )
                column.assign(total.data(), end)
            if not column.empty():
                killers[face] = column.front()
                victim[column.front()] = face
    return np.asarray(killers)


cdef int sort_and_cancel(vector[int]* column) except -1 nogil:
    """Equal entries cancel in pairs."""
    cdef int* entries = column.data()
    cdef size_t kept = 0, k
    sort(column.begin(), column.end())
    for k in range(column.size()):
        if kept and entries[kept - 1] == entries[k]:
            kept -= 1
        else:
            entries[kept] = entries[k]
            kept += 1
    column.resize(kept)
    return 0


def merging_edges(int vertices, const int[:, ::1] ends):
    """Whether each edge, taken in order, joins two components."""
    cdef int[::1] parent = np.arange(vertices, dtype=np.intc)
    cdef unsigned char[::1] merges = np.zeros(ends.shape[0], np.uint8)
    cdef int edge, a, b
    with nogil:
        for edge in range(ends.shape[0]):
            a, b = root_of(&parent[0], ends[edge, 0]), root_of(&parent[0], ends[edge, 1])
            parent[max(a, b)] = min(a, b)
            merges[edge] = a != b
    return np.asarray(merges).view(bool)


cdef inline int root_of(int* parent, int vertex) noexcept nogil:
    while parent[vertex] != vertex:
        parent[vertex] = parent[parent[vertex]]
        vertex = parent[vertex]
    return vertex
