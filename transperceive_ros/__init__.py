"""Glass perception for robots: masks, repaired depth and obstacles."""
