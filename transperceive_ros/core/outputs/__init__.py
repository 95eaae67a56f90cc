"""What consumers take: obstacles, free rays, repaired depth and pictures."""
