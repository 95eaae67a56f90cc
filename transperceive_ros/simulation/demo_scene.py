"""The demo's recording: a robot passes glassware on a low table and nears a glass wall."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from transperceive_ros.core import parameter_file
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.types import NS, Frame
from transperceive_ros.simulation import pathtracer as pt
from transperceive_ros.simulation.assets import Assets, paint
from transperceive_ros.simulation.building import Builder, row_of_bays
from transperceive_ros.simulation.colour_sensor import ColourSensor
from transperceive_ros.simulation.compositor import render
from transperceive_ros.simulation.depth_sensor import DepthSensor
from transperceive_ros.simulation.folder_writer import write_folder
from transperceive_ros.simulation.glassware import Vessel
from transperceive_ros.simulation.radar_sensor import RadarSensor

SEED, FRAMES, RATE_HZ = 0, 30, 5
CAMERA = Camera.from_fov(640, 360, 80)
RADAR_XYZ_M = (0.0, 0.0, -0.05)
MOUNT = {"mount.radar_xyz_m": RADAR_XYZ_M, "mount.range_tolerance_m": 0.03}
TABLE = np.array([-2.55, -0.42, 0.5])
VESSELS = {"bottle": (0.06, -0.04), "tumbler": (-0.1, 0.12), "wine_glass": (0.14, 0.15)}


def write_demo(assets_folder: Path, out: Path) -> None:
    """Its panoramas and textures are among those held out from training."""
    write_folder(_drive(Assets(assets_folder, held_out=True)), out, digits=2)
    (out / "params.yaml").write_text(parameter_file.dump(MOUNT))


def _drive(assets: Assets) -> Iterator[Frame]:
    rng = np.random.default_rng(SEED)
    builder = Builder(rng, assets, 6, np.array([-2.5, 0]))
    builder.partition(row_of_bays(["clear"] * 3, np.full(3, 1.15), 1), post_m=0.07, top_m=2.3)
    table, glassware = _table(rng)
    sky = pt.environment(np.minimum(builder.scene.room.panoramas[0].radiance, 6), 0)
    stage, bare = pt.Stage([*table, *glassware, sky]), pt.Stage(table)

    for number in range(FRAMES):
        share = number / (FRAMES - 1)
        body = poses.from_rpy(
            (-3.4 + 2.5 * share**1.6, 0.1 * share, 0.8), (0, 14 - 8 * share, -12 + 20 * share)
        )
        pose = body @ poses.BODY_FROM_OPTICAL
        room = render(builder.scene, CAMERA.resized(2 * CAMERA.width, 2 * CAMERA.height), pose)
        radiance = cv2.resize(room.radiance, CAMERA.size, interpolation=cv2.INTER_AREA)
        front_m, table_m = stage.depth_m(CAMERA, pose), bare.depth_m(CAMERA, pose)
        near, vessels = np.isfinite(front_m), front_m < table_m
        if near.any():
            radiance[near] = stage.radiance(CAMERA, pose, vessels, 96)[near]
        # Stereo matches the table through the glassware, or fails on it.
        seen_m, failure = (
            np.minimum(room.optical_depth_m[::2, ::2], table_m),
            np.where(near, 0.5 * vessels, room.stereo_failure[::2, ::2]),
        )
        depth_m = DepthSensor(disparity_noise_px=0.08).measure(
            seen_m.astype(np.float32), failure, CAMERA, rng
        )
        radar = RadarSensor().measure(builder.scene, body @ poses.from_rpy(RADAR_XYZ_M), 0, rng)

        colour = ColourSensor(noise=0.002).capture(radiance, rng)
        stamp_ns = NS + number * NS // RATE_HZ
        yield Frame(
            stamp_ns, colour, camera=CAMERA, depth_m=depth_m, radar=radar, odom_from_optical=pose
        )


def _table(rng: np.random.Generator) -> tuple[list[Any], list[Any]]:
    finish = pt.surface(pt.bitmap(paint(rng, np.array([0.12, 0.2, 0.3], np.float32))))
    block = poses.from_rpy(TABLE * [1, 1, 0.5] + [0.08, 0, 0])
    glassware = [
        pt.mesh(
            Vessel.random(rng, shape).solid(0.003, 0.06),
            poses.from_rpy(TABLE + [*spot, 0.0005]),
            {"type": "dielectric"},
        )
        for shape, spot in VESSELS.items()
    ]
    return [pt.primitive("cube", block, (0.4, 0.26, TABLE[2] / 2), finish)], glassware
