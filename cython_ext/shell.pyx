"""The descriptors of a water's first shells of oxygens, from one search for each centre."""
from libc.math cimport M_PI, NAN, cos, sqrt

from hydrogen_bond cimport points_along
from lanes cimport double4, load4, splat4, sum4, vectorised
from search cimport (
    Cells, Found, cells_of, end_search, keep_within, position_of, scan, start_search, widen_to_nearest,
)
from gradient cimport Gradient, add_radial, begin_centre, gradient_of
from switching cimport switched

# Å. Takes in the fifth neighbour in both liquid and ice, so the search seldom has to widen.
cdef double FIRST_REACH = 4.6


cdef struct Job:
    # An output is NULL where it is not wanted.
    double* q_tet
    double* s_k
    double* lsi
    double* d5
    double* cn
    double* n_hb
    double* zeta
    Gradient* s_k_gradient
    Gradient* d5_gradient
    double lsi_cutoff
    double cn_radius
    double bond_length
    double bond_cosine
    const int* hydrogen_start
    const double* hydrogen_vectors


cdef inline double tetrahedral_order(const Found* near) noexcept nogil:
    cdef double total = 0, cosine
    cdef int i, j
    if near.count < 4:
        return NAN
    for i in range(3):
        for j in range(i + 1, 4):
            cosine = near.x[i] * near.x[j] + near.y[i] * near.y[j] + near.z[i] * near.z[j]
            cosine /= sqrt(near.r2[i] * near.r2[j])
            total += (cosine + 1.0 / 3) * (cosine + 1.0 / 3)
    return 1 - 3.0 / 8 * total


cdef inline double translational_order(const Found* near, int centre, Gradient* gradient) noexcept nogil:
    cdef double r[4]
    cdef double mean = 0, spread = 0, derivative
    cdef int k
    if near.count < 4:
        return NAN
    for k in range(4):
        r[k] = sqrt(near.r2[k])
        mean += r[k] / 4
    for k in range(4):
        spread += (r[k] - mean) * (r[k] - mean)
    if gradient:
        for k in range(4):
            derivative = (spread / (4 * mean) - (r[k] - mean)) / (6 * mean * mean)
            add_radial(gradient, centre, near.index[k], near.x[k], near.y[k], near.z[k], derivative / r[k])
    return 1 - spread / (12 * mean * mean)


cdef inline double local_structure_index(const Found* near, double cutoff) noexcept nogil:
    cdef int inside = 0, k
    cdef double mean_gap, variance = 0, previous, r
    while inside < near.count and near.r2[inside] < cutoff * cutoff:
        inside += 1
    if inside == 0 or inside == near.count:
        return NAN
    previous = sqrt(near.r2[0])
    mean_gap = (sqrt(near.r2[inside]) - previous) / inside
    for k in range(1, inside + 1):
        r = sqrt(near.r2[k])
        variance += (r - previous - mean_gap) * (r - previous - mean_gap)
        previous = r
    return variance / inside


cdef inline double fifth_distance(const Found* near, int centre, Gradient* gradient) noexcept nogil:
    if near.count < 5:
        return NAN
    cdef double r = sqrt(near.r2[4])
    if gradient:
        add_radial(gradient, centre, near.index[4], near.x[4], near.y[4], near.z[4], 1 / r)
    return r


cdef inline double coordination(const Found* scanned, double radius) noexcept nogil:
    cdef double4 total = splat4(0.0), scale = splat4(1 / (radius * radius))
    cdef int k
    for k in range(0, scanned.count, 4):
        total += switched(load4(scanned.r2 + k) * scale, NULL)
    return sum4(total) - 1  # the centre itself


cdef inline int donated(const Job* job, int donor, double x, double y, double z, double r2) noexcept nogil:
    """How many of a water's hydrogens point along (x, y, z) to within the bond angle."""
    cdef int k, bonds = 0
    for k in range(job.hydrogen_start[donor], job.hydrogen_start[donor + 1]):
        bonds += points_along(job.hydrogen_vectors + 3 * <Py_ssize_t> k, x, y, z, r2, job.bond_cosine)
    return bonds


cdef inline void hydrogen_bonds(const Job* job, const Found* near, int centre, Py_ssize_t row) noexcept nogil:
    cdef double farthest_bonded = NAN, nearest_free = NAN
    cdef int k = 0, total = 0, bonds
    while k < near.count and near.r2[k] < job.bond_length * job.bond_length:
        bonds = donated(job, centre, near.x[k], near.y[k], near.z[k], near.r2[k])
        bonds += donated(job, near.index[k], -near.x[k], -near.y[k], -near.z[k], near.r2[k])
        total += bonds
        if job.zeta:
            if bonds:
                farthest_bonded = near.r2[k]
            elif nearest_free != nearest_free:
                nearest_free = near.r2[k]
        k += 1
    if job.n_hb:
        job.n_hb[row] = total
    if job.zeta:
        if nearest_free != nearest_free and k < near.count:
            nearest_free = near.r2[k]
        job.zeta[row] = sqrt(nearest_free) - sqrt(farthest_bonded)


cdef vectorised describe_centres(
    const Cells* cells, const int[::1] centres, const Job* job, Found* found
) noexcept nogil:
    cdef bint bonding = job.n_hb or job.zeta
    cdef bint ordering = bonding or job.q_tet or job.s_k or job.lsi or job.d5
    cdef double inner = max(job.lsi_cutoff if job.lsi else 0.0, job.bond_length if bonding else 0.0)
    cdef double reach = max(FIRST_REACH, inner + 0.5)
    cdef double point[3]
    cdef Py_ssize_t row
    cdef int centre
    for row in range(centres.shape[0]):
        centre = centres[row]
        position_of(cells, centre, point)
        scan(cells, point, max(reach, 2 * job.cn_radius) if job.cn else reach, found)
        if job.cn:
            job.cn[row] = coordination(found, job.cn_radius)
        keep_within(found, reach, centre)
        if ordering:
            widen_to_nearest(cells, centre, reach, 5, inner, found)
        if found.trouble:
            return
        if job.q_tet:
            job.q_tet[row] = tetrahedral_order(found)
        if job.s_k:
            begin_centre(job.s_k_gradient, row)
            job.s_k[row] = translational_order(found, centre, job.s_k_gradient)
        if job.lsi:
            job.lsi[row] = local_structure_index(found, job.lsi_cutoff)
        if job.d5:
            begin_centre(job.d5_gradient, row)
            job.d5[row] = fifth_distance(found, centre, job.d5_gradient)
        if bonding:
            hydrogen_bonds(job, found, centre, row)


cdef double* output(dict values, str name) except? NULL:
    cdef double[::1] array = values.get(name)
    return NULL if array is None or array.shape[0] == 0 else &array[0]


def describe_shells(grid, const int[::1] centres, dict values, dict gradients, settings, hydrogens):
    """Fill each named array of `values` for the centres, and add to the accumulators in `gradients`."""
    cdef const Cells* cells = cells_of(grid)
    cdef const int[::1] start
    cdef const double[:, ::1] vectors
    cdef Job job
    job.q_tet, job.s_k, job.lsi = output(values, "q_tet"), output(values, "s_k"), output(values, "lsi")
    job.d5, job.cn = output(values, "d5"), output(values, "cn")
    job.n_hb, job.zeta = output(values, "n_hb"), output(values, "zeta")
    job.s_k_gradient = gradient_of(gradients.get("s_k"))
    job.d5_gradient = gradient_of(gradients.get("d5"))
    job.lsi_cutoff, job.cn_radius = settings.lsi_cutoff, settings.cn_radius
    job.bond_length, job.bond_cosine = settings.hb_length, cos(settings.hb_angle * M_PI / 180)
    if job.n_hb or job.zeta:
        start, vectors = hydrogens.start, hydrogens.vectors
        job.hydrogen_start = &start[0]
        job.hydrogen_vectors = &vectors[0, 0] if vectors.shape[0] else NULL
    cdef Found found = start_search()
    with nogil:
        describe_centres(cells, centres, &job, &found)
    end_search(&found)
