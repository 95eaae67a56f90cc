"""The radar's mount, from a drive towards an opaque wall.

A wall with normal n at distance d from the camera echoes from d - n·t + offset, where t is the
radar's position. Both sensors measure every frame, so t and the offset follow by least squares.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.scene.planes import PlaneSearch
from transperceive_ros.core.scene.radar_view import level_at_1m_db
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame

MIN_FRAMES = 15
MAX_WALL_M = 3.0
MAX_MISMATCH_M = 0.4
MAX_RESIDUAL_M = 0.05
RANGE_NOISE_M = 0.01
# What the drive cannot tell stays near the mount as given, within this much.
PRIOR_SPREAD_M = 0.15
DETERMINED_M = 0.03
AXES = ("forward", "left", "up")


@dataclass(frozen=True)
class Calibration:
    parameters: dict[str, Any]
    remarks: list[str]


def calibrate(frames: Iterable[Frame], settings: Settings) -> Calibration:
    sightings = [
        (sighting, frame.optical_from_radar)
        for frame in frames
        if (sighting := _sighting(frame, settings))
    ]
    if len(sightings) < MIN_FRAMES:
        raise UserError(
            f"Only {len(sightings)} frames have both depth and an echo of a wall within "
            f"{MAX_WALL_M:g} m: "
            "record radar and depth while driving slowly towards a flat, opaque wall."
        )
    table = np.array([sighting for sighting, _ in sightings])
    design, mismatch_m, levels_db = (
        np.c_[-table[:, :3], np.ones(len(table))],
        table[:, 3],
        table[:, 4],
    )
    fit = least_squares(
        lambda change: np.r_[
            (design @ change - mismatch_m) / RANGE_NOISE_M, change / PRIOR_SPREAD_M
        ],
        np.zeros(4),
        loss="soft_l1",
    )
    residual_m = float(1.48 * np.median(abs(design @ fit.x - mismatch_m)))
    if residual_m > MAX_RESIDUAL_M:
        raise UserError(
            f"Radar and depth disagree by {100 * residual_m:.0f} cm even after fitting: use a "
            "bare wall, and check the sensors' clocks."
        )
    spreads_m = (
        np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
        * max(residual_m / RANGE_NOISE_M, 1) ** 0.5
    )

    # Where position and offset cannot be told apart, the offset takes all: exact head-on.
    free = np.r_[spreads_m[:3] < DETERMINED_M, True]
    change = np.zeros(4)
    change[free] = least_squares(
        lambda x: (design[:, free] @ x - mismatch_m) / RANGE_NOISE_M, fit.x[free], loss="soft_l1"
    ).x
    mounts = poses.BODY_FROM_OPTICAL @ np.array([mount for _, mount in sightings])
    parameters = {
        "mount.radar_xyz_m": (np.median(mounts[:, :3, 3], 0) + change[:3]).round(3).tolist(),
        "mount.radar_rpy_deg": Rotation.from_matrix(mounts[:, :3, :3])
        .mean()
        .as_euler("xyz", degrees=True)
        .round(1)
        .tolist(),
        "mount.range_offset_m": round(settings.mount.range_offset_m + float(change[3]), 3),
        "mount.range_tolerance_m": round(max(0.03, 3 * residual_m), 3),
        # Plaster and concrete reflect about as much as the weaker panes do.
        "echoes.pane_snr_db": round(float(np.clip(np.median(levels_db) - 2, 10, 90)), 1),
    }
    remarks = [f"From {len(table)} frames. Residual: {1000 * residual_m:.1f} mm."] + [
        f"Position {axis}: ± {1000 * spread_m:.0f} mm."
        if known
        else f"Position {axis} is as it was given: the drive does not determine it."
        for axis, spread_m, known in zip(AXES, spreads_m, free, strict=False)
    ]
    return Calibration(parameters, remarks)


def _sighting(frame: Frame, settings: Settings) -> list[float] | None:
    """The wall's normal in the camera's body axes, its echo's range error, and its level."""
    if (scene := analyse(frame, settings)) is None or (radar := scene.radar) is None:
        return None
    surfaces = scene.surfaces
    search = PlaneSearch(surfaces, surfaces.solid & ~surfaces.edges, 1.5 * MAX_WALL_M)
    for wall in search.best(search.chords(60)):
        range_m, gain_db = radar.range_to(wall), float(radar.gain_db(radar.foot(wall)))
        near = [echo for echo in radar.echoes if abs(echo.range_m - range_m) < MAX_MISMATCH_M]
        if near and range_m < MAX_WALL_M and gain_db > -9 and search.holding(wall).mean() > 0.5:
            echo = max(near, key=lambda echo: echo.snr_db)
            normal = (poses.BODY_FROM_OPTICAL @ poses.invert(surfaces.level_from_optical))[
                :3, :3
            ] @ wall.normal
            return [*normal, echo.range_m - range_m, level_at_1m_db(echo) - gain_db]
    return None
