"""Reads stored trajectories, and the objects of ASE and MDAnalysis, into frames."""
