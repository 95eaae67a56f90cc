"""PyTorch definitions of the networks."""
