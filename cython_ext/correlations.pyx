"""Sums over time origins and molecules, at chosen lags.

Molecules come in tiles of LANES, as [frame][component][molecule]. `stays` gives, for each frame and molecule,
how many frames from this one on may be paired with it: 0 if it is no origin.
"""
import numpy as np

from lanes cimport vectorised

cdef enum:
    WIDTH = 16

LANES = WIDTH

cpdef enum Term:
    SQUARED_GAP  # Σ (a − b)² over the components
    PRODUCT  # a · b
    LEGENDRE  # P₂(a · b)
    MATCHES  # of the codes in a, how many are in b; negative codes are empty


cdef inline void add_origins(
    Term term, int components, const float* series, const int* stays, int origins, int lag,
    double* total, double* count,
) noexcept nogil:
    cdef float sums[WIDTH]
    cdef int counts[WIDTH]
    cdef float value, gap
    cdef const float* a
    cdef const float* b
    cdef int origin, lane, k, j, code, found, known
    for lane in range(WIDTH):
        sums[lane] = counts[lane] = 0
    for origin in range(origins):
        a = series + <Py_ssize_t> origin * components * WIDTH
        b = a + <Py_ssize_t> lag * components * WIDTH
        if term == MATCHES:
            for k in range(components):
                for lane in range(WIDTH):
                    code, found = (<const int*> a)[k * WIDTH + lane], 0
                    known = (code >= 0) & (stays[origin * WIDTH + lane] > lag)
                    for j in range(components):
                        found |= code == (<const int*> b)[j * WIDTH + lane]
                    sums[lane] += known & found
                    counts[lane] += known
            continue
        for lane in range(WIDTH):
            value = 0
            for k in range(components):
                gap = a[k * WIDTH + lane] - b[k * WIDTH + lane]
                value += gap * gap if term == SQUARED_GAP else a[k * WIDTH + lane] * b[k * WIDTH + lane]
            if term == LEGENDRE:
                value = <float> 1.5 * value * value - <float> 0.5
            known = (value == value) & (stays[origin * WIDTH + lane] > lag)
            sums[lane] += value if known else <float> 0
            counts[lane] += known
    for lane in range(WIDTH):
        total[0] += sums[lane]
        count[0] += counts[lane]


cdef vectorised add_blocks(
    Term term, const float[:, :, ::1] series, const int[:, ::1] stays, const int[::1] lags,
    const int[::1] edges, double[:, :, ::1] out,
) noexcept nogil:
    cdef int components = series.shape[1], block, first, place, lag, origins
    cdef const float* own
    cdef const int* since
    cdef double* total
    cdef double* count
    for block in range(edges.shape[0] - 1):
        # Few origins at a time, which stay in the cache and lose no digits in single precision.
        for first in range(edges[block], edges[block + 1], 64):
            own, since = &series[first, 0, 0], &stays[first, 0]
            for place in range(lags.shape[0]):
                lag, total, count = lags[place], &out[0, block, place], &out[1, block, place]
                origins = min(64, edges[block + 1] - first, series.shape[0] - lag - first)
                # Each usual case is spelled out, so that its loops unroll.
                if origins <= 0:
                    break
                elif term == SQUARED_GAP and components == 1:
                    add_origins(SQUARED_GAP, 1, own, since, origins, lag, total, count)
                elif term == LEGENDRE and components == 3:
                    add_origins(LEGENDRE, 3, own, since, origins, lag, total, count)
                elif term == PRODUCT and components == 3:
                    add_origins(PRODUCT, 3, own, since, origins, lag, total, count)
                elif term == PRODUCT and components == 1:
                    add_origins(PRODUCT, 1, own, since, origins, lag, total, count)
                elif term == MATCHES and components == 3:
                    add_origins(MATCHES, 3, own, since, origins, lag, total, count)
                elif term == MATCHES and components == 4:
                    add_origins(MATCHES, 4, own, since, origins, lag, total, count)
                else:
                    add_origins(term, components, own, since, origins, lag, total, count)


def lagged_sums(
    Term term, const float[:, :, ::1] series, const int[:, ::1] stays, const int[::1] lags,
    const int[::1] edges,
):
    """[sum, count][block of origins][lag], skipping NaN. Codes come as the bits of floats."""
    cdef double[:, :, ::1] out = np.zeros((2, edges.shape[0] - 1, lags.shape[0]))
    assert series.shape[2] == stays.shape[1] == WIDTH and series.shape[0] == stays.shape[0]
    with nogil:
        add_blocks(term, series, stays, lags, edges, out)
    return out.base


def run_lengths(const int[:, :, ::1] codes):
    """For each code, in how many frames in a row its molecule has it, from this one on. 0 for none."""
    cdef int[:, :, ::1] lengths = np.empty_like(codes)
    cdef Py_ssize_t frame, k, j, lane, last = codes.shape[0] - 1
    cdef int* own
    with nogil:
        for frame in range(last, -1, -1):
            for k in range(codes.shape[1]):
                own = &lengths[frame, k, 0]
                for lane in range(WIDTH):
                    own[lane] = 1
                for j in range(codes.shape[1] if frame < last else 0):
                    for lane in range(WIDTH):
                        own[lane] += lengths[frame + 1, j, lane] * (
                            codes[frame + 1, j, lane] == codes[frame, k, lane]
                        )
                for lane in range(WIDTH):
                    own[lane] *= codes[frame, k, lane] >= 0
    return lengths.base


def survivors(
    const int[:, :, ::1] lengths, const int[:, ::1] stays, const int[::1] lags, const int[::1] edges
):
    """As `lagged_sums`: how many runs outlast each lag, among those whose molecule does."""
    cdef int longest = lags[lags.shape[0] - 1] + 1, block, frame, k, lane, length
    cdef int[::1] outlasted = np.searchsorted(lags, np.arange(longest + 1)).astype(np.intc)
    cdef double[:, :, ::1] ends = np.zeros((2, edges.shape[0] - 1, lags.shape[0] + 1))
    with nogil:
        for block in range(edges.shape[0] - 1):
            for frame in range(edges[block], edges[block + 1]):
                for k in range(lengths.shape[1]):
                    for lane in range(WIDTH):
                        if lengths[frame, k, lane]:
                            length = min(stays[frame, lane], longest)
                            ends[1, block, outlasted[length]] += 1
                            ends[0, block, outlasted[min(lengths[frame, k, lane], length)]] += 1
    return np.flip(np.flip(ends.base[:, :, 1:], 2).cumsum(2), 2)
