"""One labelled training image, and its files in a dataset folder."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.objects.boxes import Box


@dataclass(frozen=True)
class Layout:
    """Where a tabletop's camera and objects are. Object n of `instances` is entry n - 1."""

    world_from_optical: np.ndarray
    boxes: list[Box]
    aloft: list[bool]

    def as_json(self) -> str:
        return json.dumps(asdict(self), default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: bytes) -> Layout:
        fields = json.loads(text)
        boxes = [Box(np.array(each["pose"]), np.array(each["size_m"])) for each in fields["boxes"]]
        return cls(np.array(fields["world_from_optical"]), boxes, fields["aloft"])


@dataclass(frozen=True)
class Sample:
    colour: np.ndarray
    mask: np.ndarray
    camera: Camera | None = None
    prior: np.ndarray | None = None
    depth_m: np.ndarray | None = None
    sensor_depth_m: np.ndarray | None = None
    height_m: np.ndarray | None = None  # of each object pixel above what the object stands on
    instances: np.ndarray | None = None
    opening: np.ndarray | None = None  # 255 on an open doorway
    envelope_m: np.ndarray | None = None  # two images: where a ray enters its object, and leaves it
    layout: Layout | None = None

    def save(self, folder: Path, name: str) -> None:
        """The GlassFormer authors' layout, with folders added for what MODEST needs."""
        images.write(folder / "gt_masks" / f"{name}.png", self.mask)
        for kind, labels in (
            ("radar_mask", self.prior),
            ("instances", self.instances),
            ("openings", self.opening),
        ):
            if labels is not None:
                images.write(folder / kind / f"{name}.png", labels)
        for kind, metres in (
            ("depth", self.depth_m),
            ("sensor_depth", self.sensor_depth_m),
            ("height", self.height_m),
            *zip(
                ("entry", "exit"), () if self.envelope_m is None else self.envelope_m, strict=False
            ),
        ):
            if metres is not None:
                images.write(folder / kind / f"{name}.png", images.depth_to_millimetres(metres))
        if self.layout:
            (folder / "layouts").mkdir(exist_ok=True)
            (folder / "layouts" / f"{name}.json").write_text(self.layout.as_json())
        (folder / "cameras").mkdir(exist_ok=True)
        (folder / "cameras" / f"{name}.json").write_text(
            json.dumps(self.camera and asdict(self.camera))
        )
        # Readers list the images, so the image appears last and whole.
        partial = folder / f".{name}.jpg"
        images.write(partial, self.colour)
        (folder / "images").mkdir(exist_ok=True)
        partial.replace(folder / "images" / f"{name}.jpg")
