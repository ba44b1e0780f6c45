"""`tileshade view`: a model and a shader, live in a browser."""
