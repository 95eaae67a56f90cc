"""A robot's straight path at 0.5 m/s, and the scene around it as time passes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import Bay, Builder
from transperceive_ros.simulation.scene import Panel, Scatterer, Scene

SPEED_M_S = 0.5
ROBOT_RADIUS_M = 0.25
DOOR_SLIDE_S = 0.8


@dataclass(frozen=True)
class Walker:
    panels: list[Panel]
    scatterer: Scatterer
    start: np.ndarray
    velocity: np.ndarray

    def position(self, time_s: float) -> np.ndarray:
        return self.start + time_s * self.velocity


class Drive:
    """A straight path towards `aim_m` on the partition, from `start_m` to `end_m` before it."""

    def __init__(
        self,
        rng: np.random.Generator,
        assets: Assets,
        kind: str,
        incidence_deg: float,
        start_m: float,
        end_m: float,
    ) -> None:
        self.kind, self.incidence_deg = str(kind), float(incidence_deg)
        self.start_m, self.end_m = start_m, end_m
        self._rng = rng
        self.dark = bool(rng.random() < 0.35)
        self.framed = False
        self.aim_m = 0.0
        self.standoff_m = 0.0  # of a path that runs along the partition
        self.opening: Bay | None = None  # an open door between panes
        self.watched_s = 0.0  # how long the drive goes on after its door has opened
        self.open_s: float | None = None  # when the door has slid fully open
        self.walkers: list[Walker] = []
        self._door: list[Panel] = []
        self._yaw_deg = incidence_deg * rng.choice([-1, 1])
        self.base_from_camera = poses.from_rpy(
            (0, 0, rng.uniform(0.3, 0.9)), (0, rng.uniform(-2, 6), 0)
        )
        viewpoint = self.world_from_base(0.5 * (start_m - end_m) / SPEED_M_S)[:3, 3]
        self.builder = Builder(rng, assets, rng.uniform(5, 8), viewpoint)

    @property
    def duration_s(self) -> float:
        return (self.open_s or (self.start_m - self.end_m) / SPEED_M_S) + self.watched_s

    def remaining_m(self, time_s: float) -> float:
        return max(self.start_m - SPEED_M_S * time_s, self.end_m)

    def world_from_base(self, time_s: float) -> np.ndarray:
        aim = poses.from_rpy((-self.standoff_m, self.aim_m, 0), (0, 0, self._yaw_deg))
        aim[:3, 3] -= self.remaining_m(time_s) * aim[:3, 0]
        return aim

    def scene(self, time_s: float) -> Scene:
        scene = self.builder.scene
        for walker in self.walkers:
            place = walker.position(time_s)
            body = replace(walker.scatterer, position=walker.scatterer.position + place)
            scene = scene.joined([panel.shifted(place) for panel in walker.panels], [body])
        if self.open_s is not None:
            share = np.clip(1 - (self.open_s - time_s) / DOOR_SLIDE_S, 0, 1)
            scene = scene.joined(
                [panel.shifted(share * self._door[0].across) for panel in self._door], []
            )
        return scene

    def aim_within(self, bay: Bay, margin_m: float) -> None:
        """A robot only heads for what looks like a gap that it fits."""
        slack_m = max((bay.end_m - bay.start_m) / 2 - margin_m, 0)
        self.aim_m = self._rng.uniform(-slack_m, slack_m)

    def add_pole_or_furniture(self) -> None:
        """Beside the path: near enough to echo, and not in the way."""
        rng, pole = self._rng, self._rng.random() < 0.6
        aside_m = rng.choice([-1, 1]) * (rng.uniform(0.5, 1.5) + (0 if pole else 0.55))
        x_m, y_m, _ = poses.apply(
            self.world_from_base(0), np.array([rng.uniform(1, self.start_m + 2), aside_m, 0])
        )
        if abs(x_m) > 0.5:
            (self.builder.pole if pole else self.builder.furniture)(x_m, y_m)

    def add_walker(self) -> None:
        """Someone who crosses well ahead, or comes by alongside."""
        rng, side = self._rng, self._rng.choice([-1, 1])
        if rng.random() < 0.5:
            when_s = rng.uniform(0, 1.5)
            velocity = np.array([0, side * rng.uniform(0.8, 1.4), 0])
            start = np.array([SPEED_M_S * when_s + rng.uniform(1.4, 1.9), 0, 0]) - when_s * velocity
        else:
            start, velocity = (
                np.array([rng.uniform(1, 2.5), side * rng.uniform(0.65, 1.2), 0]),
                np.array([-rng.uniform(0, 1), 0, 0]),
            )
        pose = self.world_from_base(0)
        self.walkers.append(
            Walker(*self.builder.person(), poses.apply(pose, start), pose[:3, :3] @ velocity)
        )

    def add_bystander(self) -> None:
        """Someone who stands at the partition, before or behind it, and clear of the path."""
        rng, yaw_rad = self._rng, np.radians(self._yaw_deg)
        x_m, aside_m = rng.choice([-1, -1, 1]) * rng.uniform(0.22, 0.4), rng.uniform(0.6, 1.1)
        y_m = self.aim_m + x_m * np.tan(yaw_rad) + rng.choice([-1, 1]) * aside_m / np.cos(yaw_rad)
        self.walkers.append(Walker(*self.builder.person(), np.array([x_m, y_m, 0]), np.zeros(3)))

    def slide_open(self, bay: Bay, watched_s: float) -> None:
        """Slide this bay's glass aside, with all that is on it, once the robot has stopped."""
        scene, self.watched_s = self.builder.scene, watched_s
        self.open_s = (self.start_m - self.end_m) / SPEED_M_S + 0.5 + DOOR_SLIDE_S
        inside = [
            bay.start_m - 0.01 <= p.corners[:, 1].min()
            and p.corners[:, 1].max() <= bay.end_m + 0.01
            and abs(p.corners[:, 0]).max() < 0.1
            and np.ptp(p.corners[:, 1]) > 0.02
            for p in scene.panels
        ]
        self._door = sorted(
            (p for p, moves in zip(scene.panels, inside, strict=True) if moves),
            key=lambda p: p.glazing is None,
        )
        scene.panels = [p for p, moves in zip(scene.panels, inside, strict=True) if not moves]
        scene.scatterers = [
            s for s in scene.scatterers if s.upright or not bay.start_m < s.position[1] < bay.end_m
        ]
