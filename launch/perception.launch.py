"""The processing nodes, for sensors that are already running or for `ros2 bag play --clock`."""

import shutil
from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PACKAGE = "transperceive_ros"
PREFIX = Path(get_package_prefix(PACKAGE))
CONFIG = PREFIX / "share" / PACKAGE / "config"
ARGUMENTS = {
    "namespace": ("", "Namespace of all nodes and topics."),
    "params_file": ("", "Your parameter file. It need only hold what you change."),
    "use_sim_time": ("false", "Follow /clock."),
    "rviz": ("false", "Open RViz."),
    "glassformer": ("true", "Run GlassFormer, for panes."),
    "modest": ("true", "Run MODEST, for objects."),
    "radar": ("true", "Use a radar."),
    "one_process": ("false", "Run all nodes in one process, for less CPU and memory."),
    "camera_namespace": ("", "Where the camera's topics are, if not under camera/camera."),
}


def nodes(context: LaunchContext) -> list[Node]:
    def text(name: str) -> str:
        return LaunchConfiguration(name, default="").perform(context)

    def flag(name: str) -> bool:
        return IfCondition(LaunchConfiguration(name)).evaluate(context)

    files = [Path(text("params_file")).expanduser()] if text("params_file") else []
    if files and not files[0].is_file():
        raise FileNotFoundError(f"There is no params_file at {files[0]}.")
    overrides: dict[str, object] = {"use_sim_time": flag("use_sim_time")}
    overrides |= {f"{part}.enabled": flag(part) for part in ("radar", "glassformer", "modest")}
    if text("camera_namespace"):
        overrides["camera.namespace"] = text("camera_namespace")

    names = ["fusion_node", *text("source_nodes").split()]  # set by the other launch files
    stages = {"radar": "prior_node", "glassformer": "glassformer_node", "modest": "modest_node"}
    names += [name for argument, name in stages.items() if flag(argument)]
    programs = {"one_process": names} if flag("one_process") else {name: [] for name in names}
    actions = []
    for name, hosted in programs.items():
        own: dict[str, object] = {}
        if "replay_node" in (name, *hosted):
            own = {
                "bag": ParameterValue(text("bag"), value_type=str),
                "rate": float(text("rate")),
                "loop": flag("loop"),
                "listeners": len(names) - 1,
            }
        actions.append(
            Node(
                # colcon installs executables under lib, and pip under bin.
                executable=shutil.which(name, path=f"{PREFIX}/lib/{PACKAGE}:{PREFIX}/bin") or name,
                exec_name=name,
                arguments=hosted,
                namespace=text("namespace"),
                parameters=[*files, overrides | own],
                output="screen",
                respawn=True,
                respawn_delay=2.0,
            )
        )
    if flag("rviz"):
        rviz = ["-d", str(CONFIG / "transperceive.rviz")]
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=text("namespace"),
                arguments=rviz,
                parameters=[{"use_sim_time": flag("use_sim_time")}],
            )
        )
    return actions


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
