"""`tileshade selftest`: a device against answers that NumPy works out."""
