"""ClearGrasp (Sajjan et al., 2020): its real frames, and its renders."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import yaml

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError, needs_extra
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.evaluation.examples import Example

REAL_ENDING = "transparent-rgb-img.jpg"
RENDER_FOV_RAD = 1.21126  # some of the renders' files do not state it


class RealFrame(Example):
    """True depth is that of painted twins, put in the same places."""

    def depth_m(self) -> np.ndarray:
        return _read_exr(_real_part(self.image, "opaque-depth-img.exr"))

    def sensor_depth_m(self) -> np.ndarray:
        return _read_exr(_real_part(self.image, "transparent-depth-img.exr"))

    def camera(self) -> Camera:
        lens = yaml.safe_load(self.image.with_name("camera_intrinsics.yaml").read_bytes())
        return Camera(*(lens[key] for key in ("xres", "yres", "fx", "fy", "cx", "cy")))


class Render(Example):
    def depth_m(self) -> np.ndarray:
        return _read_exr(_render_part(self.image, "depth-imgs-rectified", "depth-rectified.exr"))

    def camera(self) -> Camera:
        stated = json.loads(_render_part(self.image, "json-files", "masks.json").read_bytes())
        fov = stated.get("camera", {}).get("field_of_view", {})
        height, width = self.colour().shape[:2]
        return Camera.from_fov(width, height, np.degrees(fov.get("x_axis_rads", RENDER_FOV_RAD)))


def find(folder: Path) -> list[Example]:
    real = sorted(folder.rglob(f"[0-9]*-{REAL_ENDING}"))
    renders = sorted(folder.rglob("rgb-imgs/[0-9]*-rgb.jpg"))
    return [
        *(RealFrame(file, _real_part(file, "mask.png")) for file in real),
        *(
            Render(file, _render_part(file, "segmentation-masks", "segmentation-mask.png"))
            for file in renders
        ),
    ]


def _real_part(colour: Path, ending: str) -> Path:
    return colour.with_name(colour.name.replace(REAL_ENDING, ending))


def _render_part(colour: Path, folder: str, ending: str) -> Path:
    return colour.parent.parent / folder / colour.name.replace("rgb.jpg", ending)


def _read_exr(path: Path) -> np.ndarray:
    with needs_extra("train"):
        import OpenEXR
    try:
        depth = OpenEXR.File(str(path), separate_channels=True).channels()["R"].pixels
    except (RuntimeError, KeyError):
        raise UserError(f"{path} is not a readable depth image: download it again.") from None
    return images.depth_to_metres(depth.astype(np.float32), str(path))
