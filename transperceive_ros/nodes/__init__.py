"""ROS 2 nodes, one a file. Only this package imports ROS."""
