"""Everything that is known about one frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.notes import Note, Severity
from transperceive_ros.core.outputs import drawing
from transperceive_ros.core.outputs.repair import Repair, repair_depth
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Frame, Objects

BLIND = (
    "Blind to glass, so no obstacles are published: it takes depth, and either radar or "
    "GlassFormer with light."
)


@dataclass(frozen=True)
class Result:
    """A part is None when its stage is off or lacked an input."""

    frame: Frame
    prior: np.ndarray | None = None
    probability: np.ndarray | None = None
    objects: Objects | None = None
    glass: KnownGlass | None = None
    repair: Repair | None = None
    chart_from_level: np.ndarray | None = None  # where the frame is on the map of all glass

    @property
    def blind(self) -> bool:
        return self.glass is None or self.glass.blind

    def notes(self, settings: Settings) -> tuple[Note, ...]:
        # An arm's set-up switches off all that could find a pane, and nothing is wrong with that.
        seeks_panes = settings.radar.enabled or settings.glassformer.enabled
        blind = Note(BLIND, Severity.ERROR if seeks_panes else Severity.INFO)
        faults = self.glass.notes if self.glass and seeks_panes else ()
        return self.frame.notes + faults + (blind,) * self.blind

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

    @cached_property
    def overlay(self) -> np.ndarray:
        caption = ""
        if self.glass is None or self.blind:
            caption = "blind to glass"
        elif self.glass.panes:
            caption = f"pane at {min(abs(pane.distance_m) for pane in self.glass.panes):.2f} m"
        elif self.glass.suspected:
            caption = "glass suspected"
        return drawing.overlay(
            self.frame.colour,
            self.glass_pixels,
            self.objects.mask if self.objects else None,
            caption,
        )


def complete(result: Result, settings: Settings) -> Result:
    """The result with its depth repaired, if it has any."""
    if result.glass is None:
        return result
    repair = repair_depth(result.glass, result.probability, result.objects, settings)
    return replace(result, repair=repair)
