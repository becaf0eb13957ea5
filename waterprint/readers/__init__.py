"""Reads trajectories."""
