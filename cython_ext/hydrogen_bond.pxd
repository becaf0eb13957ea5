"""The angle that makes a hydrogen bond."""


cdef inline bint points_along(
    const double* bond, double x, double y, double z, double r2, double cosine
) noexcept nogil:
    """Whether an O–H bond points along (x, y, z), of squared length r2, to within the angle of `cosine`."""
    cdef double along = bond[0] * x + bond[1] * y + bond[2] * z
    return along * abs(along) > (
        cosine * abs(cosine) * r2 * (bond[0] * bond[0] + bond[1] * bond[1] + bond[2] * bond[2])
    )
