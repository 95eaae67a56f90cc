"""Poses, the camera model, and depth registered to colour."""
