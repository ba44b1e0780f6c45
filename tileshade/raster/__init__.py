"""The tile rasterizer. `rasterizer.py` runs the stages in order, and each stage is a file of DSL kernels."""
