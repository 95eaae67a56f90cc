"""From what drivers deliver to frames: matching by time, transforms and mounts."""
