"""tileshade beside the driver's own graphics pipeline. Run `python -m benchmarks`."""
