"""What the glass map holds, as seen from one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.rims import Region
from transperceive_ros.core.notes import Note
from transperceive_ros.core.scene.analysis import AnalysedScene
from transperceive_ros.core.types import Evidence, Pane


@dataclass(frozen=True)
class KnownGlass:
    """Positions are in the scene's level frame. If it is `blind`, finding nothing means nothing."""

    scene: AnalysedScene
    blind: bool
    notes: tuple[Note, ...]
    panes: list[Pane] = field(default_factory=list)
    suspected: list[Pane] = field(default_factory=list)
    openings: list[Pane] = field(default_factory=list)  # once glass, and now silent
    free_ends: Callable[[], np.ndarray] = lambda: np.zeros((0, 3))  # worked out for a listener
    # Of this frame's mask, on the scene's grid: where it counts, and its sure parts with no plane.
    believed: np.ndarray | None = None
    unplaced: list[Region] = field(default_factory=list)

    @property
    def optical_from_level(self) -> np.ndarray:
        return poses.invert(self.scene.surfaces.level_from_optical)

    def joined(self, earlier: KnownGlass) -> KnownGlass:
        """With the glass of an earlier frame, left where it was in the image."""
        motion = self.scene.surfaces.level_from_optical @ earlier.optical_from_level
        panes, suspected = (
            [replace(x.moved(motion), evidence=x.evidence | {Evidence.MEMORY}) for x in each]
            for each in (earlier.panes, earlier.suspected)
        )
        return replace(self, panes=self.panes + panes, suspected=self.suspected + suspected)

    def in_optical(self, panes: list[Pane]) -> list[Pane]:
        return [pane.moved(self.optical_from_level) for pane in panes]
