"""A fast renderer for partitions: one ray a pixel, and one reflection.

A pane is flat and thin, so it shows the scene behind it plus the scene seen by the mirrored
camera. That needs no path tracing, and photographs on the far walls supply the realism.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.images import UNLABELLED
from transperceive_ros.simulation.scene import Panel, Room, Scene

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Picture:
    radiance: np.ndarray
    glass: np.ndarray  # bool
    unlabelled: np.ndarray  # real glazing in a panorama
    true_depth_m: np.ndarray  # to the first surface, glass included
    optical_depth_m: np.ndarray  # to what stereo would match: through panes, and into mirrors
    stereo_failure: np.ndarray  # 0..1
    opening: np.ndarray | None = None  # what is seen through the scene's openings, and is no glass

    @property
    def mask(self) -> np.ndarray:
        return (self.glass * 255 + self.unlabelled * UNLABELLED).astype(np.uint8)


def render(scene: Scene, camera: Camera, world_from_optical: np.ndarray) -> Picture:
    """Where one pane is seen through another, the farther must come first in the scene."""
    eye = _Eye(camera, world_from_optical)
    radiance, depth_m, unlabelled = eye.opaque(
        scene.room, [p for p in scene.panels if p.glazing is None]
    )
    true_depth_m, failure = depth_m.copy(), np.zeros_like(depth_m)
    glass = np.zeros(depth_m.shape, bool)
    reflections: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}  # by plane
    for panel in scene.panels:
        if panel.glazing is None or (met := eye.meet(panel, true_depth_m)) is None:
            continue
        window, hit, pane_depth_m, u, v = met
        plane = np.r_[panel.normal, -panel.normal @ panel.corner]
        plane = plane * -np.sign(plane @ world_from_optical[:, 3]) + 0  # it faces away; no -0
        if (key := plane.tobytes()) not in reflections:
            reflections[key] = _reflection(scene, camera, world_from_optical, plane)
        reflection = reflections[key]
        glazing, behind = panel.glazing, radiance[window]
        if glazing.blur_px:
            behind = cv2.GaussianBlur(behind, (0, 0), glazing.blur_px)
        head_on = abs(eye.rays[window] @ plane[:3].astype(np.float32))
        grazing = (1 - head_on / poses.length(eye.rays[window]))[..., None] ** 4
        seen = behind * glazing.transmission * (1 - grazing) + reflection[0][window] * (
            glazing.reflection + grazing
        )
        seen += _sample(glazing.haze, panel, u, v)
        radiance[window][hit], true_depth_m[window][hit] = seen[hit], pane_depth_m[hit]
        failure[window][hit] = glazing.depth_holes
        glass[window] |= hit
        if glazing.mirror:
            depth_m[window][hit] = reflection[1][window][hit]
    return Picture(radiance, glass, unlabelled & ~glass, true_depth_m, depth_m, failure)


def render_depth(
    scene: Scene, camera: Camera, world_from_optical: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A picture's `optical_depth_m` and `stereo_failure`, at a fraction of its cost."""
    eye = _Eye(camera, world_from_optical)
    depth_m = eye.depth_m(scene.room, [p for p in scene.panels if p.glazing is None])
    failure = np.zeros_like(depth_m)
    for panel in scene.panels:
        if panel.glazing is None or (met := eye.meet(panel, depth_m)) is None:
            continue
        if panel.glazing.mirror:
            picture = render(scene, camera, world_from_optical)
            return picture.optical_depth_m, picture.stereo_failure
        failure[met[0]][met[1]] = panel.glazing.depth_holes
    return depth_m, failure


def _reflection(
    scene: Scene, camera: Camera, pose: np.ndarray, plane: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`plane` is a unit normal and an offset, and is negative on the camera's side."""
    opaque = (panel for panel in scene.panels if panel.glazing is None)
    near_side = [p for p in opaque if (p.corners @ plane[:3]).min() + plane[3] < -0.1]
    mirrored = pose - 2 * np.outer([*plane[:3], 0], plane @ pose)
    eye = _Eye(camera.resized(camera.width // 2, camera.height // 2), mirrored)
    radiance, depth_m, _ = eye.opaque(scene.room, near_side, plane)
    return cv2.resize(radiance, camera.size), cv2.resize(
        depth_m, camera.size, interpolation=cv2.INTER_NEAREST
    )


class _Eye:
    def __init__(self, camera: Camera, pose: np.ndarray) -> None:
        self._camera, self._optical_from_world = camera, poses.invert(pose)
        self.origin = pose[:3, 3].astype(np.float32)
        self.rays = camera.rays @ pose[:3, :3].T.astype(np.float32)
        self.rays[self.rays == 0] = 1e-9

    def opaque(
        self, room: Room, panels: list[Panel], mirror: np.ndarray | None = None
    ) -> tuple[np.ndarray, ...]:
        radiance, depth_m, unlabelled = self._room(room, mirror is not None)
        light = poses.unit(room.light)
        for panel in panels:
            if panel.texture is None or (met := self.meet(panel, depth_m)) is None:
                continue
            window, hit, panel_depth_m, u, v = met
            x, y, z = (self.origin[i] + self.rays[window][..., i] * panel_depth_m for i in range(3))
            if mirror is not None:
                hit &= mirror[0] * x + mirror[1] * y + mirror[3] < 0
            facing = panel.normal * np.sign(panel.normal @ (self.origin - panel.corner))
            # Light pools along walls, and fades into the corner with the floor.
            shade = (0.7 + 0.3 * float(facing @ light)) * (
                1 + 0.25 * np.sin(1.3 * (x + y) + 5 * light[0]) * np.sin(z + 5 * light[1])
            )
            shade *= 1 - 0.4 / (1 + 40 * z * z)
            radiance[window][hit] = (_sample(panel.texture, panel, u, v) * shade[..., None])[hit]
            depth_m[window][hit] = panel_depth_m[hit]
            unlabelled[window] &= ~hit
        return radiance, depth_m, unlabelled

    def depth_m(self, room: Room, panels: list[Panel]) -> np.ndarray:
        depth_m = self._room_depth_m(room)
        for panel in panels:
            if (met := self.meet(panel, depth_m)) is not None:
                window, hit, panel_depth_m, *_ = met
                np.copyto(depth_m[window], panel_depth_m, where=hit)
        return depth_m

    def meet(
        self, panel: Panel, depth_m: np.ndarray
    ) -> tuple[Window, np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
        """Where the panel is nearer than `depth_m`: the pixels, their depth and place on it."""
        window = self._window(panel)
        if window is None:
            return None
        axes = np.array(
            [
                panel.normal,
                panel.across / (panel.across @ panel.across),
                panel.up / (panel.up @ panel.up),
            ]
        )
        start = (axes @ (self.origin - panel.corner)).astype(np.float32)
        steps = cv2.split(cv2.transform(self.rays[window], axes))
        with np.errstate(divide="ignore", invalid="ignore"):
            met_m = -start[0] / steps[0]
        met_m[~np.isfinite(met_m)] = -1
        u, v = start[1] + steps[1] * met_m, start[2] + steps[2] * met_m
        hit = (met_m > 0.02) & (met_m < depth_m[window]) & (u >= 0) & (u <= 1) & (v >= 0) & (v <= 1)
        return (window, hit, met_m, u, v) if hit.any() else None

    def _window(self, panel: Panel) -> Window | None:
        corners = poses.apply(self._optical_from_world, panel.corners)
        ahead = corners[:, 2] > 0.02
        if not ahead.any():
            return None
        outline = corners
        if not ahead.all():  # edges that pass behind the camera end where they do
            following, cut = np.roll(corners, 1, axis=0), ahead != np.roll(ahead, 1)
            share = (0.02 - corners[cut, 2:]) / (following[cut, 2:] - corners[cut, 2:])
            outline = np.vstack(
                [corners[ahead], corners[cut] + share * (following[cut] - corners[cut])]
            )
        xs, ys = (self._camera.matrix[:2] @ (outline / outline[:, 2:]).T).tolist()
        left, right = int(max(min(xs), 0)), int(min(max(xs) + 2, self._camera.width))
        top, bottom = int(max(min(ys), 0)), int(min(max(ys) + 2, self._camera.height))
        return (slice(top, bottom), slice(left, right)) if right > left and bottom > top else None

    def _room_depth_m(self, room: Room) -> np.ndarray:
        bounds = np.where(self.rays > 0, room.high.astype(np.float32), room.low.astype(np.float32))
        to_x, to_y, to_z = cv2.split((bounds - self.origin) / self.rays)
        return np.asarray(np.minimum(np.minimum(to_x, to_y), to_z))

    def _room(self, room: Room, near_side_only: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        depth_m = self._room_depth_m(room)
        points = self.origin + self.rays * depth_m[..., None]
        floor, far = points[..., 2] < 1e-3, (points[..., 0] > 0) & (not near_side_only)

        def look(side: int, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            turn = poses.from_rpy((0, 0, 0), (0, 0, np.degrees(room.yaws_rad[side])))[:3, :3]
            return room.panoramas[side].look(cv2.transform(directions, turn))

        directions = points - room.centre.astype(np.float32)
        radiance, unlabelled = look(0, directions)
        if far.any() and room.yaws_rad[0] != room.yaws_rad[1]:
            far_radiance, far_unlabelled = look(1, directions)
            radiance, unlabelled = (
                np.where(far[..., None], far_radiance, radiance),
                np.where(far, far_unlabelled, unlabelled),
            )
        if room.floor is not None:
            tiles = _tiled(room.floor, points[..., 0] / 2, points[..., 1] / 2) * np.float32(0.6)
            radiance = np.where(floor[..., None], tiles, radiance)
        if room.floor_gloss:
            gleam = look(
                0 if near_side_only else 1,
                np.ascontiguousarray(self.rays[::4, ::4] * np.array([1, 1, -1], np.float32)),
            )[0]
            gleam = cv2.resize(cv2.GaussianBlur(gleam, (3, 7), 0), self._camera.size)
            radiance += gleam * (floor * np.float32(room.floor_gloss))[..., None]
        # Light spills through the partition, so the two sides blend.
        radiance *= (1 + (room.far_brightness - 1) * (points[..., :1] / 2 + 0.3).clip(0, 1)).astype(
            np.float32
        )
        return radiance, depth_m, unlabelled & ~floor


def _sample(texture: np.ndarray, panel: Panel, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    if panel.tile_m is None:
        return _tiled(texture, u, 1 - v)
    return _tiled(
        texture,
        u * float(np.linalg.norm(panel.across) / panel.tile_m),
        v * float(np.linalg.norm(panel.up) / panel.tile_m),
    )


def _tiled(texture: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    height, width = texture.shape[:2]
    return cv2.remap(
        texture.astype(np.float32, copy=False),
        u % 1 * (width - 1),
        v % 1 * (height - 1),
        cv2.INTER_LINEAR,
    )
