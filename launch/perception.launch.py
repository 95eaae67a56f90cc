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

from transperceive_ros.core import parameter_file
from transperceive_ros.core.settings import PARAMETERS

PACKAGE = "transperceive_ros"
PREFIX = Path(get_package_prefix(PACKAGE))
CONFIG = PREFIX / "share" / PACKAGE / "config"
ARGUMENTS = {
    "namespace": ("", "Namespace of all nodes and topics."),
    "params_file": ("", "Your parameter file. It need only hold what you change."),
    "use_sim_time": ("false", "Follow /clock."),
    "rviz": ("false", "Open RViz."),
    "glassformer": ("", "Run GlassFormer, for panes. Unless given, params_file decides."),
    "modest": ("", "Run MODEST, for objects. Likewise."),
    "radar": ("", "Use a radar. Likewise."),
    "one_process": ("true", "Run all nodes in one process. Apart, they take more CPU and memory."),
    "camera_namespace": ("", "Which camera to use, where there are several."),
    "glass_map": ("", "A glass.yaml to load, and to save to."),
}
STAGES = {"radar": "prior_node", "glassformer": "glassformer_node", "modest": "modest_node"}


def nodes(context: LaunchContext) -> list[Node]:
    def text(name: str) -> str:
        return LaunchConfiguration(name, default="").perform(context)

    def flag(name: str) -> bool:
        return IfCondition(LaunchConfiguration(name)).evaluate(context)

    files = [Path(text("params_file")).expanduser()] if text("params_file") else []
    if files and not files[0].is_file():
        raise FileNotFoundError(f"There is no params_file at {files[0]}.")
    overrides: dict[str, object] = {"use_sim_time": flag("use_sim_time")}
    for argument, name in (("camera_namespace", "camera.namespace"), ("glass_map", "map.file")):
        overrides |= (
            {name: ParameterValue(text(argument), value_type=str)} if text(argument) else {}
        )

    in_file = dict(parameter_file.entries_of(files[0])) if files else {}
    # The other launch files add their sources, and say what they can do without.
    names = ["fusion_node", *text("source_nodes").split()]
    for part, stage in STAGES.items():
        name, usual = f"{part}.enabled", part not in text("off_by_default").split()
        overrides[name] = (
            flag(part) if text(part) else PARAMETERS[name].checked(in_file.get(name, usual))
        )
        names += [stage] if overrides[name] else []
    names = [name for name in names if name != "radar_node" or overrides["radar.enabled"]]
    programs: dict[str, list[str]] = {name: [] for name in names}
    if flag("one_process"):  # the simulator would hold up the others, so it stays apart
        apart = {name: [] for name in names if name == "simulator_node"}
        programs = apart | {"one_process": [name for name in names if name not in apart]}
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
        if name == "simulator_node":
            own = {"seed": int(text("seed")), "dark": flag("dark"), "localise": flag("localise")}
            own["use_sim_time"] = False  # it is the clock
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
        rviz += ["-f", text("rviz_frame")] if text("rviz_frame") else []
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=text("namespace"),
                arguments=rviz,
                remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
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
