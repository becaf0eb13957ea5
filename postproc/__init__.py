"""Analyses of a run: Information Imbalance and persistent homology."""
