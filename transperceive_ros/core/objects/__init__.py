"""Transparent objects, anchored to what they stand on."""
