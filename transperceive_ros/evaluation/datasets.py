"""Folders of labelled images, for training and for evaluation."""

from __future__ import annotations

from pathlib import Path

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.evaluation import cleargrasp, clearpose, syntodd
from transperceive_ros.evaluation.examples import Example

# The GlassFormer authors' and our own; Trans10K; GDD and GSD.
LAYOUTS = (("images", "gt_masks"), ("images", "masks"), ("image", "mask"))


def has_labels(folder: Path) -> bool:
    return any((folder / image).is_dir() and (folder / mask).is_dir() for image, mask in LAYOUTS)


def training_and_validation(folder: Path) -> tuple[list[Example], list[Example]]:
    """Without a folder for validation, every tenth image is held out."""
    training = _first_of(folder, "train", "synthetic_train_pkl")
    examples = labelled(training or folder)
    if training and (validation := _first_of(folder, "val", "validation", "synthetic_val_pkl")):
        return examples, labelled(validation)
    if isinstance(examples[0], clearpose.ClearPoseFrame) and all(
        parts := clearpose.split(examples)
    ):
        return parts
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
    for dataset in (syntodd, clearpose, cleargrasp):
        if examples := dataset.find(folder):
            return list(examples)
    raise UserError(
        f"{folder} holds no labelled images: it needs images/ and gt_masks/, or another layout "
        "of docs/training.md."
    )


def negatives(folder: Path) -> list[Example]:
    if not (files := images.files_in(folder)):
        raise UserError(f"{folder} holds no images: give a folder of PNG or JPEG files.")
    return [Example(file, None) for file in files]


def _first_of(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_dir()), None)
