"""Folders of labelled images, for training and for evaluation."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.camera import Camera
from transperceive_ros.core.errors import UserError

# The GlassFormer authors' and our own; Trans10K; GDD and GSD.
LAYOUTS = (("images", "gt_masks"), ("images", "masks"), ("image", "mask"))


@dataclass(frozen=True)
class Example:
    image: Path
    mask: Path | None  # None for an image known to show none of what is sought

    def labels(self, size: tuple[int, int]) -> np.ndarray:
        """255 for glass, 0 for not, 128 for unlabelled."""
        if self.mask is None:
            return np.zeros(size[::-1], np.uint8)
        mask = cv2.resize(images.read_mask(self.mask), size, interpolation=cv2.INTER_NEAREST_EXACT)
        # Only our own masks, which come with a camera file, use grey to mean unlabelled.
        if self._beside("cameras", ".json"):
            return mask
        # Class numbers and palette colours may be dim. Around white, dim is a soft edge.
        return (mask > (127 if mask.max() > 250 else 0)) * np.uint8(255)

    def prior(self) -> np.ndarray | None:
        path = self._beside("radar_mask", ".png")
        return None if path is None else (images.read_mask(path) > 0) * np.uint8(255)

    def depth_m(self) -> np.ndarray | None:
        path = self._beside("depth", ".png")
        return None if path is None else images.read_depth(path)

    def camera(self) -> Camera | None:
        path = self._beside("cameras", ".json")
        fields = path and json.loads(path.read_bytes())
        return Camera(**fields | {"distortion": tuple(fields["distortion"])}) if fields else None

    def _beside(self, folder: str, suffix: str) -> Path | None:
        path = self.image.parents[1] / folder / (self.image.stem + suffix)
        return path if self.mask is not None and path.is_file() else None


def has_labels(folder: Path) -> bool:
    return any((folder / image).is_dir() and (folder / mask).is_dir() for image, mask in LAYOUTS)


def training_and_validation(folder: Path) -> tuple[list[Example], list[Example]]:
    """Without a folder for validation, every tenth image is held out."""
    examples = labelled(folder / "train" if (folder / "train").is_dir() else folder)
    for name in ("val", "validation"):
        if has_labels(folder / name):
            return examples, labelled(folder / name)
    if len(examples) < 2:
        raise UserError(
            f"{folder} holds one image, which cannot serve both training and validation."
        )
    return [each for number, each in enumerate(examples) if number % 10], examples[::10]


def labelled(folder: Path) -> list[Example]:
    for image_folder, mask_folder in LAYOUTS:
        files, masks = images.files_in(folder / image_folder), images.files_in(folder / mask_folder)
        if files and masks:
            by_stem = {mask.stem.removesuffix("_mask"): mask for mask in masks}
            if missing := [file for file in files if file.stem not in by_stem]:
                raise UserError(
                    f"{missing[0]} has no mask in {folder / mask_folder}: add one of the same name."
                )
            return [Example(file, by_stem[file.stem]) for file in files]
    raise UserError(
        f"{folder} holds no labelled images: it needs images/ and gt_masks/, or image/ and mask/."
    )


def negatives(folder: Path) -> list[Example]:
    if not (files := images.files_in(folder)):
        raise UserError(f"{folder} holds no images: give a folder of PNG or JPEG files.")
    return [Example(file, None) for file in files]
