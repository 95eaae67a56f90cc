"""A user's own images as a dataset to adapt on, with a share held out."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from rich.progress import track

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.frames import frames_of
from transperceive_ros.core.scene.checks import is_dark
from transperceive_ros.core.settings import Settings
from transperceive_ros.evaluation import datasets
from transperceive_ros.recordings.opening import open_recording
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.training.self_labels import SelfLabeller

MIN_IMAGES, MAX_FRAMES = 5, 150
MAX_SIDE_PX = 800


def prepare(source: Path, out: Path, settings: Settings) -> None:
    """Writes `out/train` and `out/val`, from labelled images or else from a recording."""
    labelled = datasets.has_labels(source)
    samples = list(_labelled(source) if labelled else _self_labelled(source, settings))
    if sum((sample.mask == 255).any() for sample in samples) < MIN_IMAGES:
        remedy = (
            "label more"
            if labelled
            else "record radar, depth and odometry in the light, while driving up to framed panes"
        )
        raise UserError(
            f"{source} gives fewer than {MIN_IMAGES} images with known glass: {remedy}."
        )

    # Neighbouring frames are near copies, so a recording is held out in stretches.
    stretch = 1 if labelled else max(len(samples) // 15, 1)
    for number, sample in enumerate(samples):
        sample.save(out / ("val" if number // stretch % 5 == 2 else "train"), f"{number:05d}")


def _labelled(folder: Path) -> Iterator[Sample]:
    for example in datasets.labelled(folder):
        colour, prior = images.read_colour(example.image), example.prior()
        scale = min(MAX_SIDE_PX / max(colour.shape), 1)
        size = round(colour.shape[1] * scale), round(colour.shape[0] * scale)
        yield Sample(
            images.shrunk(colour, size),
            example.labels(size),
            prior=None if prior is None else images.shrunk(prior, size),
        )


def _self_labelled(path: Path, settings: Settings) -> Iterator[Sample]:
    recording, labeller, count = open_recording(path, settings), SelfLabeller(settings), 0
    for frame in track(
        frames_of(recording.readings(), settings), "Finding panes", recording.colour_count
    ):
        labeller.learn(frame)
        count += 1
    for number, frame in enumerate(
        track(frames_of(recording.readings(), settings), "Labelling", count)
    ):
        if number % (count // MAX_FRAMES + 1) or is_dark(frame.colour):
            continue
        labels = labeller.labels(frame)
        if labels is not None and (labels != images.UNLABELLED).mean() > 0.1:
            # No prior: the labels come from it, so the network would only learn to copy it.
            yield Sample(frame.colour, labels)
