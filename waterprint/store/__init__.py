"""The H5MD file of a run."""
