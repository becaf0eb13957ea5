"""LAMMPS and PLUMED inputs, to copy or to run with `waterprint simulate`."""
