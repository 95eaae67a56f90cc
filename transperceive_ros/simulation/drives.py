"""Seeded drives at 0.5 m/s: towards glass, through open passages, and to a door that opens."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from transperceive_ros.core import poses
from transperceive_ros.core.camera import Camera
from transperceive_ros.core.types import NS, Frame
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import Bay, Builder, row_of_bays
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.compositor import render
from transperceive_ros.simulation.depth_sensor import DepthSensor
from transperceive_ros.simulation.radar_sensor import RadarSensor
from transperceive_ros.simulation.scene import Panel, Scatterer, Scene

SPEED_M_S = 0.5
RATE_HZ = 4
ROBOT_RADIUS_M = 0.25
CAMERA = Camera.from_fov(320, 180, 87)
CAMERA_FROM_RADAR = poses.from_rpy((0, 0, -0.05))
CALIBRATION_ERROR_M = 0.008
DOOR_SLIDE_S = 0.8
APPROACHES = ("framed", "framed", "glass_door", "frameless", "tinted", "mirror")
PASSAGES = ("doorway", "doorway", "empty_frames", "corridor", "poles", "passers_by")


@dataclass(frozen=True)
class Walker:
    panels: list[Panel]
    scatterer: Scatterer
    start: np.ndarray
    velocity: np.ndarray

    def position(self, time_s: float) -> np.ndarray:
        return self.start + time_s * self.velocity


class Drive:
    """A straight path that meets the partition at `aim`, with its own sensors and faults."""

    def __init__(
        self,
        rng: np.random.Generator,
        assets: Assets,
        kind: str,
        incidence_deg: float,
        start_m: float,
        end_m: float,
    ) -> None:
        self.kind, self.incidence_deg, self.start_m, self.end_m = (
            kind,
            incidence_deg,
            start_m,
            end_m,
        )
        self._rng, self._assets = rng, assets
        self.dark = rng.random() < 0.35
        self.framed = False
        self.aim_m = 0.0
        self.open_s: float | None = None  # when the door has slid fully open
        self.walkers: list[Walker] = []
        self._door: list[Panel] = []
        self._yaw_deg = incidence_deg * rng.choice([-1, 1])
        self._base_from_camera = poses.from_rpy(
            (0, 0, rng.uniform(0.3, 0.9)), (0, rng.uniform(-2, 6), 0)
        )
        viewpoint = self.world_from_base(0.5 * (start_m - end_m) / SPEED_M_S)[:3, 3]
        self.builder = Builder(rng, assets, rng.uniform(5, 8), viewpoint)

    @property
    def duration_s(self) -> float:
        return (self.start_m - self.end_m) / SPEED_M_S if self.open_s is None else self.open_s + 2

    def remaining_m(self, time_s: float) -> float:
        return max(self.start_m - SPEED_M_S * time_s, self.end_m)

    def world_from_base(self, time_s: float) -> np.ndarray:
        return poses.from_rpy((0, self.aim_m, 0), (0, 0, self._yaw_deg)) @ poses.from_rpy(
            (-self.remaining_m(time_s), 0, 0)
        )

    def frames(self) -> Iterator[tuple[float, np.ndarray, Frame]]:
        """Time, the colour camera's true pose, and what the robot's sensors make of it."""
        rng = self._rng
        colour, depth = ColourSensor.random(rng, self.dark), DepthSensor.random(rng, self.dark)
        radar = RadarSensor.random(rng, rng.normal(0, CALIBRATION_ERROR_M))
        base_from_optical = self._base_from_camera @ poses.BODY_FROM_OPTICAL
        odom_from_base, slip = np.eye(4), rng.normal(1, 0.02)
        for time_s in np.arange(0, self.duration_s + 1e-6, 1 / RATE_HZ):
            step_m = self.remaining_m(max(time_s - 1 / RATE_HZ, 0)) - self.remaining_m(time_s)
            odom_from_base = odom_from_base @ poses.from_rpy(
                (step_m * rng.normal(slip, 0.02), 0, 0), (0, 0, rng.normal(0, 1.5 * step_m))
            )
            shake = poses.from_rpy((0, 0, 0), rng.normal(0, 0.3, 3))
            world_from_camera = self.world_from_base(time_s) @ self._base_from_camera @ shake
            world_from_optical = world_from_camera @ poses.BODY_FROM_OPTICAL
            scene, stamp_ns = self._scene(time_s), round(time_s * NS)
            picture = render(scene, CAMERA, world_from_optical)
            yield (
                time_s,
                world_from_optical,
                Frame(
                    stamp_ns,
                    colour.capture(picture.radiance, rng),
                    camera=CAMERA,
                    depth_m=depth.measure(
                        picture.optical_depth_m, picture.stereo_failure, CAMERA, rng
                    ),
                    radar=radar.measure(
                        scene, world_from_camera @ CAMERA_FROM_RADAR, stamp_ns, rng
                    ),
                    optical_from_radar=poses.OPTICAL_FROM_BODY @ CAMERA_FROM_RADAR,
                    base_from_optical=base_from_optical,
                    odom_from_optical=odom_from_base @ base_from_optical,
                ),
            )

    def _scene(self, time_s: float) -> Scene:
        scene = self.builder.scene
        for walker in self.walkers:
            place = walker.position(time_s)
            body = Scatterer(
                walker.scatterer.position + place,
                walker.scatterer.cross_section_m2,
                True,
                walker.scatterer.radius_m,
            )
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

    def slide_open(self, bay: Bay) -> None:
        """Slide this bay's glass aside, with all that is on it, once the robot has stopped."""
        scene = self.builder.scene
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


def approach(rng: np.random.Generator, assets: Assets) -> Drive:
    kind = rng.choice(APPROACHES)
    incidence_deg = rng.uniform(0, 25) if rng.random() < 0.55 else rng.uniform(25, 70)
    drive = Drive(rng, assets, kind, incidence_deg, rng.choice([3.0, 4.0], p=[0.7, 0.3]), 1.0)
    count = {"glass_door": rng.integers(1, 3), "mirror": 1}.get(kind, rng.integers(3, 7))
    glazing = kind if kind in ("tinted", "mirror") else "clear"
    widths_m = np.full(count, rng.uniform(1.2, 2.5) if kind == "mirror" else rng.uniform(0.85, 1.6))
    bays = row_of_bays([glazing] * count, widths_m, middle := rng.integers(count))
    drive.framed = kind in ("framed", "glass_door") or (kind != "frameless" and rng.random() < 0.6)
    drive.builder.partition(
        bays,
        rng.uniform(0.04, 0.09) * drive.framed,
        top_m=rng.uniform(2, 2.6),
        walled=kind != "frameless" or rng.random() < 0.7,
    )
    drive.aim_within(bays[middle], ROBOT_RADIUS_M + 0.1)
    for _ in range(rng.integers(3)):
        drive.add_pole_or_furniture()
    if rng.random() < 0.2:
        drive.add_walker()
    return drive


def passage(rng: np.random.Generator, assets: Assets) -> Drive:
    kind = rng.choice(PASSAGES)
    opening = kind in ("doorway", "empty_frames")
    drive = Drive(rng, assets, kind, rng.uniform(0, 25) if opening else 0, 3.0, 0.25)
    if opening:
        count = 1 if kind == "doorway" else 3
        bays = row_of_bays(["open"] * count, np.full(count, rng.uniform(0.9, 1.6)), count // 2)
        framed = kind == "empty_frames" or rng.random() < 0.7
        drive.builder.partition(bays, rng.uniform(0.04, 0.09) * framed, top_m=rng.uniform(2, 2.6))
        drive.aim_within(bays[count // 2], ROBOT_RADIUS_M + 0.15)
    elif kind == "corridor":
        half_width_m = rng.uniform(0.6, 1.5)
        drive.builder.side_walls(half_width_m, (-8, 8))
        drive.aim_m = rng.uniform(-1, 1) * (half_width_m - 0.45)
    for _ in range({"poles": rng.integers(3, 7), "corridor": 0}.get(kind, rng.integers(2))):
        drive.add_pole_or_furniture()
    for _ in range(
        rng.integers(1, 4)
        if kind == "passers_by"
        else int(kind != "corridor" and rng.random() < 0.2)
    ):
        drive.add_walker()
    return drive


def opening_door(rng: np.random.Generator, assets: Assets) -> Drive:
    stop_m = rng.uniform(1.1, 2)
    drive = Drive(rng, assets, "opening_door", rng.uniform(0, 10), stop_m + 1, stop_m)
    bays = row_of_bays(["clear"] * 3, np.full(3, rng.uniform(0.95, 1.5)), 1)
    drive.framed = True
    drive.builder.partition(bays, rng.uniform(0.04, 0.09))
    drive.aim_within(bays[1], ROBOT_RADIUS_M + 0.2)
    drive.slide_open(bays[1])
    return drive
