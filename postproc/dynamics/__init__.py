"""How fast water moves, turns, and changes its bonds and its state."""
