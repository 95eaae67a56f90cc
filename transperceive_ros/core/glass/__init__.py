"""The glass map, and the evidence that goes into it."""
