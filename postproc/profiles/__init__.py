"""The density and descriptors against the depth, or the distance to a solute."""
