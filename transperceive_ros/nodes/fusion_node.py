"""Sensors and both networks in; obstacles, repaired depth and pictures out."""

from __future__ import annotations

import threading
import time
from dataclasses import replace
from functools import cache
from typing import Any

from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.inputs.mounting import given_optical_from_radar
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.types import Frame, Objects
from transperceive_ros.messages import decode, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.optional import Broadcaster
from transperceive_ros.nodes.worker import Worker

TF_PATIENCE_S = 3.0


class FusionNode(StageNode):
    """A thread each for sensors, masks and repair, so that obstacles wait for no network."""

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
        self._locator, self._lock = GlassLocator(self.settings), threading.Lock()
        self._tf = Broadcaster(self)
        self._first_frame_s: float | None = None
        self._sensed_ns = -1
        objects = ("objects/instances", "objects/anchored") if self.settings.modest.enabled else ()
        self._depth: Worker[Result] = Worker(self, "depth", self._repair_depth, objects)
        self._feed = Feed(self, geometry=True)
        self._feed.follow("frame", self._on_frame, takes_radar=True)
        if self.settings.glassformer.enabled:
            self._feed.follow("mask", self._on_mask, lead=("glass/probability",))

    def _on_frame(self, frame: Frame, _: object) -> None:
        if self.settings.radar.enabled:
            self._place_radar(frame)
        if not self.settings.glassformer.enabled:
            self._depth.add(frame.stamp_ns, self._sense(frame))
        elif self._remembers(frame):
            self._sense(frame)

    def _on_mask(self, frame: Frame, lead: list[Any] | None) -> None:
        probability = decode.pixels(lead[0]) if lead else None
        result, scene = Result(frame, probability=probability), analyse(frame, self.settings)
        with self._lock:
            if not self._remembers(frame):  # then a mask can join no frame but its own
                if scene is not None:
                    result = replace(result, glass=self._locator.update(scene, probability))
                self._publish(result)
            elif scene is not None:
                result = replace(result, glass=self._locator.see(scene, probability))
                self._publish_again(self._locator.newest())
        self._depth.add(frame.stamp_ns, result)

    def _remembers(self, frame: Frame) -> bool:
        return frame.odom_from_optical is not None or self._locator.sensors.has_odometry

    def _sense(self, frame: Frame) -> Result:
        scene = analyse(frame, self.settings)
        with self._lock:
            result = Result(frame, glass=self._locator.sense(scene) if scene else None)
            self._publish(result)
        return result

    def _publish_again(self, glass: KnownGlass | None) -> None:
        if glass is not None and glass.scene.frame.stamp_ns == self._sensed_ns:
            self._publish(Result(glass.scene.frame, glass=glass))

    def _publish(self, result: Result) -> None:
        self._sensed_ns = result.frame.stamp_ns
        self.publish(outputs.panes(result, self.settings))
        for note in result.notes(self.settings):
            self.health.report(note.severity, note.text)
        self.health.count_output()

    def _repair_depth(self, result: Result, lead: list[Any] | None) -> None:
        @cache
        def repaired() -> Result:
            objects = None
            if lead:
                objects = Objects(decode.pixels(lead[0]), None, decode.pixels(lead[1]))
            return complete(replace(result, objects=objects), self.settings)

        self.publish(outputs.depth(result.frame, repaired, self.settings))

    def _place_radar(self, frame: Frame) -> None:
        """RViz needs the radar in TF. If the robot's description does not put it there, we do."""
        self._first_frame_s = self._first_frame_s or time.monotonic()
        radar_frame = frame.radar.frame_id if frame.radar else self.settings.radar.frame_id
        if time.monotonic() - self._first_frame_s > TF_PATIENCE_S and not self._feed.in_tf(
            frame.frame_id, radar_frame, frame.stamp_ns
        ):
            mount = given_optical_from_radar(self.settings.mount)
            self._tf.send(Link(None, frame.frame_id, radar_frame, mount))
