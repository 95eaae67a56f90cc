"""Sensors and both networks in; obstacles, repaired depth and pictures out."""

from __future__ import annotations

import threading
import time
from collections.abc import Container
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
from transperceive_ros.core.types import NS, Frame, Objects
from transperceive_ros.messages import markers, outputs, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.conversion import pixels
from transperceive_ros.nodes.feed import MEMO, Feed
from transperceive_ros.nodes.map_keeper import MapKeeper
from transperceive_ros.nodes.worker import Worker

TF_PATIENCE_S = 3.0
FREE, OBJECTS = "glass/free", ("objects/instances", "objects/anchored")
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
        "inference",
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
        # Without odometry the map holds one frame, so radar and masks cannot share one.
        self._radar_alone = GlassLocator(self.settings)
        self._masked: KnownGlass | None = None
        self._retune(self.settings)
        self.follow_settings(self._retune)
        MapKeeper(self, self._locator, self._lock)
        self.serve(SetBool, "glass/pause", lambda request: self._pause(request.data))
        objects = OBJECTS if self.settings.modest.enabled else ()
        masks = ("glass/probability",) if self.settings.glassformer.enabled else ()
        self._depth: Worker[Result] = Worker(self, "depth", self._repair_depth, masks and objects)
        self._feed = Feed(self, geometry=True)
        self._feed.follow("frame", self._on_frame, paced=True, takes_radar=True)
        if masks:
            self._feed.follow("mask", self._on_mask, masks)
        elif objects:
            self._feed.follow("objects", self._on_objects, objects)
        self._pause(False)

    def _retune(self, settings: Settings) -> None:
        with self._lock:
            self._locator.retune(settings)
            self._radar_alone.retune(settings)

    def _pause(self, paused: bool) -> str:
        self._feed.paused = paused
        self.publish({"glass/paused": lambda: {"data": paused}})
        return "Paused: no obstacles are published." if paused else "Running."

    def _on_frame(self, frame: Frame, _: object) -> None:
        if self.settings.radar.enabled:
            self._place_radar(frame)
        if not self.settings.glassformer.enabled:
            result = self._sense(frame)
            if not self.settings.modest.enabled:
                self._depth.add(frame.stamp_ns, result)
        elif self._remembers(frame):
            self._sense(frame)
        elif frame.radar is not None:
            self._sense_without_odometry(frame)

    def _on_mask(self, frame: Frame, lead: list[Any] | None) -> None:
        probability = pixels(lead[0]) if lead else None
        result, scene = Result(frame, probability=probability), analyse(frame, self.settings, MEMO)
        with self._lock:
            if not self._remembers(frame):  # then a mask can join no frame but its own
                self._masked = self._locator.update(scene, probability) if scene else None
                result = replace(result, glass=self._masked)
                overtaken = self._is_recent(self._sensed_ns - frame.stamp_ns - 1)
                self._publish(result, {FREE} if overtaken else topics.FUSION.keys())
            elif scene is not None:
                result = replace(result, glass=self._locator.see(scene, probability))
                self._publish_again(self._locator.newest())
        self._depth.add(frame.stamp_ns, result)

    def _on_objects(self, frame: Frame, lead: list[Any] | None) -> None:
        scene = analyse(frame, self.settings, MEMO)
        with self._lock:
            glass = self._locator.see(scene, None) if scene else None
        self._repair_depth(Result(frame, glass=glass), lead)

    def _remembers(self, frame: Frame) -> bool:
        return frame.odom_from_optical is not None or self._locator.sensors.has_odometry

    def _sense(self, frame: Frame) -> Result:
        scene = analyse(frame, self.settings, MEMO)
        with self._lock:
            result = Result(frame, glass=self._locator.sense(scene) if scene else None)
            self._publish(result)
        return result

    def _sense_without_odometry(self, frame: Frame) -> None:
        if (scene := analyse(frame, self.settings, MEMO)) is None:
            return
        with self._lock:
            if (glass := self._radar_alone.sense(scene)).blind:  # the mask may yet make up for it
                return
            if self._masked and self._is_recent(frame.stamp_ns - self._masked.scene.frame.stamp_ns):
                glass = glass.joined(self._masked)
            self._publish(Result(frame, glass=glass), topics.FUSION.keys() - {FREE})

    def _is_recent(self, age_ns: int) -> bool:
        return 0 <= age_ns < self.settings.timing.timeout_s * NS

    def _publish_again(self, glass: KnownGlass | None) -> None:
        if glass is not None and glass.scene.frame.stamp_ns == self._sensed_ns:
            self._publish(Result(glass.scene.frame, glass=glass))

    def _publish(self, result: Result, wanted: Container[str] = topics.FUSION) -> None:
        if "glass/obstacles" in wanted:
            self._sensed_ns = result.frame.stamp_ns
        messages = outputs.panes(result, self.settings)
        self.publish({topic: make for topic, make in messages.items() if topic in wanted})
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
