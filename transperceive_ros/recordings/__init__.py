"""Recordings in; bags and reports out."""
