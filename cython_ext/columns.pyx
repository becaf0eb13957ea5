"""Finds lines in text, and turns columns of decimal numbers into an array."""
import numpy as np

from libc.math cimport NAN, isnan, pow
from libc.stdint cimport uint64_t
from libc.string cimport memchr

ctypedef const unsigned char* Cursor

# Powers of ten that a double holds exactly, so that up to 15 digits are rounded correctly.
cdef double[23] POWERS = [10.0 ** power for power in range(23)]
cdef uint64_t MOST_DIGITS = 10 ** 18


cdef inline bint is_blank(unsigned char c) noexcept nogil:
    return c == b" " or c == b"\t" or c == b"\r"


cdef inline bint is_digit(unsigned char c) noexcept nogil:
    return b"0" <= c <= b"9"


cdef inline Cursor after_blanks(Cursor at) noexcept nogil:
    while is_blank(at[0]):
        at += 1
    return at


cdef inline Cursor read_number(Cursor at, double* value) noexcept nogil:
    """Read a number as C or Fortran writes it. Any other word gives NaN."""
    cdef bint negative = at[0] == b"-", falling
    cdef uint64_t digits = 0
    cdef Py_ssize_t power = 0, exponent = 0
    at += negative or at[0] == b"+"
    cdef bint valid = is_digit(at[0]) or (at[0] == b"." and is_digit(at[1]))
    while is_digit(at[0]):
        if digits < MOST_DIGITS:
            digits = 10 * digits + (at[0] & 15)
        else:
            power += 1
        at += 1
    if at[0] == b".":
        at += 1
        while is_digit(at[0]):
            if digits < MOST_DIGITS:
                digits = 10 * digits + (at[0] & 15)
                power -= 1
            at += 1
    if at[0] > b" " and at[0] in b"eEdD":
        falling = at[1] == b"-"
        at += 1 + (falling or at[1] == b"+")
        valid &= is_digit(at[0])
        while is_digit(at[0]):
            exponent = min(10 * exponent + (at[0] & 15), 9999)
            at += 1
        power += -exponent if falling else exponent
    value[0] = digits / POWERS[-power] if -22 <= power <= 0 else digits * pow(10.0, power)
    if negative:
        value[0] = -value[0]
    if not valid or at[0] > b" ":
        value[0] = NAN
    return at


cdef inline Cursor read_word(Cursor at, double* value) noexcept nogil:
    """Pass a word, and give a hash of it."""
    cdef unsigned int code = 0
    while at[0] > b" ":
        code = 131 * code + at[0]
        at += 1
    value[0] = code
    return at


def read_columns(bytes text, const int[::1] slots, Py_ssize_t word, bint exact, double[:, ::1] table):
    """Fill a row of `table` from each line that is not blank, and return the number of rows filled.

    A line's field k goes to column slots[k], or nowhere if that is -1. Field `word` is hashed, not read as a
    number. Reading stops at a line that lacks a field or a number or, if `exact`, has fields to spare.
    """
    # A bytes object ends in a NUL, at which every loop stops.
    cdef Cursor at = text
    cdef Py_ssize_t row = 0, field
    cdef double value = 0
    with nogil:
        while row < table.shape[0]:
            while is_blank(at[0]) or at[0] == b"\n":
                at += 1
            for field in range(slots.shape[0]):
                if at[0] <= b" ":
                    value = NAN
                elif slots[field] < 0 or field == word:
                    at = after_blanks(read_word(at, &value))
                else:
                    at = after_blanks(read_number(at, &value))
                if isnan(value):
                    break
                if slots[field] >= 0:
                    table[row, slots[field]] = value
            if isnan(value) or (exact and at[0] > b" "):
                break
            while at[0] and at[0] != b"\n":
                at += 1
            row += 1
    return row


def skip_lines(bytes text, Py_ssize_t start, Py_ssize_t count):
    """Pass up to `count` whole lines that are not blank. Returns the new place, and the count left."""
    cdef Cursor first = text
    cdef Cursor at = first + start, end = first + len(text), line_end
    with nogil:
        while count and at < end:
            line_end = <Cursor> memchr(at, b"\n", end - at)
            if line_end == NULL:
                break
            count -= after_blanks(at) != line_end
            at = line_end + 1
    return at - first, count


def sorted_by_id(const double[:, ::1] table, Py_ssize_t column):
    """The rows in order of id, and where each came from; None unless the ids are 1 to N."""
    cdef Py_ssize_t count = table.shape[0], row, place, k
    cdef double[:, ::1] rows = np.empty((count, table.shape[1]))
    cdef int[::1] order = np.full(count, -1, np.intc)
    for row in range(count):
        if not 1 <= table[row, column] <= count:
            return None
        place = <Py_ssize_t> table[row, column] - 1
        if order[place] >= 0 or place + 1 != table[row, column]:
            return None
        order[place] = row
    for place in range(count):
        for k in range(table.shape[1]):
            rows[place, k] = table[order[place], k]
    return rows.base, order.base
