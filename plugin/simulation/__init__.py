"""`waterprint simulate`, which runs the inputs in a child LAMMPS."""
