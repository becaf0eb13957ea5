"""The WATERPRINT action, and how it is built."""
