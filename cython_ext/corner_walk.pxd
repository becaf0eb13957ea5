"""The volume of an ordinary Voronoi cell, by walking along its edges from corner to corner.

Each step asks all neighbours at once, in single precision, whose bisector the edge meets first. The corner is
then placed in double precision, and accepted only if every other bisector passes clear of it. So the walk is
exact or gives up, as it does in a perfect lattice.
"""
from libc.math cimport fabs

from any_lanes cimport narrowed8, splat_floats8
from search cimport Found
from singles cimport (
    bits8, bits_of, bits_of8, float8, floats_of8, largest8, less8, load_bits8, max8, splat8, sum8,
)

cdef enum:
    SITE_NUMBERS = 256  # one takes the last eight bits of a float
    MOST_EIGHTS = 32
    MOST_CORNERS = 120


cdef struct Vector:
    double x
    double y
    double z


cdef struct Corner:
    Vector place
    int sites[4]  # anticlockwise, and then the first again


cdef struct Walk:
    # The neighbours, by eights. The bisector of site p is p · x = level.
    float8 x[MOST_EIGHTS]
    float8 y[MOST_EIGHTS]
    float8 z[MOST_EIGHTS]
    float8 level[MOST_EIGHTS]
    float8 nearness[MOST_EIGHTS]  # 1 / (level − p · x), at the present point
    int eights
    Corner corners[MOST_CORNERS]
    int count
    unsigned char corner_at[SITE_NUMBERS][SITE_NUMBERS]  # from 1, for two sites in a row; else 0


cdef inline Vector site_of(const Found* found, int site) noexcept nogil:
    return Vector(found.x[site], found.y[site], found.z[site])


cdef inline Vector cross(Vector a, Vector b) noexcept nogil:
    return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


cdef inline double dot(Vector a, Vector b) noexcept nogil:
    return a.x * b.x + a.y * b.y + a.z * b.z


cdef inline float8 along(const Walk* walk, int k, Vector v, float8 start) noexcept nogil:
    start += walk.x[k] * splat_floats8(<float> v.x)
    start += walk.y[k] * splat_floats8(<float> v.y)
    return start + walk.z[k] * splat_floats8(<float> v.z)


cdef inline int stand_at(Walk* walk, Vector point) noexcept nogil:
    """Returns how many bisectors touch the point or cut it off."""
    cdef bits8 margin = splat8(bits_of(5e-5))  # Å², several times the rounding
    cdef bits8 touching = splat8(0), gap
    cdef int k
    for k in range(walk.eights):
        gap = bits_of8(along(walk, k, Vector(-point.x, -point.y, -point.z), walk.level[k]))
        touching -= less8(gap, margin)
        walk.nearness[k] = splat_floats8(<float> 1) / floats_of8(max8(gap, margin))
    return sum8(touching)


cdef inline int first_met(const Walk* walk, Vector heading) noexcept nogil:
    """The site whose bisector comes next from the present point, or -1. Parallel ones do not count."""
    cdef float8 bias = splat_floats8(<float> (-1e-5 * (fabs(heading.x) + fabs(heading.y) + fabs(heading.z))))
    cdef int[8] first = [0, 1, 2, 3, 4, 5, 6, 7]
    cdef bits8 sites = load_bits8(first), best = splat8(-1), rate
    cdef int k, most
    for k in range(walk.eights):
        rate = bits_of8(along(walk, k, heading, bias) * walk.nearness[k])
        best = max8(best, rate & splat8(-SITE_NUMBERS) | sites)
        sites += splat8(8)
    most = largest8(best)
    return most & (SITE_NUMBERS - 1) if most >= 0 else -1


cdef inline Vector advanced(const Found* found, Vector point, Vector heading, int site) noexcept nogil:
    cdef Vector p = site_of(found, site)
    cdef double length = (found.r2[site] / 2 - dot(p, point)) / dot(p, heading)
    return Vector(point.x + length * heading.x, point.y + length * heading.y, point.z + length * heading.z)


cdef inline void add_corner(Walk* walk, Vector place, int a, int b, int c) noexcept nogil:
    cdef Corner* corner = walk.corners + walk.count
    corner.place = place
    corner.sites[0], corner.sites[1], corner.sites[2], corner.sites[3] = a, b, c, a
    walk.count += 1
    walk.corner_at[a][b] = walk.corner_at[b][c] = walk.corner_at[c][a] = walk.count


cdef inline bint find_first_corner(Walk* walk, const Found* found) noexcept nogil:
    """Go to a face, in that to an edge, and along that to its end."""
    cdef Vector point = Vector(0, 0, 0), heading = Vector(0.8, 0.5, 0.3), other = Vector(0.31, -0.83, 0.47)
    cdef int sites[3]
    cdef int k
    for k in range(3):
        stand_at(walk, point)
        sites[k] = first_met(walk, heading)
        if sites[k] < 0:
            return False
        point = advanced(found, point, heading, sites[k])
        heading = cross(site_of(found, sites[0]), site_of(found, sites[k]) if k else other)
    add_corner(walk, point, sites[0], sites[1], sites[2])
    return True


cdef inline bint find_corners(Walk* walk, const Found* found) noexcept nogil:
    cdef const Corner* corner = walk.corners
    cdef Vector heading
    cdef int k, a, b, site
    if not find_first_corner(walk, found):
        return False
    while corner < walk.corners + walk.count:
        if stand_at(walk, corner.place) != 3 or walk.count + 3 > MOST_CORNERS:
            return False
        for k in range(3):
            a, b = corner.sites[k + 1], corner.sites[k]
            if not walk.corner_at[a][b]:
                heading = cross(site_of(found, a), site_of(found, b))
                site = first_met(walk, heading)
                if site < 0:
                    return False
                add_corner(walk, advanced(found, corner.place, heading, site), a, b, site)
        corner += 1
    return True


cdef inline double walked_volume(Walk* walk, Found* found, double* farthest2) noexcept nogil:
    """The volume that the found neighbours enclose, and its farthest corner's squared distance; or else 0.

    `walk.corner_at` must hold zeros, and is left so.
    """
    cdef const Corner* corner
    cdef Vector other
    cdef double total = 0
    cdef int j, k
    if found.count > 8 * MOST_EIGHTS:
        return 0
    for k in range(found.count, found.count + 8):
        found.x[k] = found.y[k] = found.z[k] = 0
        found.r2[k] = 1
    walk.eights, walk.count, farthest2[0] = (found.count + 7) // 8, 0, 0
    for k in range(walk.eights):
        walk.x[k], walk.y[k] = narrowed8(found.x + 8 * k), narrowed8(found.y + 8 * k)
        walk.z[k] = narrowed8(found.z + 8 * k)
        walk.level[k] = narrowed8(found.r2 + 8 * k) * splat_floats8(<float> 0.5)
    cdef bint is_closed = find_corners(walk, found)
    # A sum of tetrahedra, each spanned by the centre, an edge and the foot of a face.
    for j in range(walk.count if is_closed else 0):
        corner = walk.corners + j
        farthest2[0] = max(farthest2[0], dot(corner.place, corner.place))
        for k in range(3):
            other = walk.corners[walk.corner_at[corner.sites[k + 1]][corner.sites[k]] - 1].place
            total += dot(site_of(found, corner.sites[k]), cross(corner.place, other))
    for j in range(walk.count):
        for k in range(3):
            walk.corner_at[walk.corners[j].sites[k]][walk.corners[j].sites[k + 1]] = 0
    return fabs(total) / 12
