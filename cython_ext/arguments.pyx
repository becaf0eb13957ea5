"""Reads the named arguments that a host passes through plugin/native/bridge.h."""
import os

import numpy as np

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int64_t


cdef struct Field:
    const char* name
    char* data
    int64_t count  # -1 for a single value
    char kind
    char size


cdef dict DTYPES = {(ord(kind), size): np.dtype(f"{kind}{size}") for kind in "if" for size in (4, 8)}
cdef object from_buffer = np.frombuffer


cdef object value_of(Field field):
    if field.kind == b"s":
        return os.fsdecode(field.data[:field.count])
    cdef Py_ssize_t size = abs(field.count) * field.size
    memory = PyMemoryView_FromMemory(field.data, size, PyBUF_WRITE) if size else bytearray()
    array = from_buffer(memory, DTYPES[field.kind, field.size])
    return array.item() if field.count < 0 else array


def read_arguments(size_t address, int count):
    """Text, numbers, and arrays that share the host's memory and must not outlive the call."""
    return {field.name.decode(): value_of(field) for field in (<Field*> address)[:count]}
