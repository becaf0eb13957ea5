"""cn's switching function of s = r / radius, which ends at s = 2.

With t = s⁴, (1 − s¹²)/(1 − s²⁸) is (1 + t + t²)/(1 + t + … + t⁶), which has no pole at s = 1.
"""
from lanes cimport double4, less4, select4, splat4


cdef inline double4 switched(double4 s2, double4* derivative) noexcept nogil:
    """The value at each s². Any `derivative` gets the derivative with respect to s, over 4s."""
    cdef double4 one = splat4(1.0), t = s2 * s2, top = one + t + t * t, cube = t * t * t, rise
    cdef double4 share = select4(less4(s2, splat4(4.0)), one / (top + cube * (top + cube)), splat4(0.0))
    if derivative:
        rise = one + t * (splat4(2.0) + t * splat4(3.0))
        rise += cube * (splat4(4.0) + t * (splat4(5.0) + t * splat4(6.0)))
        derivative[0] = (one + t + t - top * share * rise) * (share * s2)
    return top * share
