"""Frames, cells and elements, and finding the water among the atoms."""
