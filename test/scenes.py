"""Small exact scenes, built without the simulator. World frame: x ahead, y left, z up."""

from dataclasses import replace

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.types import NS, Frame, RangeProfile

CAMERA = Camera.from_fov(320, 180, 87)
HEIGHT_M = 0.6
RANGES_M = (120 + 24 * np.arange(200)) * 0.002502274
NOISE = 4.0


def profile(*echoes, seed=0, stamp_ns=0, sweeps=3):
    """Each echo is (range in m, dB over the noise)."""
    rng = np.random.default_rng(seed)
    signal = sum(
        NOISE * 10 ** (db / 20) * 0.5 ** ((2 * (RANGES_M - r) / 0.19) ** 2) for r, db in echoes
    )
    noise = rng.normal(0, NOISE / np.sqrt(2), (2, sweeps, len(RANGES_M)))
    return RangeProfile(stamp_ns, RANGES_M, np.hypot(signal + noise[0], noise[1]).mean(0))


def wall(x, y=(-30, 30), z=(0, 3)):
    return (x, y[0]), (x, y[1]), z


def frame_posts(x, *ys):
    return [wall(x, (y - 0.04, y + 0.04)) for y in ys]


def doorway(x, half_width=0.5):
    return [wall(x, (-30, -half_width)), wall(x, (half_width, 30))]


def pose(x=0.0, y=0.0, yaw_deg=0.0, pitch_deg=0.0):
    return poses.from_rpy((x, y, HEIGHT_M), (0, pitch_deg, yaw_deg)) @ poses.BODY_FROM_OPTICAL


def depth_of(walls, world_from_optical, floor=True, camera=CAMERA):
    origin, rays = world_from_optical[:3, 3], camera.rays @ world_from_optical[:3, :3].T
    with np.errstate(divide="ignore", invalid="ignore"):
        depth = np.where((rays[..., 2] < 0) & floor, -origin[2] / rays[..., 2], np.inf)
        for start, end, (low, high) in walls:
            edge = np.subtract(end, start)
            normal = np.array([edge[1], -edge[0]])
            t = (np.subtract(start, origin[:2]) @ normal) / (rays[..., :2] @ normal)
            point = origin + t[..., None] * rays
            along = (point[..., :2] - start) @ edge / (edge @ edge)
            hit = (
                (t > 0)
                & (along >= 0)
                & (along <= 1)
                & (point[..., 2] >= low)
                & (point[..., 2] <= high)
            )
            depth = np.where(hit, np.minimum(depth, t), depth)
    return np.where(depth < 12, depth, np.nan).astype(np.float32)


def frame(walls, echoes, at=None, time_s=1.0, odometry=False, grey=120):
    """`echoes` of None means no radar."""
    at, stamp_ns = pose() if at is None else at, round(time_s * NS)
    colour = np.full((CAMERA.height, CAMERA.width, 3), grey, np.uint8)
    radar = None if echoes is None else profile(*echoes, seed=stamp_ns, stamp_ns=stamp_ns)
    made = Frame(stamp_ns, colour, camera=CAMERA, depth_m=depth_of(walls, at), radar=radar)
    return replace(made, odom_from_optical=at) if odometry else made


def network_sees(glass, walls, at=None):
    """The probability image of a perfect network."""
    at = pose() if at is None else at
    return np.uint8(250) * (
        depth_of([glass], at, floor=False) < np.nan_to_num(depth_of(walls, at), nan=99) + 1e-3
    )
