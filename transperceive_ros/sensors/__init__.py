"""Adapters for the Acconeer and RealSense SDKs."""
