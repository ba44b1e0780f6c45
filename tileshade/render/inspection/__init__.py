"""Seeing inside a frame: captures, pixel histories, stepping through a shader, and diagnoses."""
