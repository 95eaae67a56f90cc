"""Small exact scenes, built without the simulator. World frame: x ahead, y left, z up."""

from dataclasses import replace

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.outputs import obstacles
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame, RangeProfile

CAMERA = Camera.from_fov(320, 180, 87)
HEIGHT_M = 0.6
RANGES_M = (120 + 24 * np.arange(200)) * 0.002502274
NOISE = 4.0
LEAKAGE = (0.1, 50)
NOTHING = (-9, 0), (-9, 1), (0, 1)  # a wall behind the robot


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
    blotches = np.random.default_rng(stamp_ns).uniform(0.5, 1.5, (18, 32, 3))
    colour = cv2.resize((grey * blotches).astype(np.uint8), CAMERA.size)
    radar = None if echoes is None else profile(LEAKAGE, *echoes, seed=stamp_ns, stamp_ns=stamp_ns)
    depth_m = depth_of(walls, at) + np.float32(time_s % 1 * 1e-4)  # no two true images are equal
    made = Frame(stamp_ns, colour, camera=CAMERA, depth_m=depth_m, radar=radar)
    return replace(made, odom_from_optical=at) if odometry else made


def known(made, probability=None, **settings):
    """What one frame alone makes known."""
    chosen = Settings().updated(settings)
    return GlassLocator(chosen).update(analyse(made, chosen), probability)


class Robot:
    """Takes ten frames a second. `sees` is the glass that a perfect network would mark."""

    def __init__(self, odometry=True, **settings):
        self.settings, self.time_s, self.odometry = Settings().updated(settings), 1.0, odometry
        self.locator = GlassLocator(self.settings)

    def look(self, walls, echoes, at=None, frames=1, sees=None, **changes):
        self.at = pose() if at is None else at
        for _ in range(frames):
            self.time_s += 0.1
            made = replace(frame(walls, echoes, self.at, self.time_s, self.odometry), **changes)
            self.scene = analyse(made, self.settings)
            mask = None if sees is None else network_sees(sees, walls, self.at)
            self.glass = self.locator.update(self.scene, mask)
        return self.glass.panes

    @property
    def obstacles(self):
        return poses.apply(self.at, obstacles.points_on(self.glass.panes, self.glass))

    def rays_through(self, x):
        """Where free rays cross the plane at this x."""
        ends, origin = poses.apply(self.at, obstacles.free_ray_ends(self.glass)), self.at[:3, 3]
        steps = ends[ends[:, 0] > x] - origin
        return origin[1] + steps[:, 1] * (x - origin[0]) / steps[:, 0]


def network_sees(glass, walls, at=None):
    """The probability image of a perfect network."""
    at = pose() if at is None else at
    return np.uint8(250) * (
        depth_of([glass], at, floor=False) < np.nan_to_num(depth_of(walls, at), nan=99) + 1e-3
    )
