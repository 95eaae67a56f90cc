"""The lasting glass map's topics and services."""

from __future__ import annotations

import threading
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from std_srvs.srv import Trigger

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.outputs import planning
from transperceive_ros.core.outputs.grids import Grid
from transperceive_ros.core.outputs.lanes import with_lanes
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.nodes.base import LATCHED, StageNode
from transperceive_ros.nodes.subscriptions import CHECK_S, listen
from transperceive_ros.nodes.worker import Worker

DISCOVERY_S = 5.0
CELLS_A_SECOND = 2e6  # a costmap inflates all of a map anew, so a large one goes out less often


class MapKeeper:
    """`lock` guards the locator."""

    def __init__(self, node: StageNode, locator: GlassLocator, lock: threading.Lock) -> None:
        self._node, self._locator, self._lock = node, locator, lock
        self._base: Grid | None = None
        self._news: deque[Grid] = deque(maxlen=1)
        self._shown: dict[str, Grid] = {}
        self._due_s, self._started_s = 0.0, time.monotonic()
        listen(node, node.settings.map.base_topic, topics.GRID, self._on_base, LATCHED)
        node.serve(Trigger, "glass/save_map", self._save)
        node.serve(Trigger, "glass/forget_map", self._forget)
        # In a thread, since a large map would hold up the sensors' messages.
        worker: Worker[bool] = Worker(node, "map", self._publish)
        node.repeat_while_active(CHECK_S, lambda: worker.add(time.monotonic_ns(), True))

    def _on_base(self, message: Any) -> None:
        self._news.append(decode.grid(message))
        self._due_s = 0.0

    def _publish(self, *_: object) -> None:
        node = self._node
        if time.monotonic() < self._due_s:
            return
        with self._lock:
            chart = self._locator.chart()
        margin_m, radius_m = node.settings.panes.memory_radius_m, node.settings.map.robot_radius_m
        drawn = {"glass/map": chart.grid(margin_m)}
        if self._news:
            plain = self._news.pop()
            self._base = with_lanes(plain) if node.settings.radar.enabled else plain
        if base := self._base:
            drawn["glass/merged_map"] = planning.merged(base, chart, radius_m)
        elif not self._expects_base():
            drawn["glass/merged_map"] = chart.blank(margin_m).with_glass(
                chart.obstacles, chart.position, radius_m
            )
        now_ns = node.get_clock().now().nanoseconds
        for topic, grid in drawn.items():
            if not _same(grid, self._shown.get(topic)):
                self._shown[topic] = grid
                node.publish({topic: partial(encode.grid, now_ns, grid)})
        self._due_s = time.monotonic() + max(x.cells.size for x in drawn.values()) / CELLS_A_SECOND

    def _expects_base(self) -> bool:
        """If the robot has a map, a planner must not take the glass alone for it."""
        topic = self._node.resolve_topic_name(self._node.settings.map.base_topic)
        early = time.monotonic() - self._started_s < DISCOVERY_S
        return early or bool(self._node.count_publishers(topic))

    def _save(self, _: Any) -> str:
        if not (name := self._node.settings.map.file):
            raise UserError("There is no file to save to: set map.file, which you can do now.")
        with self._lock:
            saved, chart = self._locator.saved(), self._locator.chart()
        if chart.position is None and not saved.walls:
            raise UserError("There is no map to save: it takes depth and odometry.")
        path = Path(name).expanduser().resolve()
        map_file.save(path, saved, chart.grid(map_file.MARGIN_M))
        return f"Saved {len(chart.edges)} panes in the frame '{saved.frame_id}' to {path}."

    def _forget(self, _: Any) -> str:
        with self._lock:
            self._locator.forget()
        self._due_s = 0.0
        return "All glass is forgotten. No file was changed."


def _same(grid: Grid, other: Grid | None) -> bool:
    return other is not None and all(map(np.array_equal, vars(grid).values(), vars(other).values()))
