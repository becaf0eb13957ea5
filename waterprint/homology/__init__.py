"""Persistent homology of the water oxygens, in the Rips and the alpha complex."""
