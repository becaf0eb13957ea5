"""The means and distributions of descriptors, for one run or several side by side."""
