"""Everything that is known about one frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.glass.fusion import BLIND, Glass
from transperceive_ros.core.outputs import drawing
from transperceive_ros.core.outputs.repair import Repair, repair_depth
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Frame, Objects

TOO_DARK = "Too dark for GlassFormer, so panes rest on radar and depth alone: more light helps."


@dataclass(frozen=True)
class Result:
    """A part is None when its stage is off or lacked an input."""

    frame: Frame
    prior: np.ndarray | None = None
    probability: np.ndarray | None = None
    objects: Objects | None = None
    glass: Glass | None = None
    repair: Repair | None = None

    @property
    def blind(self) -> bool:
        return self.glass is None or not self.glass.observation.sighted

    @property
    def notes(self) -> tuple[str, ...]:
        dark = (
            self.glass is not None
            and self.probability is not None
            and self.glass.observation.probability is None
        )
        return self.frame.notes + (TOO_DARK,) * dark + (BLIND,) * self.blind

    @property
    def glass_pixels(self) -> np.ndarray:
        """The network's mask, as far as depth and radar let it stand, and every pane."""
        if self.repair is not None:
            return self.repair.glass
        return (
            np.zeros(self.frame.colour.shape[:2], bool)
            if self.probability is None
            else self.probability >= MASK_LEVEL
        )

    def overlay(self) -> np.ndarray:
        distances_m = [abs(pane.distance_m) for pane in self.glass.panes] if self.glass else []
        caption = (
            "blind to glass"
            if self.blind
            else f"pane at {min(distances_m):.2f} m"
            if distances_m
            else ""
        )
        return drawing.overlay(
            self.frame.colour,
            self.glass_pixels,
            self.objects.mask if self.objects else None,
            caption,
        )


def complete(
    frame: Frame,
    prior: np.ndarray | None,
    probability: np.ndarray | None,
    objects: Objects | None,
    glass: Glass | None,
    settings: Settings,
) -> Result:
    """The result with its depth repaired, if it has any."""
    repair = None
    if glass is not None and frame.depth_m is not None and frame.camera is not None:
        repair = repair_depth(frame.depth_m, frame.camera, glass, probability, objects, settings)
    return Result(frame, prior, probability, objects, glass, repair)
