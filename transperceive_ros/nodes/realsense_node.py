"""A RealSense in; colour, aligned depth and camera_info out, under realsense-ros's names."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.images import depth_to_millimetres
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.messages import encode, topics
from transperceive_ros.nodes.driver import DriverNode
from transperceive_ros.nodes.tf import Tf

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
        self._tf, self._placed = Tf(self), np.zeros((4, 4))
        self.read(self._connect, self._on_shot)

    def _place(self, link_from_colour: np.ndarray) -> None:
        """Through the frame that RealSense's description has, so that none has two parents."""
        link, optical = self.settings.camera.link_frame, self.settings.camera.frame_id
        if not link or np.array_equal(link_from_colour, self._placed):
            return
        self._placed, colour = link_from_colour, optical.replace("_optical", "")
        if colour in (link, optical):
            self._tf.send(Link(None, link, optical, link_from_colour @ poses.BODY_FROM_OPTICAL))
        else:
            self._tf.send(
                Link(None, link, colour, link_from_colour),
                Link(None, colour, optical, poses.BODY_FROM_OPTICAL),
            )

    def _on_shot(self, shot: Shot) -> None:
        camera = self.settings.camera
        if shot.link_from_colour is not None:
            self._place(shot.link_from_colour)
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
        if shot.stereo:
            messages[topics.STEREO_INFO] = partial(encode.stereo_info, header, shot.stereo)
        self.publish(topics.under(camera.namespace, dict(messages)))
        self.health.count_output()
