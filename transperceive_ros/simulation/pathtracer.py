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
    shape = mi.Mesh("mesh", len(vertices), len(faces), props=properties, has_vertex_normals=True)
    buffers = mi.traverse(shape)
    buffers["vertex_positions"] = poses.apply(pose, vertices).astype(np.float32).ravel()
    buffers["faces"] = faces.astype(np.uint32).ravel()
    buffers.update()
    return shape


def environment(radiance: np.ndarray, yaw_deg: float) -> Any:
    to_world = mi.ScalarTransform4f(poses.from_rpy((0, 0, 0), (90, 0, yaw_deg)))
    pixels = mi.Bitmap(np.ascontiguousarray(radiance, np.float32))
    return mi.load_dict({"type": "envmap", "bitmap": pixels, "to_world": to_world})


class Stage:
    """Shapes and lights, ready to be photographed."""

    def __init__(self, things: list[Any]) -> None:
        named = {f"thing_{index}": thing for index, thing in enumerate(things)}
        self._scene = mi.load_dict({"type": "scene", **named}, optimize=False)
        self._integrator = mi.load_dict({"type": "path", "max_depth": 12, "rr_depth": 10})

    def depth_m(self, camera: Camera, world_from_optical: np.ndarray) -> np.ndarray:
        """Depth of the first surface along z; infinite where there is none."""
        rays = _rays(camera.rays.reshape(-1, 3), world_from_optical)
        range_m = np.array(self._scene.ray_intersect_preliminary(rays).t)
        return range_m.reshape(camera.height, camera.width) / poses.length(camera.rays)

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
        if not len(directions):
            return np.zeros((0, 3))
        directions[:, :2] += (
            np.random.default_rng(0).random((len(directions), 2)) - 0.5
        ) / camera.fx
        sampler = mi.load_dict({"type": "independent"})
        sampler.seed(0, len(directions))
        light = self._integrator.sample(self._scene, sampler, _rays(directions, pose))[0]
        dr.eval(light)
        # Clamping removes the rare bright caustic path, which would show as a white dot.
        return np.nan_to_num(np.array(light).T).clip(0, 5).reshape(-1, samples, 3).mean(1)


def _rays(directions: np.ndarray, pose: np.ndarray) -> Any:
    world = poses.unit(directions @ pose[:3, :3].T).astype(np.float32)
    # Opaque values stay out of the compiled kernel, so every view of a scene reuses it.
    origin = mi.Point3f(*(dr.opaque(mi.Float, float(x)) for x in pose[:3, 3]))
    return mi.RayDifferential3f(mi.Ray3f(origin, mi.Vector3f(np.ascontiguousarray(world.T))))
