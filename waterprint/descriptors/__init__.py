"""Per-molecule descriptors: their contract, their registry, and the one evaluator."""
