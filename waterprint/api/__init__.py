"""The public functions. They convert other programs' objects and load files, for the layers below."""
