"""What one frame shows: echoes, surfaces and planes, and whether its sensors work."""
