"""Glassware that is not on the table itself: on trays, in and on racks, and in a gripper."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.simulation import pathtracer as pt
from transperceive_ros.simulation.assets import Assets, random_colour
from transperceive_ros.simulation.materials import Span
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.simulation.table_setting import Setting, rest
from transperceive_ros.simulation.tabletop import lens, photographs, viewpoint

VIEWS = 4


def samples(rng: np.random.Generator, assets: Assets) -> Iterator[Sample]:
    setting = Setting(rng, assets)
    for build in rng.permutation(np.array([_tray, _wire_rack, _tube_rack, _gripper]))[:3]:
        spots = (setting.free_spot(0.12, 0.2) for _ in range(8))
        if (spot := next((each for each in spots if each is not None), None)) is not None:
            build(_Fixture(setting, poses.from_rpy(spot, (0, 0, rng.uniform(0, 360)))))
    setting.lay([True] * rng.integers(2, 7) + [False] * rng.integers(1, 6), 0.3)
    views = ((lens(rng, (45, 75)), viewpoint(rng, (0.5, 1.0), (20, 70))) for _ in range(VIEWS))
    return photographs(setting, views)


class _Fixture:
    def __init__(self, setting: Setting, pose: np.ndarray) -> None:
        self.setting, self.rng, self.pose = setting, setting.rng, pose
        colour = random_colour(self.rng) * self.rng.choice([0.15, 1], p=[0.3, 0.7])
        self._finish = pt.surface(pt.rgb(colour), self.rng.random() < 0.5)

    def block(self, *spans_m: Span) -> None:
        pose = self.pose @ poses.from_rpy(np.mean(spans_m, 1))
        self.setting.clutter.append(
            pt.primitive("cube", pose, np.ptp(spans_m, 1) / 2, self._finish)
        )

    def stand(self, y_m: float, z_m: float, room_m: float, aloft: bool = False) -> None:
        """A vessel of at most that radius, if one turns up."""
        vessels = (self.setting.vessel(0.16) for _ in range(12))
        if vessel := next((x for x in vessels if x.radius_m.max() < room_m), None):
            upright = rest(self.rng, vessel, self.rng.choice([0, 180], p=[0.8, 0.2]))[0]
            self.setting.add_glass(
                vessel, self.pose @ poses.from_rpy((0, y_m, z_m)) @ upright, aloft
            )


def _tray(tray: _Fixture) -> None:
    """Or, with a thick floor, a box to stand on."""
    floor_m = tray.rng.choice([0.004, tray.rng.uniform(0.02, 0.1)])
    x_m, y_m, rim_m = (-0.08, 0.08), (-0.11, 0.11), (0, tray.rng.uniform(0.01, 0.04))
    tray.block(x_m, y_m, (0, floor_m))
    for side in (-1, 1):
        tray.block((0.08 * side, 0.084 * side), y_m, rim_m)
        tray.block(x_m, (0.11 * side, 0.114 * side), rim_m)
        tray.stand(0.052 * side, floor_m, 0.045)


def _wire_rack(rack: _Fixture) -> None:
    top_m, wire_m = rack.rng.uniform(0.05, 0.13), rack.rng.uniform(0.003, 0.006)
    level_m = top_m - wire_m, top_m
    for y_m in np.linspace(-0.11, 0.11, rack.rng.integers(7, 13)):
        rack.block((-0.07, 0.07), (y_m, y_m + wire_m), level_m)
    for side in (-1, 1):
        x_m = 0.07 * side, 0.07 * side + wire_m
        rack.block(x_m, (-0.11, 0.11), level_m)
        for y_m in (-0.11, 0.11):
            rack.block(x_m, (y_m, y_m + wire_m), (0, top_m))
        rack.stand(0.055 * side, top_m, 0.045, aloft=True)


def _tube_rack(rack: _Fixture) -> None:
    top_m, x_m, y_m = rack.rng.uniform(0.025, 0.05), (-0.028, 0.028), (-0.1, 0.1)
    rack.block(x_m, y_m, (0, 0.004))
    for side in (-1, 1):
        rack.block((0.021 * side, 0.028 * side), y_m, (top_m - 0.004, top_m))
        rack.block(x_m, (0.1 * side, 0.104 * side), (0, top_m))
    for place_m in rack.rng.permutation(np.linspace(-0.075, 0.075, 4))[:3]:
        rack.stand(place_m, 0.004, 0.02)


def _gripper(gripper: _Fixture) -> None:
    """Two fingers and their arm, which come from the side or slant down from above."""
    rng, vessel = gripper.rng, gripper.setting.vessel(0.18)
    held = gripper.pose @ poses.from_rpy((0, 0, rng.uniform(0.05, 0.16)), (*rng.normal(0, 6, 2), 0))
    gripper.setting.add_glass(vessel, held, aloft=True)
    ring = rng.integers(18, 40)
    gripper.pose = held @ poses.from_rpy((0, 0, vessel.z_m[ring]), (0, rng.uniform(0, 50), 0))
    gap_m, back_m = vessel.radius_m[ring], -vessel.radius_m.max() - rng.uniform(0.03, 0.06)
    finger_m, arm_m = rng.uniform(0.006, 0.013), rng.uniform(0.02, 0.035)
    for side in (-1, 1):
        gripper.block((back_m, 0.012), (side * gap_m, side * (gap_m + 0.01)), (-finger_m, finger_m))
    gripper.block((back_m - 0.04, back_m), (-gap_m - 0.02, gap_m + 0.02), (-0.02, 0.02))
    gripper.block((back_m - 0.3, back_m - 0.04), (-arm_m, arm_m), (-arm_m, arm_m))
