"""Each water's neighbours as a set of ids, and how two such sets differ."""
import numpy as np

from libc.stdint cimport int64_t, uint64_t


def id_sets(
    const Py_ssize_t[::1] offsets, const int[::1] rows, const int[::1] centres, const int64_t[::1] ids
):
    """A row of ids for each centre, filled up with -1. A centre's own images are left out."""
    cdef int64_t[:, ::1] sets = np.full((centres.shape[0], np.diff(offsets).max(initial=1)), -1, np.int64)
    cdef Py_ssize_t k, pair
    with nogil:
        for k in range(centres.shape[0]):
            for pair in range(offsets[k], offsets[k + 1]):
                sets[k, pair - offsets[k]] = ids[rows[pair]] if rows[pair] != centres[k] else -1
    return sets.base


def set_changes(const int64_t[:, ::1] before, const int64_t[:, ::1] now, double[::1] out):
    """|A △ B| / (|A| + |B|) for each pair of rows, or 0 if both are empty. Repeats count once."""
    cdef int bits = int(8 * (before.shape[1] + now.shape[1])).bit_length(), side
    # A hash table. An entry's mark is 4 × (the row + 1), plus a bit for each set that holds it.
    cdef int64_t[::1] members = np.empty(1 << bits, np.int64), marks = np.zeros(1 << bits, np.int64)
    cdef const int64_t* own
    cdef Py_ssize_t row, k, slot, total, shared
    cdef int64_t mark
    with nogil:
        for row in range(out.shape[0]):
            total = shared = 0
            for side in range(2):
                own = &now[row, 0] if side else &before[row, 0]
                for k in range(now.shape[1] if side else before.shape[1]):
                    if own[k] < 0:
                        continue
                    slot = (<uint64_t> own[k] * 0x9E3779B97F4A7C15ULL) >> (64 - bits)
                    while (marks[slot] >> 2 > row) & (members[slot] != own[k]):
                        slot = (slot + 1) & ((1 << bits) - 1)
                    mark = max(marks[slot], 4 * (row + 1))
                    total += (mark >> side & 1) ^ 1
                    shared += side & (mark & 3 == 1)
                    members[slot], marks[slot] = own[k], mark | 1 << side
            out[row] = (total - 2.0 * shared) / max(total, 1)
