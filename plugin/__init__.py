"""The LAMMPS fix and the PLUMED action, and how they are built and loaded."""
