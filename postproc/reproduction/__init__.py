"""Redoes both papers from an empty folder, by running Waterprint's own commands."""
