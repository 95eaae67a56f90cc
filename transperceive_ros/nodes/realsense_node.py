"""A RealSense in; colour, aligned depth and camera_info out, under realsense-ros's names."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.images import depth_to_millimetres
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.messages import encode, topics
from transperceive_ros.nodes.driver import DriverNode
from transperceive_ros.nodes.optional import Broadcaster

if TYPE_CHECKING:
    from transperceive_ros.sensors.realsense import Shot


class RealSenseNode(DriverNode):
    GROUPS = ("camera",)

    def load(self) -> dict[str, str]:
        # Imported here, so that a missing SDK is a diagnosis.
        from transperceive_ros.sensors import realsense

        self._connect = partial(realsense.stream, self.settings.camera)
        return topics.under(self.settings.camera.namespace, topics.CAMERA)

    def start(self) -> None:
        if self.settings.camera.link_frame:
            Broadcaster(self).send(
                Link(
                    None,
                    self.settings.camera.link_frame,
                    self.settings.camera.frame_id,
                    poses.BODY_FROM_OPTICAL,
                )
            )
        self.read(self._connect, self._on_shot)

    def _on_shot(self, shot: Shot) -> None:
        camera = self.settings.camera
        live = (
            shot.on_host_clock
            and not camera.recording
            and not self.get_parameter("use_sim_time").value
        )
        header = encode.header(
            shot.stamp_ns if live else self.ros_time_ns(shot.stamp_ns), camera.frame_id
        )
        info = partial(encode.camera_info, header, shot.camera)
        messages = {
            topics.COLOUR_INFO: info,
            topics.COLOUR: partial(encode.image, header, shot.colour),
        }
        if shot.depth_m is not None:
            messages |= {
                topics.ALIGNED_DEPTH_INFO: info,
                topics.ALIGNED_DEPTH: partial(
                    encode.image, header, depth_to_millimetres(shot.depth_m)
                ),
            }
        self.publish(topics.under(camera.namespace, dict(messages)))
        self.health.count_output()
