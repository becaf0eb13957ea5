"""Real solid harmonics r^l Y_lm, orthonormal on the sphere, for several vectors at a time.

Each is a polynomial Q_lm(z, r²) times the real or imaginary part of (x + iy)^m, so nothing is divided by r.
Harmonic (l, m) has the place l² + l + m.
"""
from libc.math cimport M_PI, sqrt

from any_lanes cimport from_doubles, lanes, splat
from lanes cimport double4, load4, splat4, store4


cdef enum:
    HIGHEST_DEGREE = 20


cdef struct Harmonics:
    # Q_mm = first[m], and Q_lm = rise[m][l] z Q_(l-1)m - fall[m][l] r² Q_(l-2)m.
    int degree
    double first[HIGHEST_DEGREE + 1]
    double rise[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 2]
    double fall[HIGHEST_DEGREE + 1][HIGHEST_DEGREE + 2]


cdef inline void prepare_harmonics(Harmonics* table, int degree) noexcept nogil:
    cdef double first = sqrt(1 / (4 * M_PI))
    cdef int l, m
    table.degree = degree
    for m in range(degree + 1):
        if m:
            first *= sqrt((2 * m + 1.0) / (m if m == 1 else 2 * m))
        table.first[m] = first
        for l in range(m + 1, degree + 2):
            table.rise[m][l] = sqrt((4.0 * l * l - 1) / (l * l - m * m))
            table.fall[m][l] = table.rise[m][l] / table.rise[m][l - 1] if l > m + 1 else 0.0


cdef inline void solid_harmonics(
    const Harmonics* table, const double* xs, const double* ys, const double* zs, lanes* out, int stride
) noexcept nogil:
    """Write each harmonic of one vector in each lane, `stride` apart."""
    cdef lanes x = from_doubles(xs, out), y = from_doubles(ys, out), z = from_doubles(zs, out)
    cdef lanes r2 = x * x + y * y + z * z, real = splat(1.0, out), imaginary = splat(0.0, out)
    cdef lanes q, before, rise, fall
    cdef int l, m, degree = table.degree
    for m in range(degree + 1):
        q, before = splat(table.first[m], out), splat(0.0, out)
        for l in range(m, degree + 1):
            out[(l * l + l - m) * stride] = q * imaginary
            out[(l * l + l + m) * stride] = q * real  # last, for m = 0
            rise, fall = splat(table.rise[m][l + 1], out), splat(table.fall[m][l + 1], out)
            q, before = rise * z * q - fall * r2 * before, q
        real, imaginary = real * x - imaginary * y, real * y + imaginary * x


cdef inline void harmonic_gradients(
    const Harmonics* table, const double* xs, const double* ys, const double* zs,
    const double* weights, int stride, double* out,
) noexcept nogil:
    """The gradient of a weighted sum of harmonics, for four vectors: four x, then four y, then four z."""
    cdef double4 x = load4(xs), y = load4(ys), z = load4(zs), r2 = x * x + y * y + z * z
    cdef double4 zero = splat4(0.0), real = splat4(1.0), imaginary = zero
    cdef double4 real_gradient = zero, imaginary_gradient = zero  # of (x + iy)^m, along x
    cdef double4 along_x = zero, along_y = zero, along_z = zero, along_r2 = zero
    cdef double4 q, before, q_z, before_z, q_r2, before_r2, rise, fall, cosine, sine, mixed
    cdef int l, m
    for m in range(table.degree + 1):
        q = splat4(table.first[m])
        before = q_z = before_z = q_r2 = before_r2 = zero
        for l in range(m, table.degree + 1):
            cosine = load4(weights + (l * l + l + m) * stride)
            sine = load4(weights + (l * l + l - m) * stride)
            mixed = cosine * real + sine * imaginary
            along_x += q * (cosine * real_gradient + sine * imaginary_gradient)
            along_y += q * (sine * real_gradient - cosine * imaginary_gradient)
            along_z += q_z * mixed
            along_r2 += q_r2 * mixed
            rise, fall = splat4(table.rise[m][l + 1]), splat4(table.fall[m][l + 1])
            q_z, before_z = rise * (q + z * q_z) - fall * r2 * before_z, q_z
            q_r2, before_r2 = rise * z * q_r2 - fall * (before + r2 * before_r2), q_r2
            q, before = rise * z * q - fall * r2 * before, q
        real_gradient, imaginary_gradient = splat4(m + 1.0) * real, splat4(m + 1.0) * imaginary
        real, imaginary = real * x - imaginary * y, real * y + imaginary * x
    along_r2 += along_r2
    store4(out, along_x + along_r2 * x)
    store4(out + 4, along_y + along_r2 * y)
    store4(out + 8, along_z + along_r2 * z)
