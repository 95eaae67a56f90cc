"""What `transperceive doctor` checks."""
