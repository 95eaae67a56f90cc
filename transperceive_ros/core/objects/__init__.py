"""Transparent objects: found in one image, anchored to what they stand on, and tracked in 3D."""
