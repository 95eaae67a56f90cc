"""Sensors and both networks in; obstacles, repaired depth and pictures out."""

from __future__ import annotations

import time
from functools import cache
from typing import Any

from transperceive_ros.core.glass.fusion import BLIND, GlassLocator
from transperceive_ros.core.inputs.frames import (
    CAMERA_MOUNT_ASSUMED,
    NO_ODOMETRY,
    RADAR_MOUNT_ASSUMED,
)
from transperceive_ros.core.inputs.mounting import given_optical_from_radar
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.types import Frame, Objects
from transperceive_ros.messages import decode, encode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.optional import Broadcaster
from transperceive_ros.nodes.worker import Worker

ASSUMPTIONS = (NO_ODOMETRY, RADAR_MOUNT_ASSUMED, CAMERA_MOUNT_ASSUMED)  # said, but no faults
TF_PATIENCE_S = 3.0


class FusionNode(StageNode):
    GROUPS = (
        "radar",
        "camera",
        "mount",
        "echoes",
        "depth",
        "timing",
        "panes",
        "glassformer",
        "modest",
    )

    def load(self) -> dict[str, str]:
        return topics.FUSION

    def start(self) -> None:
        self._locator, self._tf = GlassLocator(self.settings), Broadcaster(self)
        self._first_frame_s: float | None = None
        # Two threads, so that obstacles never wait for the slower network.
        objects = ("objects/instances", "objects/anchored") if self.settings.modest.enabled else ()
        self._depth: Worker[Result] = Worker(self, "depth", self._repair_depth, objects)
        probability = ("glass/probability",) if self.settings.glassformer.enabled else ()
        self._feed = Feed(self, self._locate_glass, probability, geometry=True)

    def _locate_glass(self, frame: Frame, lead: list[Any] | None) -> None:
        probability = decode.pixels(lead[0]) if lead else None
        result = Result(
            frame, probability=probability, glass=self._locator.update(frame, probability)
        )
        self.publish(outputs.panes(result, self.settings))
        self._depth.add(frame.stamp_ns, result)
        for note in result.notes:
            self.health.report(self._level(note), note)
        self.health.count_output()
        if self.settings.radar.enabled:
            self._place_radar(frame)

    def _level(self, note: str) -> int:
        if note == BLIND:  # an arm's set-up switches off all that could find a pane
            seeks_panes = self.settings.radar.enabled or self.settings.glassformer.enabled
            return encode.ERROR if seeks_panes else encode.OK
        return encode.OK if note.startswith(ASSUMPTIONS) else encode.WARN

    def _repair_depth(self, result: Result, lead: list[Any] | None) -> None:
        @cache
        def repaired() -> Result:
            objects = None
            if lead:
                objects = Objects(decode.pixels(lead[0]), None, decode.pixels(lead[1]))
            return complete(
                result.frame, None, result.probability, objects, result.glass, self.settings
            )

        self.publish(outputs.depth(result.frame, repaired, self.settings))

    def _place_radar(self, frame: Frame) -> None:
        """RViz needs the radar in TF. If the robot's description does not put it there, we do."""
        self._first_frame_s = self._first_frame_s or time.monotonic()
        radar_frame = frame.radar.frame_id if frame.radar else self.settings.radar.frame_id
        if time.monotonic() - self._first_frame_s > TF_PATIENCE_S and not self._feed.in_tf(
            frame.frame_id, radar_frame, frame.stamp_ns
        ):
            self._tf.send(
                Link(
                    None, frame.frame_id, radar_frame, given_optical_from_radar(self.settings.mount)
                )
            )
