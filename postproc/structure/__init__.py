"""Radial distribution functions, the structure factor, and the angles between oxygens."""
