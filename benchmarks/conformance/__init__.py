"""Random scenes and state, drawn by tileshade and by the driver's own graphics pipeline."""
