"""Compiled from cython_ext/."""
