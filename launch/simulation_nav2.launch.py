"""Whichever Nav2 is installed, for the simulated robot, with our glass parameters as shipped."""

from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

CONFIG = Path(get_package_share_directory("transperceive_ros")) / "config"
SERVERS = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "collision_monitor": "nav2_collision_monitor",
    "bt_navigator": "nav2_bt_navigator",
}


def merged(base: Any, ours: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(ours, dict)):
        return ours
    return base | {name: merged(base.get(name), value) for name, value in ours.items()}


def servers(context: LaunchContext) -> list[Node]:
    namespace = LaunchConfiguration("namespace").perform(context).strip("/")
    text = (CONFIG / "nav2_simulation.yaml").read_text("utf-8")
    values = yaml.safe_load(text.replace("<robot_namespace>", f"/{namespace}".rstrip("/")))
    if IfCondition(LaunchConfiguration("glass")).evaluate(context):
        values = merged(values, yaml.safe_load((CONFIG / "nav2_jazzy.yaml").read_bytes()))
    # Under its namespace, as nav2_bringup puts it. It stays beside this launch's log.
    file = Path(launch_config.log_dir) / "nav2.yaml"
    file.write_text(yaml.safe_dump({namespace: values} if namespace else values))

    def node(package: str, name: str, own: dict[str, object]) -> Node:
        # The collision monitor has the last word on cmd_vel.
        steers = name in ("controller_server", "behavior_server")
        return Node(
            package=package,
            executable=name,
            namespace=namespace,
            parameters=[file, {"use_sim_time": True} | own],
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")]
            + [("cmd_vel", "cmd_vel_nav")] * steers,
            output="screen",
        )

    manage = {"autostart": True, "node_names": list(SERVERS), "bond_timeout": 0.0}
    manager = node("nav2_lifecycle_manager", "lifecycle_manager", manage)
    return [*(node(package, name, {}) for name, package in SERVERS.items()), manager]


def generate_launch_description() -> LaunchDescription:
    about = "Use nav2_jazzy.yaml. Without it the robot has only its lidar, and hits the glass."
    return LaunchDescription(
        [
            DeclareLaunchArgument("namespace", default_value=""),
            DeclareLaunchArgument("glass", default_value="true", description=about),
            OpaqueFunction(function=servers),
        ]
    )
