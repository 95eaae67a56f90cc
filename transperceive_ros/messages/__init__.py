"""The content of ROS messages, shared by the nodes and by bags. Imports no ROS."""
