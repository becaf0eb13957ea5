"""Lists the hydrogen bonds that n_hb counts."""
import numpy as np

from hydrogen_bond cimport points_along
from lanes cimport vectorised
from search cimport Cells, Found, cells_of, end_searches, gather, position_of, reserve, start_search


cdef vectorised list_bonds(
    const Cells* cells, const int[::1] donors, const int[::1] start, const double[:, ::1] bonds,
    double length, double cosine, Found* near, Found* listed,
) noexcept nogil:
    """`listed` takes each acceptor, the vector to it and, in place of a distance, the hydrogen's entry."""
    cdef double point[3]
    cdef Py_ssize_t row
    cdef int donor, hydrogen, k, place
    for row in range(donors.shape[0]):
        donor = donors[row]
        position_of(cells, donor, point)
        gather(cells, point, length, donor, near)
        for hydrogen in range(start[donor], start[donor + 1]):
            if listed.count + near.count > listed.capacity:
                reserve(listed, listed.count + near.count)
            if near.trouble or listed.trouble:
                return
            for k in range(near.count):
                place = listed.count
                listed.index[place], listed.r2[place] = near.index[k], hydrogen
                listed.x[place], listed.y[place], listed.z[place] = near.x[k], near.y[k], near.z[k]
                listed.count += points_along(
                    &bonds[hydrogen, 0], near.x[k], near.y[k], near.z[k], near.r2[k], cosine
                )


def donated_bonds(grid, const int[::1] donors, hydrogens, double length, double cosine):
    """For each bond: its entry among the hydrogens, its acceptor, and the vector between the oxygens."""
    cdef const Cells* cells = cells_of(grid)
    cdef const int[::1] start = hydrogens.start
    cdef const double[:, ::1] bonds = hydrogens.vectors
    cdef Found[2] lists = [start_search(), start_search()]
    cdef Found* listed = &lists[1]
    cdef int[::1] entries, acceptors
    cdef double[:, ::1] vectors
    cdef int k
    try:
        with nogil:
            list_bonds(cells, donors, start, bonds, length, cosine, &lists[0], listed)
        entries, acceptors = np.empty(listed.count, np.intc), np.empty(listed.count, np.intc)
        vectors = np.empty((listed.count, 3))
        for k in range(listed.count):
            entries[k], acceptors[k] = <int> listed.r2[k], listed.index[k]
            vectors[k, 0], vectors[k, 1], vectors[k, 2] = listed.x[k], listed.y[k], listed.z[k]
        return entries.base, acceptors.base, vectors.base
    finally:
        end_searches(lists, 2)
