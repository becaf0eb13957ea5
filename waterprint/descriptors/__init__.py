"""Per-molecule descriptors: their table, their settings and their computation."""
