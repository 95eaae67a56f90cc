"""Seeded drives: towards glass, through open passages, and to a door that opens."""

from __future__ import annotations

import numpy as np

from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.building import row_of_bays
from transperceive_ros.simulation.drives import ROBOT_RADIUS_M, Drive

APPROACHES = ("framed", "framed", "glass_door", "frameless", "tinted", "mirror", "beside_door")
PASSAGES = (
    *("doorway", "doorway", "empty_frames", "between_panes"),
    *("corridor", "along_glass", "poles", "passers_by"),
)


def approach(rng: np.random.Generator, assets: Assets, steep_share: float = 0.45) -> Drive:
    kind = rng.choice(APPROACHES)
    incidence_deg = rng.uniform(25, 70) if rng.random() < steep_share else rng.uniform(0, 25)
    drive = Drive(rng, assets, kind, incidence_deg, rng.choice([3.0, 4.0], p=[0.7, 0.3]), 1.0)
    count = {"glass_door": rng.integers(1, 3), "mirror": 1}.get(kind, rng.integers(3, 7))
    kinds, middle = [kind if kind in ("tinted", "mirror") else "clear"] * count, rng.integers(count)
    if kind == "beside_door":
        kinds[middle - 1 if middle else 1] = "open"
    bays = row_of_bays(kinds, _widths_m(rng, count), middle)
    drive.framed = kind in ("framed", "glass_door") or (kind != "frameless" and rng.random() < 0.6)
    drive.builder.partition(
        bays,
        _post_m(rng) * drive.framed,
        top_m=rng.uniform(2, 2.6),
        walled=kind != "frameless" or rng.random() < 0.7,
    )
    drive.aim_within(bays[middle], ROBOT_RADIUS_M + 0.1)
    if kind != "mirror" and rng.random() < 0.4:
        drive.builder.stick_on(bays[middle])
    if rng.random() < 0.2:
        drive.add_bystander()
    if kind == "glass_door" and incidence_deg < 8:  # at the end of a corridor
        drive.builder.side_walls(max(-bays[0].start_m, bays[-1].end_m) + 0.6, (-8, 0))
        return drive
    for _ in range(rng.integers(3)):
        drive.add_pole_or_furniture()
    if rng.random() < 0.2:
        drive.add_walker()
    return drive


def head_on_approach(rng: np.random.Generator, assets: Assets) -> Drive:
    return approach(rng, assets, steep_share=0)


def passage(rng: np.random.Generator, assets: Assets) -> Drive:
    kind = rng.choice(PASSAGES)
    row = {
        "doorway": ["open"],
        "empty_frames": ["open"] * 3,
        "between_panes": ["clear", "open", "clear"],
    }.get(kind)
    incidence_deg = rng.uniform(0, 25) if row else 90 * (kind == "along_glass")
    drive = Drive(rng, assets, kind, incidence_deg, 3.0, 0.25)
    if row:
        bays = row_of_bays(row, _widths_m(rng, len(row)), middle := len(row) // 2)
        drive.framed = kind != "doorway" or rng.random() < 0.7
        post_m = _post_m(rng) * drive.framed
        drive.builder.partition(bays, post_m, top_m=rng.uniform(2, 2.6))
        drive.aim_within(bays[middle], ROBOT_RADIUS_M + 0.15 + post_m / 2)
        drive.opening = bays[middle] if kind == "between_panes" else None
        if rng.random() < 0.2:
            drive.add_bystander()
    elif kind == "corridor":
        half_width_m = rng.uniform(0.6, 1.5)
        drive.builder.side_walls(half_width_m, (-8, 8))
        drive.aim_m = rng.uniform(-1, 1) * (half_width_m - 0.45)
    elif kind == "along_glass":
        drive.framed, drive.standoff_m = rng.random() < 0.7, rng.uniform(0.5, 1.2)
        bays = row_of_bays(["clear"] * 7, _widths_m(rng, 7), 3)
        drive.builder.partition(bays, _post_m(rng) * drive.framed, top_m=rng.uniform(2, 2.6))
        drive.builder.wall_opposite(drive.standoff_m + rng.uniform(0.5, 1.5))
    if kind in ("corridor", "along_glass"):
        return drive
    for _ in range(rng.integers(3, 7) if kind == "poles" else rng.integers(2)):
        drive.add_pole_or_furniture()
    for _ in range(rng.integers(1, 4) if kind == "passers_by" else int(rng.random() < 0.2)):
        drive.add_walker()
    return drive


def opening_door(rng: np.random.Generator, assets: Assets) -> Drive:
    steep = rng.random() < 0.3
    incidence_deg = rng.uniform(25, 45) if steep else rng.uniform(0, 25)
    stop_m = rng.uniform(0.45, 2) / np.cos(np.radians(incidence_deg))
    drive = Drive(rng, assets, "opening_door", incidence_deg, stop_m + 1.2, stop_m)
    bays = row_of_bays(["clear"] * 3, _widths_m(rng, 3), 1)
    drive.framed, post_m = True, _post_m(rng)
    drive.builder.partition(bays, post_m)
    drive.aim_within(bays[1], ROBOT_RADIUS_M + 0.2 + post_m / 2)
    drive.slide_open(bays[1], watched_s=3.5 if steep else 1.5)
    return drive


def _widths_m(rng: np.random.Generator, count: int) -> np.ndarray:
    return np.full(count, 0.9 * (2.4 / 0.9) ** rng.random())


def _post_m(rng: np.random.Generator) -> float:
    return 0.03 * (0.2 / 0.03) ** rng.random()
