"""Scenes, renderers and sensor models for training and benchmarks."""
