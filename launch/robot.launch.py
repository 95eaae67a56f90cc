"""The drivers and the processing nodes."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetLaunchConfiguration,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration


def drivers(context: LaunchContext) -> list[SetLaunchConfiguration]:
    camera = LaunchConfiguration("camera").perform(context) == "realsense"
    return [
        SetLaunchConfiguration(
            "source_nodes", " ".join(["radar_node"] + ["realsense_node"] * camera)
        )
    ]


def generate_launch_description() -> LaunchDescription:
    about = "Our driver, or one that is already running, of any RGB-D camera."
    perception = PythonLaunchDescriptionSource(
        str(Path(__file__).with_name("perception.launch.py"))
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "camera",
                default_value="realsense",
                choices=["realsense", "external"],
                description=about,
            ),
            OpaqueFunction(function=drivers),
            IncludeLaunchDescription(perception),
        ]
    )
