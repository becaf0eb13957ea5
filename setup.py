"""Builds each file of cython_ext/ into a module of waterprint._kernels.

WATERPRINT_BUILD=checked turns bounds checks on; WATERPRINT_BUILD=portable leaves the AVX code out.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

MODE = os.environ.get("WATERPRINT_BUILD", "release")

# No -march=native, since clusters build on one processor and run on another, and no -ffast-math,
# since NaN has a meaning. The -fno flags only let loops with sqrt, a comparison or an int index vectorise.
FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv", "-Wno-psabi"]
# GCC 12 can misalign a local array of an AVX function that calls nothing. This gives each one a call.
FLAGS += ["-fstack-protector-strong"]
# SOAP's sums stay in registers only if their loops unroll in full, which is past GCC's usual limit.
OWN_FLAGS = {"soap": ["--param=max-completely-peeled-insns=1200"]}

extensions = [
    Extension(
        f"waterprint._kernels.{source.stem}",
        [str(source)],
        include_dirs=["cython_ext"],
        depends=[str(header) for header in Path("cython_ext").glob("*.h")],
        define_macros=[("WATERPRINT_PORTABLE", "1")] if MODE == "portable" else [],
        extra_compile_args=FLAGS + OWN_FLAGS.get(source.stem, []),
    )
    for source in sorted(Path("cython_ext").glob("*.pyx"))
]

if __name__ == "__main__":  # Cython's worker processes may import this file again
    setup(
        ext_modules=cythonize(
            extensions,
            nthreads=os.cpu_count() or 0,
            include_path=["cython_ext"],
            build_dir=f"build/cython-{MODE}",
            compiler_directives={
                "language_level": 3,
                "boundscheck": MODE == "checked",
                "initializedcheck": MODE == "checked",
                "wraparound": False,
                "cdivision": True,
                "auto_pickle": False,
            },
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
