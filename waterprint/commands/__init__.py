"""The `waterprint` command: its entry point, shared options, and the commands of the core."""
