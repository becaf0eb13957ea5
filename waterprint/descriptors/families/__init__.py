"""The built-in descriptors. The registry finds every one that a file of this folder declares."""
