"""Cages, put together from the rings of 4 to 6 waters."""
from libc.stdlib cimport free

from links cimport Listed, Site, append, as_array, row_of

cdef enum:
    MOST_HEXAGONS = 8  # as in the large cage of structure H
    MOST_CORNERS = 36  # which Euler's formula then allows
    MOST_CAPS = 32
    MOST_WORK = 100_000  # faces tried from one ring, on average
    HEXAGONAL = 1
    DOUBLE_DIAMOND = 2

# A clathrate cage's kind is 10000 × its squares + 100 × its pentagons + its hexagons.
HEXAGONAL_CAGE, DOUBLE_DIAMOND_CAGE = HEXAGONAL, DOUBLE_DIAMOND


cdef struct Rings:
    const Site* sites
    const Py_ssize_t* start  # of each ring's sites
    const int* ring_of  # each entry of `sites`
    const int* first_pass  # water k lies at the entries passes[first_pass[k]:first_pass[k + 1]]
    const Py_ssize_t* passes


cdef struct Corner:
    Site site
    Site bonded[3]
    int faces[3]  # along each of those bonds
    int bonds


cdef struct Shell:
    # The part of a cage that has been put together.
    int count
    int faces[7]  # by size
    Corner corners[MOST_CORNERS + 6]


cdef struct Search:
    Rings rings
    Listed sites
    Listed kinds  # with the number of sites after each
    long long work


cdef inline int face_along(
    const Rings* rings, Py_ssize_t entry, Site first, Site second, Site* face
) noexcept nogil:
    """The size of the ring at an entry, with its sites from `first` on, if it has that bond. Else 0."""
    cdef int ring = rings.ring_of[entry], size = rings.start[ring + 1] - rings.start[ring]
    cdef const Site* sites = rings.sites + rings.start[ring]
    cdef int place = entry - rings.start[ring], way, k
    cdef Site moved = first - sites[place]
    if sites[place + 1 if place + 1 < size else 0] + moved == second:
        way = 1
    elif sites[place - 1 if place else size - 1] + moved == second:
        way = size - 1
    else:
        return 0
    for k in range(size):
        face[k] = sites[place] + moved
        place += way - size * (place + way >= size)
    return size if size > 3 else 0


cdef inline bint add_bond(Corner* corner, Site other, int* shared) noexcept nogil:
    cdef int k
    for k in range(corner.bonds):
        if corner.bonded[k] == other:
            corner.faces[k] += 1
            shared[0] += 1
            return corner.faces[k] <= 2
    if corner.bonds == 3:
        return False
    corner.bonded[corner.bonds], corner.faces[corner.bonds] = other, 1
    corner.bonds += 1
    return True


cdef inline bint add_face(Shell* shell, const Site* face, int size) noexcept nogil:
    """Whether each corner can still come to have three bonds, with one face between any two."""
    cdef int k, place, shared, before
    cdef Corner* corner
    for k in range(size):
        place = 0
        while place < shell.count and shell.corners[place].site != face[k]:
            place += 1
        corner, shared = shell.corners + place, 0
        if place == shell.count:
            corner.site, corner.bonds = face[k], 0
            shell.count += 1
        before = corner.bonds
        if not (add_bond(corner, face[k - 1 if k else size - 1], &shared)
                and add_bond(corner, face[k + 1 if k + 1 < size else 0], &shared)):
            return False
        if before == 2 and shared == 2:
            return False
    shell.faces[size] += 1
    return (
        shell.count <= MOST_CORNERS and shell.faces[6] <= MOST_HEXAGONS
        and 2 * shell.faces[4] + shell.faces[5] <= 12
    )


cdef inline void keep(Search* search, const Site* sites, int count, int kind) noexcept nogil:
    cdef Site[2] entry = [kind, count]
    append(&search.sites, sites, count)
    append(&search.kinds, entry, 2)


cdef void grow(Search* search, Shell* shell, int seed, Site seed_site) noexcept nogil:
    """Try each face that can close an open bond, at a corner that leaves little choice if there is one."""
    cdef const Rings* rings = &search.rings
    cdef const Corner* corner = NULL
    cdef Site face[MOST_CORNERS]
    cdef Site second = 0, last = 0
    cdef Shell larger
    cdef Py_ssize_t entry
    cdef int k, j, size, ring
    for k in range(shell.count):
        if shell.corners[k].bonds == 3:
            for j in range(3):
                if shell.corners[k].faces[j] == 1:
                    corner, second, last = shell.corners + k, shell.corners[k].bonded[j], second
            if corner:
                break
    if not corner and shell.faces[4] + shell.faces[5] > 1:
        if 2 * shell.faces[4] + shell.faces[5] == 12:  # a sphere, by Euler's formula
            for k in range(shell.count):
                face[k] = shell.corners[k].site
            keep(search, face, shell.count, 10000 * shell.faces[4] + 100 * shell.faces[5] + shell.faces[6])
        return
    if not corner:
        corner, second = shell.corners, shell.corners[0].bonded[0]
    for k in range(rings.first_pass[row_of(corner.site)], rings.first_pass[row_of(corner.site) + 1]):
        entry = rings.passes[k]
        ring, size = rings.ring_of[entry], face_along(rings, entry, corner.site, second, face)
        if not size or (last and face[size - 1] != last) or search.work < 0:
            continue
        # A cage is grown only from its first face that is no hexagon.
        if size < 6 and (ring < seed or (
            ring == seed and rings.sites[rings.start[ring]] + corner.site - rings.sites[entry] <= seed_site
        )):
            continue
        search.work -= 1
        larger = shell[0]
        if add_face(&larger, face, size):
            grow(search, &larger, seed, seed_site)


cdef inline bint are_distinct(const Site* sites, int count) noexcept nogil:
    cdef int k, j
    cdef bint distinct = True
    for k in range(count):
        for j in range(k):
            distinct &= sites[j] != sites[k]
    return distinct


cdef inline bint is_hexagon(const Rings* rings, const Site* sites) noexcept nogil:
    cdef Site face[6]
    cdef int k
    for k in range(rings.first_pass[row_of(sites[0])], rings.first_pass[row_of(sites[0]) + 1]):
        if face_along(rings, rings.passes[k], sites[0], sites[1], face) == 6 and (
            face[2] == sites[2] and face[3] == sites[3] and face[4] == sites[4] and face[5] == sites[5]
        ):
            return True
    return False


cdef inline int caps_over(const Rings* rings, const Site* base, int parity, Site* caps) noexcept nogil:
    """Three hexagons that stand on alternate corners of a hexagon. Each cap is six sites: a corner's bonded
    one, the one that links it to the next corner's, and so on round.
    """
    cdef Site sides[3][MOST_CAPS][6]
    cdef int counts[3]
    cdef int side, k, a, b, c, count = 0
    cdef Site corner
    cdef Site* face
    for side in range(3):
        corner, counts[side] = base[2 * side + parity], 0
        for k in range(rings.first_pass[row_of(corner)], rings.first_pass[row_of(corner) + 1]):
            face = sides[side][counts[side]]
            if face_along(rings, rings.passes[k], corner, base[(2 * side + parity + 1) % 6], face) == 6:
                counts[side] += (
                    face[2] == base[(2 * side + parity + 2) % 6]
                    and face[5] != base[(2 * side + parity + 5) % 6]
                    and counts[side] < MOST_CAPS - 1
                )
        if not counts[side]:
            return 0
    for a in range(counts[0]):
        for b in range(counts[1]):
            for c in range(counts[2] if sides[0][a][3] == sides[1][b][5] else 0):
                if (sides[1][b][3] == sides[2][c][5] and sides[2][c][3] == sides[0][a][5]
                        and count < MOST_CAPS):
                    face = caps + 6 * count
                    face[0], face[1], face[2] = sides[0][a][5], sides[0][a][4], sides[1][b][5]
                    face[3], face[4], face[5] = sides[1][b][4], sides[2][c][5], sides[2][c][4]
                    count += 1
    return count


cdef inline void find_ice_cages(Search* search, const Site* base) noexcept nogil:
    """A cap whose links differ closes a hexagonal cage. Two with one link each, an apex, close a diamond."""
    cdef Site caps[2][6 * MOST_CAPS]
    cdef Site cage[14]
    cdef int counts[2]
    cdef int parity, k, j, place
    cdef const Site* cap
    cdef const Site* other
    cdef Site lowest
    for k in range(6):
        cage[k] = base[k]
    for parity in range(2):
        counts[parity] = caps_over(&search.rings, base, parity, caps[parity])
        for k in range(counts[parity]):
            cap = caps[parity] + 6 * k
            lowest = cap[0]
            for j in range(6):
                cage[6 + j], lowest = cap[j], min(lowest, cap[j])
            # Either end would find a hexagonal cage, so the one with the lowest site does.
            if lowest > base[0] and are_distinct(cage, 12) and is_hexagon(&search.rings, cap):
                keep(search, cage, 12, HEXAGONAL)
    for k in range(counts[0]):
        for j in range(counts[1]):
            cap, other = caps[0] + 6 * k, caps[1] + 6 * j
            if cap[1] == cap[3] == cap[5] and other[1] == other[3] == other[5]:
                for place in range(3):
                    cage[6 + place], cage[9 + place] = cap[2 * place], other[2 * place]
                cage[12], cage[13] = cap[1], other[1]
                if are_distinct(cage, 14):
                    keep(search, cage, 14, DOUBLE_DIAMOND)


def find_cages(
    const Site[::1] sites, const Py_ssize_t[::1] start, const int[::1] ring_of, const int[::1] first_pass,
    const Py_ssize_t[::1] passes, int first, int end, bint of_ice,
):
    """The sites of the cages found from some rings, and each cage's kind and size. None if too many."""
    cdef Search search = Search(
        Rings(&sites[0], &start[0], &ring_of[0], &first_pass[0], &passes[0]),
        Listed(NULL, 0, 0, False), Listed(NULL, 0, 0, False), 20 * MOST_WORK,
    )
    cdef Shell shell
    cdef int ring, size
    try:
        with nogil:
            for ring in range(first, end):
                size = start[ring + 1] - start[ring]
                if of_ice and size == 6:
                    find_ice_cages(&search, &sites[start[ring]])
                elif not of_ice and 3 < size < 6:
                    shell.count = shell.faces[4] = shell.faces[5] = shell.faces[6] = 0
                    add_face(&shell, &sites[start[ring]], size)
                    grow(&search, &shell, ring, sites[start[ring]])
                    if search.work < 0:
                        break
                    search.work += MOST_WORK
        return None if search.work < 0 else (as_array(&search.sites), as_array(&search.kinds).reshape(-1, 2))
    finally:
        free(search.sites.items)
        free(search.kinds.items)
