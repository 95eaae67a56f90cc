"""One labelled training image, and its files in a dataset folder."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.camera import Camera


@dataclass(frozen=True)
class Sample:
    colour: np.ndarray
    mask: np.ndarray
    camera: Camera | None = None
    prior: np.ndarray | None = None
    depth_m: np.ndarray | None = None

    def save(self, folder: Path, name: str) -> None:
        """The GlassFormer authors' layout, with `depth` and `cameras` added."""
        images.write(folder / "gt_masks" / f"{name}.png", self.mask)
        if self.prior is not None:
            images.write(folder / "radar_mask" / f"{name}.png", self.prior)
        if self.depth_m is not None:
            images.write(
                folder / "depth" / f"{name}.png", images.depth_to_millimetres(self.depth_m)
            )
        (folder / "cameras").mkdir(exist_ok=True)
        (folder / "cameras" / f"{name}.json").write_text(
            json.dumps(self.camera and asdict(self.camera))
        )
        # Readers list the images, so the image appears last and whole.
        partial = folder / f".{name}.jpg"
        images.write(partial, self.colour)
        (folder / "images").mkdir(exist_ok=True)
        partial.replace(folder / "images" / f"{name}.jpg")
