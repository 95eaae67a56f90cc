"""Mitsuba 3, for scenes that need true refraction. World frame: z up, metres."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from transperceive_ros.core.errors import UserError, needs_extra
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.geometry.camera import Camera

# Dr.Jit takes the first LLVM that it finds, and versions before 19 abort on recent CPUs.
for library in Path("/usr/lib").glob("*/libLLVM-19.so"):
    os.environ.setdefault("DRJIT_LIBLLVM_PATH", str(library))
with needs_extra("train"):
    import drjit as dr
    import mitsuba as mi
try:
    mi.set_variant("llvm_ad_rgb")
except ImportError:
    raise UserError(
        "Mitsuba finds no LLVM: run 'sudo apt install libllvm19', or set DRJIT_LIBLLVM_PATH."
    ) from None
mi.set_log_level(mi.LogLevel.Error)

Plugin = dict[str, Any]


def rgb(colour: Any) -> Plugin:
    return {"type": "rgb", "value": [float(c) for c in np.broadcast_to(colour, 3)]}


def bitmap(image: np.ndarray, repeats: float = 1) -> Plugin:
    pixels = mi.Bitmap(np.ascontiguousarray(image, np.float32))
    to_uv = mi.ScalarTransform4f().scale([repeats, repeats, 1])
    return {"type": "bitmap", "bitmap": pixels, "raw": True, "wrap_mode": "mirror", "to_uv": to_uv}


def surface(reflectance: Plugin, glossy: bool = False) -> Plugin:
    plastic = {"type": "plastic", "diffuse_reflectance": reflectance}
    matte = {"type": "diffuse", "reflectance": reflectance}
    return {"type": "twosided", "bsdf": plastic if glossy else matte}


def primitive(kind: str, pose: np.ndarray, half_size_m: poses.Vector, bsdf: Plugin) -> Any:
    """A `cube`, `sphere` or `rectangle` (in its xy plane)."""
    to_world = mi.ScalarTransform4f(pose @ np.diag([*half_size_m, 1]))
    return mi.load_dict({"type": kind, "to_world": to_world, "bsdf": bsdf})


def mesh(geometry: tuple[np.ndarray, np.ndarray], pose: np.ndarray, bsdf: Plugin) -> Any:
    vertices, faces = geometry
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict(bsdf)
    return _triangles(poses.apply(pose, vertices), faces, properties, smooth=True)


def quads(corners: np.ndarray, colours: np.ndarray | None = None, glow: Any = None) -> Any:
    """Matte with a colour each, or else a lamp. Quad n has the faces 2n and 2n + 1."""
    properties, count = mi.Properties(), len(corners)
    if colours is not None:
        properties["bsdf"] = mi.load_dict(surface({"type": "mesh_attribute", "name": "face_color"}))
    if glow is not None:
        properties["emitter"] = mi.load_dict({"type": "area", "radiance": rgb(glow)})
    faces = np.add.outer(4 * np.arange(count), [0, 1, 2, 0, 2, 3]).reshape(-1, 3)
    shape = _triangles(corners.reshape(-1, 3), faces, properties, smooth=False)
    if colours is not None:
        shape.add_attribute("face_color", 3, np.repeat(colours, 2, 0).ravel().tolist())
    return shape


def _triangles(vertices: np.ndarray, faces: np.ndarray, properties: Any, smooth: bool) -> Any:
    shape = mi.Mesh("mesh", len(vertices), len(faces), props=properties, has_vertex_normals=smooth)
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = vertices.astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers.update()
    return shape


def sky(radiance: float) -> Any:
    return mi.load_dict({"type": "constant", "radiance": rgb(radiance)})


def environment(radiance: np.ndarray, yaw_deg: float) -> Any:
    to_world = mi.ScalarTransform4f(poses.from_rpy((0, 0, 0), (90, 0, yaw_deg)))
    pixels = mi.Bitmap(np.ascontiguousarray(radiance, np.float32))
    return mi.load_dict({"type": "envmap", "bitmap": pixels, "to_world": to_world})


class Stage:
    """Shapes and lights, ready to be photographed."""

    def __init__(self, things: list[Any], bounces: int = 11) -> None:
        named = {f"thing_{index}": thing for index, thing in enumerate(things)}
        self._scene = mi.load_dict({"type": "scene", **named}, optimize=False)
        self._integrator = mi.load_dict({"type": "path", "max_depth": bounces + 1, "rr_depth": 10})

    def depth_m(self, camera: Camera, world_from_optical: np.ndarray) -> np.ndarray:
        """Depth of the first surface along z; infinite where there is none."""
        rays = _rays(camera.rays.reshape(-1, 3), world_from_optical)
        range_m = np.array(self._scene.ray_intersect_preliminary(rays).t)
        return range_m.reshape(camera.height, camera.width) / poses.length(camera.rays)

    def meet(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each ray's range, which is infinite for a miss, and the face that it hits."""
        hit = self._scene.ray_intersect_preliminary(_rays_from(origins, directions))
        dr.eval(hit.t, hit.prim_index)
        shape = directions.shape[:-1]
        return np.array(hit.t).reshape(shape), np.array(hit.prim_index).reshape(shape)

    def light(self, origins: np.ndarray, directions: np.ndarray, paths: int) -> np.ndarray:
        """The radiance of each of several paths, along each ray of a list."""
        rays = _rays_from(np.repeat(origins, paths, 0), np.repeat(directions, paths, 0))
        return self._follow(rays, paths * len(directions)).reshape(-1, paths, 3)

    def radiance(
        self, camera: Camera, pose: np.ndarray, detailed: np.ndarray, samples: int
    ) -> np.ndarray:
        """An image with `samples` paths a pixel where `detailed`, and smoothed light elsewhere.

        Speckle on glass alone would teach a network to look for speckle. Large matte surfaces
        need few paths: their light is smooth once their texture is divided out.
        """
        image = np.zeros(camera.rays.shape, np.float32)
        image[~detailed] = self._trace(camera, pose, ~detailed, 2)
        hit = self._scene.ray_intersect(_rays(camera.rays.reshape(-1, 3), pose))
        albedo = np.array(hit.bsdf().eval_diffuse_reflectance(hit)).T.reshape(image.shape) + 0.02
        matte = np.array(hit.is_valid()).reshape(detailed.shape) & ~detailed
        weight = matte[..., None] * np.ones(3, np.float32)
        light, share = (cv2.GaussianBlur(x, (0, 0), 2.5) for x in (image / albedo * weight, weight))
        image[matte] = (light / (share + 1e-6) * albedo)[matte]
        image[detailed] = self._trace(camera, pose, detailed, samples)
        return image

    def _trace(
        self, camera: Camera, pose: np.ndarray, pixels: np.ndarray, samples: int
    ) -> np.ndarray:
        directions = np.repeat(camera.rays[pixels], samples, axis=0)
        directions[:, :2] += (
            np.random.default_rng(0).random((len(directions), 2)) - 0.5
        ) / camera.fx
        light = self._follow(_rays(directions, pose), len(directions))
        # Clamping removes the rare bright caustic path, which would show as a white dot.
        return np.asarray(light.clip(0, 5).reshape(-1, samples, 3).mean(1))

    def _follow(self, rays: Any, count: int) -> np.ndarray:
        if not count:
            return np.zeros((0, 3), np.float32)
        sampler = mi.load_dict({"type": "independent"})
        sampler.seed(0, count)
        light = self._integrator.sample(self._scene, sampler, rays)[0]
        dr.eval(light)
        return np.nan_to_num(np.array(light).T)


def _rays_from(origins: np.ndarray, directions: np.ndarray) -> Any:
    # Read from a flat array, the number of rays stays out of the kernel, which is then reused.
    start, way = (mi.Float(np.ravel(each).astype(np.float32)) for each in (origins, directions))
    ray = mi.Ray3f(dr.unravel(mi.Point3f, start), dr.unravel(mi.Vector3f, way))
    return mi.RayDifferential3f(ray)


def _rays(directions: np.ndarray, pose: np.ndarray) -> Any:
    world = poses.unit(directions @ pose[:3, :3].T)
    return _rays_from(np.broadcast_to(pose[:3, 3], world.shape), world)
