"""A renderer for interiors, whose lamps, shadows and shining surfaces compositing cannot give.

Mitsuba traces the light, among panels of one matte colour each. That light is smooth on a plane,
so a few paths a pixel will do. Textures, and one reflection for whatever shines, are added here.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import cv2
import numpy as np
from scipy.ndimage import find_objects

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.simulation import pathtracer
from transperceive_ros.simulation.assets import TEXTURE_PX
from transperceive_ros.simulation.compositor import Picture
from transperceive_ros.simulation.scene import Panel, Room, Scene

SKY = 0.4  # the radiance with which the panoramas light a scene
FAR_M, STEP_OFF_M = 10.0, 1e-3
PATHS, BOUNCES, BRIGHTEST = 2, 4, 6.0


def render(scene: Scene, camera: Camera, world_from_optical: np.ndarray) -> Picture:
    """Only the first pane on a ray shows, and a mirror needs the compositor."""
    lengths = poses.length(camera.rays)
    directions = (poses.unit(camera.rays) @ world_from_optical[:3, :3].T).astype(np.float32)
    origins = np.broadcast_to(world_from_optical[:3, 3].astype(np.float32), directions.shape)
    solids = _Solids(scene.room, [panel for panel in scene.panels if panel.glazing is None])
    hits = solids.meet(origins, directions)
    radiance, unlabelled = solids.shade(hits)
    radiance = solids.with_sheen(radiance, hits)

    range_m, failure = np.minimum(hits.range_m, FAR_M), np.zeros(lengths.shape, np.float32)
    first_m, glass, opening = range_m, np.zeros_like(unlabelled), None
    if glazings := [panel.glazing for panel in scene.panels if panel.glazing]:
        panes = _Panels([panel for panel in scene.panels if panel.glazing])
        met = panes.meet(origins, directions)
        glass, first_m = met.range_m < hits.range_m, np.minimum(met.range_m, range_m)
        passed = np.array([each.transmission for each in glazings], np.float32)[met.panel]
        mirrored = np.array([each.reflection for each in glazings], np.float32)[met.panel, None]
        seen = radiance * passed * (1 - met.grazing) + panes.textures(met)
        seen += solids.mirrored(met, glass) * (mirrored + met.grazing)
        radiance = np.where(glass[..., None], seen, radiance)
        failure += glass * np.array([each.depth_holes for each in glazings])[met.panel]
    if scene.openings:
        opening = _Panels(scene.openings).meet(origins, directions).range_m < hits.range_m
        opening &= ~(glass | unlabelled)
    depths_m = first_m / lengths, range_m / lengths
    return Picture(radiance, glass, unlabelled & ~glass, *depths_m, failure, opening)


@dataclass(frozen=True)
class _Hits:
    """An image of rays, and where each ends."""

    origins: np.ndarray
    directions: np.ndarray
    range_m: np.ndarray  # infinite for a miss
    panel: np.ndarray
    normals: np.ndarray  # towards the ray

    @cached_property
    def points(self) -> np.ndarray:
        return self.origins + self.directions * np.nan_to_num(self.range_m, posinf=0)[..., None]

    @cached_property
    def grazing(self) -> np.ndarray:
        """What Fresnel's law adds to a reflection."""
        return np.asarray((1 + _dot(self.directions, self.normals))[..., None] ** 4)


class _Panels:
    def __init__(self, panels: list[Panel]) -> None:
        edges = np.array([(x.corner, x.across, x.up) for x in panels], np.float32)
        self._corner, across, up = edges.transpose(1, 0, 2)
        self._corners = self._corner[:, None] + np.stack([0 * up, across, across + up, up], 1)
        self._normal = poses.unit(np.cross(across, up))
        self._geometry = pathtracer.Stage([pathtracer.quads(self._corners)])

        # How many times its texture repeats in a metre, along each edge.
        sides_m = poses.length(edges[:, 1:])
        tiles_m = np.array([[x.tile_m or np.nan] for x in panels], np.float32)
        self._steps = edges[:, 1:] / (sides_m * np.where(tiles_m > 0, tiles_m, sides_m))[..., None]
        looks = [x.glazing.haze if x.glazing else x.texture for x in panels]
        distinct = {id(each): each for each in looks if each is not None}
        numbers = {key: number for number, key in enumerate(distinct)}
        self._look = np.array([numbers.get(id(each), 0) for each in looks])
        size = TEXTURE_PX, TEXTURE_PX
        self._atlas = np.array([cv2.resize(x, size) for x in distinct.values()], np.float32)

    def meet(self, origins: np.ndarray, directions: np.ndarray) -> _Hits:
        range_m, face = self._geometry.meet(origins, directions)
        panel = np.where(np.isfinite(range_m), face // 2, 0)
        normals = self._normal[panel]
        normals *= -np.sign(_dot(normals, directions))[..., None]
        return _Hits(origins, directions, range_m, panel, normals)

    def textures(self, hits: _Hits) -> np.ndarray:
        offsets = hits.points - self._corner[hits.panel]
        across, up = (
            (_dot(offsets, self._steps[hits.panel, edge]) * TEXTURE_PX).astype(int) % TEXTURE_PX
            for edge in (0, 1)
        )
        return np.asarray(self._atlas[self._look[hits.panel], -1 - up, across])


class _Solids(_Panels):
    def __init__(self, room: Room, panels: list[Panel]) -> None:
        super().__init__(panels)
        self._room = room
        self._colour = self._atlas[:, ::8, ::8].mean((1, 2)).clip(0.03, 0.9)[self._look]
        self._glow = np.array([panel.finish.glow for panel in panels], np.float32)
        # Shining panels of one finish in one plane are one face, over which a reflection smears.
        planes = np.c_[abs(self._normal), abs(_dot(self._normal, self._corner))].round(2).tolist()
        keys = [(x.finish, *plane) for x, plane in zip(panels, planes, strict=True)]
        faces = {key: number + 1 for number, key in enumerate({x: 0 for x in keys if x[0].sheen})}
        self._face = np.array([faces.get(key, 0) for key in keys])
        self._finishes = [key[0] for key in faces]

        things = [pathtracer.sky(SKY * np.sqrt(room.far_brightness))]
        things.append(
            pathtracer.quads(self._corners[self._glow == 0], self._colour[self._glow == 0])
        )
        for glow in np.unique(self._glow[self._glow > 0]):
            lit = self._glow == glow
            things.append(pathtracer.quads(self._corners[lit], glow=glow * self._colour[lit][0]))
        self._stage = pathtracer.Stage(things, BOUNCES)

    def shade(self, hits: _Hits) -> tuple[np.ndarray, np.ndarray]:
        """Radiance without reflections, and where a panorama shows real glazing."""
        hit, glow = np.isfinite(hits.range_m), self._glow[hits.panel]
        lit, light = hit & (glow == 0), np.zeros(hits.directions.shape, np.float32)
        traced = self._stage.light(hits.origins[lit], hits.directions[lit], PATHS)
        light[lit] = (traced / self._colour[hits.panel[lit], None]).clip(0, BRIGHTEST).mean(1)
        light = _smoothed_on_planes(light, hits, lit) + glow[..., None]
        outside, windows = self._panoramas(hits.directions)
        return np.where(hit[..., None], self.textures(hits) * light, outside), windows & ~hit

    def with_sheen(self, radiance: np.ndarray, hits: _Hits) -> np.ndarray:
        shines = np.isfinite(hits.range_m) & (self._face[hits.panel] > 0)
        mirrored, tints, grazing = self.mirrored(hits, shines), self.textures(hits), hits.grazing
        faces = shines * self._face[hits.panel]
        for number, window in enumerate(find_objects(faces)):
            if window is None:
                continue
            finish, pixels = self._finishes[number], faces[window] == number + 1
            seen = _blurred(mirrored[window], pixels, np.multiply(finish.blur, faces.shape[1]))
            own = radiance[window][pixels]
            added = seen * (1 + 6 * grazing[window][pixels])
            added = seen * tints[window][pixels] - own if finish.metal else added
            radiance[window][pixels] = own + finish.sheen * added
        return radiance

    def mirrored(self, hits: _Hits, pixels: np.ndarray) -> np.ndarray:
        """What the rays see after a reflection, at half the resolution."""
        normals, directions = hits.normals[::2, ::2], hits.directions[::2, ::2]
        directions = directions - 2 * _dot(directions, normals)[..., None] * normals
        origins = hits.points[::2, ::2] + STEP_OFF_M * normals
        radiance = self.shade(self.meet(origins, directions))[0]
        # Each pixel takes from those neighbours alone that are mirrors too.
        known = np.repeat(pixels[::2, ::2, None], 3, 2).astype(np.float32)
        seen, weight = (cv2.resize(x, pixels.shape[::-1]) for x in (radiance * known, known))
        return np.asarray(seen / (weight + 1e-6))

    def _panoramas(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        room, far = self._room, directions[..., 0] > 0
        turns = (poses.from_rpy((0, 0, 0), (0, 0, np.degrees(yaw))) for yaw in room.yaws_rad)
        (near_light, near_windows), (far_light, far_windows) = (
            panorama.look(cv2.transform(directions, turn[:3, :3]))
            for panorama, turn in zip(room.panoramas, turns, strict=True)
        )
        light = np.where(far[..., None], far_light * np.float32(room.far_brightness), near_light)
        return light, np.where(far, far_windows, near_windows)


def _smoothed_on_planes(light: np.ndarray, hits: _Hits, lit: np.ndarray) -> np.ndarray:
    """Averages with ever farther neighbours, as long as they lie in the same plane."""
    offsets = _dot(hits.points, hits.normals)
    # One number a plane: two that meet in the image hardly ever share it.
    plane = np.where(lit, hits.normals @ np.array([3, 7, 13], np.float32) + offsets, np.nan)
    for step, axis in product((1, 2, 4, 8, 2, 1), (0, 1)):
        before, after = ((slice(None),) * axis + (x,) for x in (np.s_[:-step], np.s_[step:]))
        alike = (abs(plane[before] - plane[after]) < 0.03)[..., None]
        flow = (light[after] - light[before]) * alike / 3
        light[before] += flow
        light[after] -= flow
    return light


def _blurred(image: np.ndarray, pixels: np.ndarray, sigmas_px: np.ndarray) -> np.ndarray:
    """The values of those pixels, blurred among themselves."""
    stack = np.dstack([image, np.ones(pixels.shape, np.float32)]) * pixels[..., None]
    size = 2 * np.rint(sigmas_px).astype(int) + 1
    stack = cv2.blur(cv2.blur(stack, size), size)[pixels]
    return np.asarray(stack[:, :3] / stack[:, 3:])


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("...i,...i", first, second))
