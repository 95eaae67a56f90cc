"""The names and types of our topics."""

from posixpath import join
from typing import TypeVar

T = TypeVar("T")

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, CLOUD = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/PointCloud2"
ODOMETRY, TF = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"
TF_KINDS = (TF, "tf/msg/tfMessage")  # early ROS 1 bags have the second
GRID, SCAN = "nav_msgs/msg/OccupancyGrid", "sensor_msgs/msg/LaserScan"
MARKERS, CLOCK = "visualization_msgs/msg/MarkerArray", "rosgraph_msgs/msg/Clock"
DETECTIONS = "vision_msgs/msg/Detection3DArray"

# Under `camera.namespace`, named as in realsense-ros.
COLOUR, COLOUR_INFO = "color/image_raw", "color/camera_info"
ALIGNED_DEPTH, ALIGNED_DEPTH_INFO = (
    "aligned_depth_to_color/image_raw",
    "aligned_depth_to_color/camera_info",
)
STEREO_INFO = "infra2/camera_info"
CAMERA = {
    COLOUR: IMAGE,
    COLOUR_INFO: CAMERA_INFO,
    ALIGNED_DEPTH: IMAGE,
    ALIGNED_DEPTH_INFO: CAMERA_INFO,
    STEREO_INFO: CAMERA_INFO,
}

RADAR = {"radar/range_profile": CLOUD, "radar/range": "sensor_msgs/msg/Range"}
PRIOR = {"glass/prior": IMAGE, "glass/graded_prior": IMAGE}
GLASSFORMER = {"glass/mask": IMAGE, "glass/probability": IMAGE}
MODEST = {
    **{f"objects/{name}": IMAGE for name in ("mask", "instances", "depth", "anchored")},
    "objects/detections": DETECTIONS,
    "objects/markers": MARKERS,
}
FUSION = {
    "glass/obstacles": CLOUD,
    "glass/suspected": CLOUD,
    "glass/free": CLOUD,
    "glass/scan": SCAN,
    "glass/local_map": GRID,
    "markers": MARKERS,
    "depth/image": IMAGE,
    "depth/camera_info": CAMERA_INFO,
    "depth/points": CLOUD,
    "overlay": IMAGE,
}
MAPS = {"glass/map": GRID, "glass/merged_map": GRID}
PAUSED = {"glass/paused": "std_msgs/msg/Bool"}
# Up to Jazzy, a costmap looks for a relative topic in its own namespace, and an absolute one
# suits one robot only. So these go out under the costmap's name as well.
FOR_COSTMAPS = {
    "local_costmap": ("glass/local_map", "glass/obstacles"),
    "global_costmap": ("glass/merged_map", "glass/obstacles", "glass/free"),
}
LATCHED = ("map", *MAPS, *PAUSED, "global_costmap/glass/merged_map")
DIAGNOSTICS = {"/diagnostics": "diagnostic_msgs/msg/DiagnosticArray"}
OUTPUTS = RADAR | PRIOR | GLASSFORMER | MODEST | FUSION | MAPS | DIAGNOSTICS


def under(namespace: str, by_topic: dict[str, T]) -> dict[str, T]:
    return {join(namespace, topic): value for topic, value in by_topic.items()}
