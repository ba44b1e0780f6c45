"""Pixels on the host: colour encodings, mip chains and image files. Any layer may use them."""
