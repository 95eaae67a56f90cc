"""The method, in NumPy and OpenCV. Nothing here imports ROS, torch or a sibling package."""
