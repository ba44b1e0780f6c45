"""Baking: what lies and what falls on an object, in the space of its second set of UVs."""
