"""The processing nodes, fed from anything that `transperceive run` reads."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, SetLaunchConfiguration
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_launch_description() -> LaunchDescription:
    perception = PythonLaunchDescriptionSource(
        str(Path(__file__).with_name("perception.launch.py"))
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "bag", description="A bag, a RealSense recording or a folder of frames."
            ),
            DeclareLaunchArgument(
                "rate", default_value="1.0", description="Multiple of real time."
            ),
            DeclareLaunchArgument(
                "loop", default_value="false", description="Start again at the end."
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="true", description="Follow /clock."
            ),
            SetLaunchConfiguration("source_nodes", "replay_node"),
            IncludeLaunchDescription(perception),
        ]
    )
