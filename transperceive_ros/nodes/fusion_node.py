"""Sensors and both networks in; obstacles, repaired depth and pictures out."""

from __future__ import annotations

import threading
import time
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from std_srvs.srv import SetBool

from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.inputs.mounting import given_optical_from_radar, is_radar_given
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame, Objects
from transperceive_ros.messages import markers, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.conversion import pixels
from transperceive_ros.nodes.feed import Feed
from transperceive_ros.nodes.map_keeper import MapKeeper
from transperceive_ros.nodes.worker import Worker

TF_PATIENCE_S = 3.0
ALIASES = {f"{costmap}/{x}": x for costmap, names in topics.FOR_COSTMAPS.items() for x in names}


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
        "map",
        "glassformer",
        "modest",
    )

    def load(self) -> dict[str, str]:
        # Here, so that the map outlasts a deactivation.
        self._locator = GlassLocator(self.settings, saved := map_file.load(self.settings))
        if self.settings.map.file and saved is None:
            self.get_logger().warning(f"There is no map at {self.settings.map.file} yet.")
        types = topics.FUSION | topics.MAPS | topics.PAUSED
        return types | {alias: types[topic] for alias, topic in ALIASES.items()}

    def publish(self, messages: outputs.Messages) -> None:
        made = {topic: cache(make) for topic, make in messages.items()}
        super().publish(made | {alias: made[x] for alias, x in ALIASES.items() if x in made})

    def start(self) -> None:
        self._lock = threading.Lock()
        self._first_frame_s: float | None = None
        self._sensed_ns, self._floor_is_known = -1, False
        self._radar_link: Link | None = None
        self._retune(self.settings)
        self.follow_settings(self._retune)
        MapKeeper(self, self._locator, self._lock)
        self.serve(SetBool, "glass/pause", lambda request: self._pause(request.data))
        objects = ("objects/instances", "objects/anchored") if self.settings.modest.enabled else ()
        self._depth: Worker[Result] = Worker(self, "depth", self._repair_depth, objects)
        self._feed = Feed(self, geometry=True)
        self._feed.follow("frame", self._on_frame, takes_radar=True)
        if self.settings.glassformer.enabled:
            self._feed.follow("mask", self._on_mask, lead=("glass/probability",))
        self._pause(False)

    def _retune(self, settings: Settings) -> None:
        with self._lock:
            self._locator.retune(settings)

    def _pause(self, paused: bool) -> str:
        self._feed.paused = paused
        self.publish({"glass/paused": lambda: {"data": paused}})
        return "Paused: no obstacles are published." if paused else "Running."

    def _on_frame(self, frame: Frame, _: object) -> None:
        if self.settings.radar.enabled:
            self._place_radar(frame)
        if not self.settings.glassformer.enabled:
            self._depth.add(frame.stamp_ns, self._sense(frame))
        elif self._remembers(frame):
            self._sense(frame)

    def _on_mask(self, frame: Frame, lead: list[Any] | None) -> None:
        probability = pixels(lead[0]) if lead else None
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
        if not self._floor_is_known and self.is_heard("markers"):
            self._feed.tf.send(markers.floor_link(result.frame, result.glass))
            self._floor_is_known = bool(result.glass and result.glass.scene.surfaces.floor_z_m)
        for note in result.notes(self.settings):
            self.health.report(note.severity, note.text)
        self.health.count_output()

    def _repair_depth(self, result: Result, lead: list[Any] | None) -> None:
        @cache
        def repaired() -> Result:
            objects = None
            if lead:
                objects = Objects(pixels(lead[0]), None, pixels(lead[1]))
            return complete(replace(result, objects=objects), self.settings)

        self.publish(outputs.depth(result.frame, repaired, self.settings))

    def _place_radar(self, frame: Frame) -> None:
        """A mount that the user gave goes into TF, unless the robot's description has one."""
        mount, sent = self.settings.mount, self._radar_link
        self._first_frame_s = self._first_frame_s or time.monotonic()
        if not is_radar_given(mount) or time.monotonic() - self._first_frame_s < TF_PATIENCE_S:
            return
        radar_frame = frame.radar.frame_id if frame.radar else self.settings.radar.frame_id
        link = Link(None, frame.frame_id, radar_frame, given_optical_from_radar(mount))
        changed = sent and not np.array_equal(sent.parent_from_child, link.parent_from_child)
        if changed or not (sent or self._feed.in_tf(link, frame.stamp_ns)):
            self._feed.tf.send(link)
            self._radar_link = link
