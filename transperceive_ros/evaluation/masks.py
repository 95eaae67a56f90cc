"""Mask scores as the GlassFormer paper defines them: pooled over all pixels of the set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.scene.checks import is_dark
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL
from transperceive_ros.evaluation.examples import Example
from transperceive_ros.evaluation.worst_cases import WorstCases
from transperceive_ros.inference.predictors import GlassFormer, Modest

BINS = 16
MIN_OPENING = 0.01  # of the image; less is a glimpse
BLOCKING_SHARE = 0.25  # of an opening: with more of it called glass, a robot may not fit


@dataclass
class MaskScore:
    counts: np.ndarray = field(default_factory=lambda: np.zeros(4, np.int64))
    absolute_error: float = 0.0
    false_shares: list[float] = field(default_factory=list)
    images: int = 0
    levels: np.ndarray = field(default_factory=lambda: np.zeros((2, 256), np.int64))  # by truth
    blocked: list[bool] = field(default_factory=list)  # of each opening

    def add(self, probability: np.ndarray, labels: np.ndarray) -> None:
        """Both in 0..255. Images without glass count towards the false share alone."""
        known = labels != images.UNLABELLED
        probability, truth = probability[known], labels[known] == 255
        self.levels += np.bincount(256 * truth + probability, minlength=512).reshape(2, 256)
        if truth.any():
            self.images += 1
            self.counts += np.bincount(2 * truth + (probability >= MASK_LEVEL), minlength=4)
            self.absolute_error += float(abs(probability / 255 - truth).sum())
        elif known.any():
            self.false_shares.append(float((probability >= MASK_LEVEL).mean()))

    def add_opening(self, probability: np.ndarray, opening: np.ndarray) -> None:
        if opening.mean() >= MIN_OPENING:
            self.blocked.append((probability[opening] >= MASK_LEVEL).mean() > BLOCKING_SHARE)

    def summary(self) -> dict[str, float | None]:
        rejected, false, missed, found = self.counts.tolist()
        scores = {
            "iou": _ratio(found, found + false + missed),
            "f1": _ratio(2 * found, 2 * found + false + missed),
            "mae": _ratio(self.absolute_error, self.counts.sum()),
            "ber": _ratio(
                missed * (rejected + false) + false * (found + missed),
                2 * (found + missed) * (rejected + false),
            ),
            "false_share": _ratio(sum(self.false_shares), len(self.false_shares)),
            "calibration_error": self._calibration_error(),
            "openings": len(self.blocked),
            "openings_called_glass": _ratio(sum(self.blocked), len(self.blocked)),
        }
        return {
            "images_with_glass": self.images,
            "images_without": len(self.false_shares),
            **scores,
        }

    def _calibration_error(self) -> float | None:
        """How far the share of glass is from the probability given, averaged over all pixels."""
        surplus = self.levels.sum(0) * np.linspace(0, 1, 256) - self.levels[1]
        return _ratio(abs(surplus.reshape(BINS, -1).sum(1)).sum(), self.levels.sum())


def _ratio(part: float, whole: float) -> float | None:
    return round(float(part / whole), 4) if whole else None


@dataclass
class Evaluation:
    groups: dict[str, MaskScore] = field(default_factory=lambda: defaultdict(MaskScore))
    worst: WorstCases = field(default_factory=WorstCases)


def score_masks(
    network: str, examples: Iterable[Example], radar: bool, settings: Settings
) -> Evaluation:
    """Scores for all images, for the lit and the dark ones, and for their priors alone."""
    model = (
        GlassFormer(settings.glassformer, settings.inference)
        if network == "glassformer"
        else Modest(settings.modest, settings.inference)
    )
    evaluation = Evaluation()
    for example in examples:
        colour, prior = example.colour(), example.prior() if radar else None
        size, light = (colour.shape[1], colour.shape[0]), "dark" if is_dark(colour) else "lit"
        if isinstance(model, GlassFormer):
            probability = model.with_each_prior(colour, [prior])[0]
        else:
            probability = (model(colour, None).logits > 0) * np.uint8(255)
        labels, opening = example.labels(size), example.opening(size)
        for group in ("all", light):
            evaluation.groups[group].add(probability, labels)
            if opening is not None:
                evaluation.groups[group].add_opening(probability, opening)
        if prior is not None:
            evaluation.groups[f"{light}, prior alone"].add(
                (cv2.resize(prior, size) >= MASK_LEVEL) * np.uint8(255), labels
            )
        evaluation.worst.add(example.image.name, colour, probability >= MASK_LEVEL, labels)
    return evaluation
