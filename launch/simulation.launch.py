"""A simulated robot in a glass-walled office, with the processing nodes and, if asked, Nav2."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetLaunchConfiguration,
)
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

ARGUMENTS = {
    "seed": ("0", "Chooses the office's finishes and glass."),
    "dark": ("false", "Switch the lights off."),
    "localise": ("true", "Publish the floor plan and the true pose on it. Off for AMCL or SLAM."),
    "nav2": ("false", "Start Nav2, so that the robot takes goals."),
    "use_sim_time": ("true", "Follow /clock."),
}


def included(name: str, **options: object) -> IncludeLaunchDescription:
    source = PythonLaunchDescriptionSource(str(Path(__file__).with_name(f"{name}.launch.py")))
    return IncludeLaunchDescription(source, **options)


def fixed_frame(context: LaunchContext) -> list[SetLaunchConfiguration]:
    localised = IfCondition(LaunchConfiguration("localise")).evaluate(context)
    return [SetLaunchConfiguration("rviz_frame", "map" if localised else "odom")]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in ARGUMENTS.items()
    ]
    return LaunchDescription(
        [
            *arguments,
            SetLaunchConfiguration("source_nodes", "simulator_node"),
            SetLaunchConfiguration("off_by_default", "modest"),  # the office has no glassware
            OpaqueFunction(function=fixed_frame),
            included("perception"),
            included("simulation_nav2", condition=IfCondition(LaunchConfiguration("nav2"))),
        ]
    )
