"""Unpacks the positions of an XTC frame.

Positions are whole numbers on a grid. An atom is stored in full, and may be followed by a run of atoms
stored as small steps. Each triple is one number in a mixed radix.
"""
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    uint64_t reverse_bytes "__builtin_bswap64"(uint64_t) nogil

cdef enum:
    FEWEST_BITS = 9
    MOST_BITS = 72
    SPARE_BYTES = 128  # more than one atom and its run can read

# The radix of a step of so many bits: the cube root of their range, but for three slips the format keeps.
cdef uint64_t[MOST_BITS + 1] RADIX = [
    {37: 5060, 57: 524287, 69: 8388607}.get(bits, int(2 ** (bits / 3.0) + 1e-6))
    for bits in list(range(MOST_BITS + 1))
]


cdef struct Bits:
    const unsigned char* data
    uint64_t place


cdef inline uint64_t take(Bits* bits, int count) noexcept nogil:
    """The next 1 to 56 bits."""
    cdef uint64_t window
    memcpy(&window, bits.data + (bits.place >> 3), 8)
    window = reverse_bytes(window) << (bits.place & 7)
    bits.place += count
    return window >> (64 - count)


cdef inline uint64_t take_number(Bits* bits, int count) noexcept nogil:
    """A number of 1 to 56 bits, stored from its lowest byte up; the highest may be short."""
    cdef int whole = (count - 1) & ~7
    cdef uint64_t stored = take(bits, count), highest = stored & ((1 << (count - whole)) - 1)
    return reverse_bytes((stored ^ highest) << (64 - count)) | highest << whole


cdef inline void take_triple(Bits* bits, int count, const uint64_t* radix, int64_t* triple) noexcept nogil:
    cdef uint64_t number, high
    if count <= 56:
        number = take_number(bits, count)
        triple[2], number = number % radix[2], number // radix[2]
    else:  # long division, as the number may not fit 64 bits
        number = take_number(bits, 32)
        high = take_number(bits, count - 32)
        number |= high % radix[2] << 32
        triple[2], number = number % radix[2], (high // radix[2] << 32) + number // radix[2]
    triple[1], triple[0] = number % radix[1], number // radix[1]


def unpack(bytes packed, low, high, int step_bits, double spacing, double[:, ::1] positions):
    """Fill `positions`, and return whether the data held exactly that many.

    `low` and `high` are the corners of the grid, and `step_bits` the size of the first steps.
    """
    cdef bytes padded = packed + bytes(SPARE_BYTES)
    cdef Bits bits = Bits(padded, 0)
    cdef uint64_t end = 8 * len(packed)
    sizes = [last - first + 1 for first, last in zip(low, high)]
    if min(sizes) < 1:
        return False
    cdef int64_t[3] corner = low
    cdef uint64_t[3] radix = sizes
    cdef int[3] axis_bits = [size.bit_length() for size in sizes]
    # A grid too wide for one number has each axis stored by itself.
    cdef int full_bits = (sizes[0] * sizes[1] * sizes[2]).bit_length() if max(sizes) < 1 << 24 else 0

    cdef int64_t[3] point, step
    cdef uint64_t[3] step_radix
    cdef Py_ssize_t atom = 0, count = positions.shape[0]
    cdef int run = 0, change, code, axis, k
    with nogil:
        while atom < count and bits.place < end and FEWEST_BITS <= step_bits <= MOST_BITS:
            if full_bits:
                take_triple(&bits, full_bits, radix, point)
            else:
                for axis in range(3):
                    point[axis] = take(&bits, axis_bits[axis])
            change = 0
            if take(&bits, 1):
                code = take(&bits, 5)
                run, change = code // 3, code % 3 - 1
            if atom + run >= count:
                break
            # The atom stored in full changes places with the first of its run.
            for axis in range(3):
                point[axis] += corner[axis]
                positions[atom + (run > 0), axis] = point[axis] * spacing
                step_radix[axis] = RADIX[step_bits]
            for k in range(run):
                take_triple(&bits, step_bits, step_radix, step)
                for axis in range(3):
                    point[axis] += step[axis] - <int64_t> (step_radix[axis] // 2)
                    positions[atom + k + (k > 0), axis] = point[axis] * spacing
            atom += run + 1
            step_bits += change
    return atom == count and bits.place <= end < bits.place + 8
