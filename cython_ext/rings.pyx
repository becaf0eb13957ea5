"""Franzblau's rings: closed paths that have no shortcut through the network.

A ring is found once, from its lowest site, as two shortest paths that meet. It has a shortcut exactly if
some site is nearer to the one opposite than half the ring.
"""
import numpy as np

from libc.stdlib cimport free

from links cimport Links, Listed, Site, append, as_array, home_of, links_of, row_of

cdef enum:
    LARGEST = 16
    MOST_PATHS = 16384
    MOST_WORK = 1_000_000  # steps for each water, on average, which is about a millisecond

LARGEST_RING = LARGEST


cdef struct Path:
    Site end
    int before  # the path that this one extends
    int first  # the path of its first bond
    int earlier  # another path that ends on the same water, or -1
    int length


cdef struct Search:
    Links links
    Path* paths
    Listed sites
    Listed sizes
    long long allowed  # steps that remain


cdef bint is_within(Search* search, Site site, Site came_from, Site goal, int bonds) noexcept nogil:
    cdef const Links* links = &search.links
    cdef int row = row_of(site), bond, other
    cdef Site near
    cdef bint found = site == goal
    search.allowed -= 4 * (links.start[row + 1] - links.start[row])
    for bond in range(links.start[row], links.start[row + 1]):
        near = site + links.steps[bond]
        found |= near == goal
        if bonds == 2:  # the last bond is taken from the goal's side, which needs no further lookup
            for other in range(links.start[row_of(goal)], links.start[row_of(goal) + 1]):
                found |= goal + links.steps[other] == near
        elif bonds > 2 and near != came_from and (found or is_within(search, near, site, goal, bonds - 1)):
            return True
    return found


cdef inline void try_ring(Search* search, int one, int other, int size) noexcept nogil:
    """Join two paths from the root. In an even ring, the second stops one bond short of the first's end."""
    cdef Site ring[2 * LARGEST]
    cdef Site count = size
    cdef int k, half = size // 2
    search.allowed -= size
    if search.paths[one].first == search.paths[other].first:
        return
    for k in range(half, -1, -1):
        ring[k], one = search.paths[one].end, search.paths[one].before
    for k in range(half + 1, size):
        ring[k], other = search.paths[other].end, search.paths[other].before
    for k in range(half):
        ring[size + k] = ring[k]
    # The root comes last, since its paths are already the shortest among the sites above it.
    for k in range((size if size % 2 else half) - 1 if size > 3 else -1, -1, -1):
        if is_within(search, ring[k], -1, ring[k + half], half - 1):
            return
    append(&search.sites, ring, size)
    append(&search.sizes, &count, 1)


cdef inline bint search_from(Search* search, int root, int largest, int* latest) noexcept nogil:
    """`latest` holds, for each water, one more than the last path that ends on it. It is left as zeros."""
    cdef Path* paths = search.paths
    cdef Site lowest = home_of(root), site
    cdef int count = 1, place = 0, length, row, bond, other
    cdef bint is_shortest
    paths[0] = Path(lowest, 0, 0, -1, 0)
    while place < count and 2 * paths[place].length < largest and count < MOST_PATHS:
        if search.allowed < 0:
            break
        length, row = paths[place].length, row_of(paths[place].end)
        for bond in range(search.links.start[row], search.links.start[row + 1]):
            site = paths[place].end + search.links.steps[bond]
            if site <= lowest:
                continue
            other, is_shortest = latest[row_of(site)] - 1, 2 * length + 2 <= largest
            while other >= 0:
                search.allowed -= 1
                if paths[other].end == site:
                    if paths[other].length > length:
                        try_ring(search, other, place, 2 * length + 2)
                    else:
                        is_shortest = False
                        if paths[other].length == length and other > place:
                            try_ring(search, other, place, 2 * length + 1)
                other = paths[other].earlier
            if is_shortest and count < MOST_PATHS:
                paths[count] = Path(
                    site, place, paths[place].first if length else count, latest[row_of(site)] - 1, length + 1
                )
                count += 1
                latest[row_of(site)] = count
        place += 1
    for place in range(count):
        latest[row_of(paths[place].end)] = 0
    return count < MOST_PATHS and search.allowed >= 0


def find_rings(network, const int[::1] roots, int largest):
    """The sites and the sizes of the rings whose lowest row is among `roots`. None if there are too many."""
    cdef char[::1] room = np.empty(MOST_PATHS * sizeof(Path), np.int8)
    cdef int[::1] latest = np.zeros(len(network.start), np.intc)
    cdef Search search = Search(
        links_of(network), <Path*> &room[0], Listed(NULL, 0, 0, False), Listed(NULL, 0, 0, False),
        100 * MOST_WORK,
    )
    cdef bint is_feasible = True
    cdef Py_ssize_t k
    assert 3 <= largest <= LARGEST
    try:
        with nogil:
            for k in range(roots.shape[0]):
                is_feasible = search_from(&search, roots[k], largest, &latest[0])
                search.allowed += MOST_WORK
                if not is_feasible:
                    break
        return (as_array(&search.sites), as_array(&search.sizes)) if is_feasible else None
    finally:
        free(search.sites.items)
        free(search.sizes.items)
