"""Trains models that class molecules, among them those that ship with the package."""
