"""`fix waterprint`, and how it is built and loaded."""
